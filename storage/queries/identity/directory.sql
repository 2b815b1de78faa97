-- name: peers
select s.id, s.handle, s.role, p.status, p.status_at, p.wrote_at, s.paused_at is not null as paused
from subjects s, lateral (select * from presence where space = $space and subject = s.id limit 1) p
where s.space = $space and s.handle > $1 and s.retired_at is null
order by s.handle limit $2

-- name: set_status
update presence set status = nullif($2, ''), status_at = $3, wrote_at = $3
where space = $space and subject = $1
returning status, status_at, wrote_at

-- name: children
select * from resources
where space = $space and parent = $1 and state = 'active' order by seq desc limit $2
