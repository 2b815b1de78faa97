-- name: reserve
-- Gives the resource id of the first attempt. $1 to $5 are the request's row.
with pending as (insert into requests values ($1, $2, $3, $4, $5, '') on conflict do nothing)
insert into reservations as held values ($1, $2, $6, $7, $8, $9)
on conflict (subject, request_id) do update
set keys = held.keys || excluded.keys, expires_at = greatest(held.expires_at, excluded.expires_at)
returning resource

-- name: end_reservation
-- Discards its blobs unless they are referenced: those in $4 at $5, others when it would expire.
with ended as (
    delete from reservations where subject = $1 and request_id = $2 and resource = $3 returning *
), freed as (
    delete from requests
    where subject = $1 and request_id = $2 and result = '' and exists (select from ended)
), discarded as (
    insert into discarded_blobs (key, due)
    select staged.key, min(staged.due) from (
        select unnest(keys) as key, expires_at as due from ended
        union all select unnest($4::text[]), $5::timestamptz
    ) staged
    where (select 1 from blob_references r where r.key = staged.key limit 1) is null
    group by staged.key
)
select expires_at from ended

-- name: expired_reservations
select space, subject, request_id from reservations where expires_at <= $1
order by expires_at limit $2

-- name: reservation
select resource, expires_at from reservations where subject = $1 and request_id = $2

-- name: due_blobs
select id, key, (select 1 from blob_references r where r.key = d.key limit 1) is not null as kept
from discarded_blobs d where due <= $1 order by due limit $2

-- name: forget_blobs
delete from discarded_blobs where id = any($1::bigint[])
