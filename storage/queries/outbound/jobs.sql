-- name: count_open
select count(*) from jobs where subject = $1 and finished_at is null

-- name: add
insert into jobs values ($1, $2, $3, $4, $5, $6, $7, $8)

-- name: get
select * from jobs where id = $1

-- name: page
select id, tool, tool_name, state, attempts, status, error, created_at, finished_at
from jobs where subject = $1 and id < $2 order by id desc limit $3

-- name: start
-- Committed before the call, so that whoever takes over knows that it may have been made.
with held as (update tasks set due = $3 where id = $1 and fence = $2 returning id)
update jobs set state = 'running', attempts = attempts + 1, in_doubt = $4
where id = (select id from held) returning id

-- name: postpone
with held as (
    update tasks set due = $3, state = 'waiting' where id = $1 and fence = $2 returning id
)
update jobs set state = 'pending', in_doubt = $4, status = $5, error = $6
where id = (select id from held) returning id

-- name: finish
with held as (delete from tasks where id = $1 and fence = $2 returning id)
update jobs set finished_at = $3, state = $4, status = $5, error = $6, result = $7, arguments = null
where id = (select id from held) returning id
