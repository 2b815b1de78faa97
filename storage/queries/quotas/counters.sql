-- name: all
select holder, quota, removals, recounts from quotas where space = $space

-- name: set
-- A new counter starts at $3, and is counted again for the writes that came since that was read.
insert into quotas (space, holder, quota, used, recounts, recount_at, rest_until)
values ($space, $1, $2, $3, $4, $5, $5)
on conflict (space, holder) do update set quota = excluded.quota
returning used

-- name: unset
delete from quotas where space = $space and holder = $1

-- name: spaces_due
select distinct space from quotas where recount_at <= $1

-- name: correct
-- Adds $2 to the counters $1, unless another recount came first. One that may have missed a
-- removal is due again at $5, and the others at $6.
update quotas q
set used = q.used + seen.error, recounts = q.recounts + 1, rest_until = $5,
    recount_at = case when q.removals = seen.removals then $6::timestamptz else $5 end
from unnest($1::text[], $2::bigint[], $3::bigint[], $4::bigint[])
    as seen (holder, error, removals, recounts)
where q.space = $space and q.holder = seen.holder and q.recounts = seen.recounts
