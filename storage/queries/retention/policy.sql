-- name: get
select mail_seconds, history_seconds from retention where space = $space

-- name: set
insert into retention values ($space, $1, $2, $3)
on conflict (space) do update set (mail_seconds, history_seconds, sweep_at) = ($1, $2, $3)
