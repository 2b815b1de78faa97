-- name: spaces
select id, name from spaces where id > 0 and ($1::text is null or name = $1) order by name

-- name: due
-- Up to $3 spaces, each with its shorter retention time. A new one is first due after $2 seconds.
select s.id, least(r.mail_seconds, r.history_seconds)
from spaces s left join retention r on r.space = s.id
left join lateral (
    select created_at from resources where space = s.id and id = s.root limit 1
) root on true
where s.id > 0 and coalesce(r.sweep_at, root.created_at + make_interval(secs => $2)) <= $1
order by r.sweep_at nulls first limit $3

-- name: begin
-- Sets the next sweep for $2. No row if another server has begun this one.
insert into retention (space, sweep_at) values ($space, $2)
on conflict (space) do update set sweep_at = excluded.sweep_at where retention.sweep_at <= $1
returning space

-- name: hasten
insert into retention (space, sweep_at) values ($space, $1)
on conflict (space) do update set sweep_at = excluded.sweep_at
