-- name: peers
select s.id, s.handle, s.role, p.status, p.status_at, p.wrote_at
from subjects s, lateral (select * from presence where subject = s.id limit 1) p
where s.space = $1 and s.handle > $2 and s.retired_at is null
order by s.handle limit $3

-- name: set_status
update presence set status = nullif($2, ''), status_at = $3, wrote_at = $3 where subject = $1
returning status, status_at, wrote_at

-- name: children
select * from resources where parent = $1 and state = 'active' order by seq desc limit $2
