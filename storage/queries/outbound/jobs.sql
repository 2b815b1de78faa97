-- name: count_open
select count(*) from jobs where space = $space and subject = $1 and finished_at is null

-- name: add
insert into jobs values ($space, $1, $2, $3, $4, $5, $6, $7, $8)

-- name: get
select * from jobs where space = $space and id = $1

-- name: page
select id, tool, tool_name, state, attempts, status, error, created_at, finished_at
from jobs where space = $space and subject = $1 and id < $2 order by id desc limit $3

-- name: start
-- Committed before the call, so that whoever takes over knows that it may have been made.
with held as (
    update work_queue set due = $3 where space = $space and id = $1 and fence = $2 returning id
)
update jobs set state = 'running', attempts = attempts + 1, in_doubt = $4
where space = $space and id = (select id from held) returning id

-- name: postpone
with held as (
    update work_queue set due = $3, state = 'waiting'
    where space = $space and id = $1 and fence = $2 returning id
)
update jobs set state = 'pending', in_doubt = $4, status = $5, error = $6
where space = $space and id = (select id from held) returning id

-- name: finish
with held as (delete from work_queue where space = $space and id = $1 and fence = $2 returning id)
update jobs set finished_at = $3, state = $4, status = $5, error = $6, result = $7, arguments = null
where space = $space and id = (select id from held) returning id
