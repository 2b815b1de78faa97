-- name: writes
select writes from presence where space = $space and subject = $1 and writes_on = $2

-- name: count_write
update presence set writes = case when writes_on = $2 then writes + 1 else 1 end, writes_on = $2
where space = $space and subject = $1
