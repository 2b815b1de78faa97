-- name: by_id
select t.* from unnest($1::text[]) as wanted (id),
lateral @task(wanted.id) t

-- name: texts
select v.* from unnest($1::bigint[]) as wanted (seq),
lateral (
    select seq, title, body, attachments from revisions
    where space = $space and seq = wanted.seq limit 1
) v

-- name: queues
-- $1 names the subject of each claim. Gives the best ready tasks of these subjects and of their
-- groups: for each taker, one more than could be claimed from it.
with takers as (
    select taker, count(*) + 1 as depth
    from unnest($1::text[]) as subject,
    lateral (
        select subject union all select 'all'
        union all select id from groups where space = $space and subject = any(members)
    ) as its (taker)
    group by taker
)
select takers.taker, takers.depth, t.*
from takers,
lateral (
    select task from task_offers where space = $space and taker = takers.taker collate "C"
    order by rank, due_at, queued_seq limit takers.depth
) offer,
lateral @task(offer.task) t

-- name: due
select * from tasks where space = $space and wake_at <= $1 order by wake_at limit $2

-- name: due_spaces
select distinct space from tasks where wake_at <= $1

-- name: waits_for
-- Whether one of the tasks $1 is the task $2, or waits for it by way of any others.
with recursive before (id) as (
    select unnest($1::text[]) collate "C"
    union
    select unnest(t.blocked_by) from before,
    lateral @task(before.id) t
)
select exists (select from before where id = $2)

-- name: set_team
-- On the thread $1 and its attachments. A scheduled message gets its team when it is delivered.
with messages as (
    select id from resources where space = $space and thread = $1 and team is not null
)
update resources set team = $2
where space = $space and id = any(array(
    table messages
    union all
    select file.id from messages, lateral (
        select id from resources where space = $space and parent = messages.id offset 0
    ) file
))

-- name: page
-- Up to $4 tasks after the number $3 whose team has one of $1, with the assignee $5 and the maker
-- $6, each where given. They are in the states $2, or may be by the time $7. With $8 they are due
-- by then. resolvers/tasks/board.py fills in the braces, for each direction.
with narrowed as not materialized (
    select * from tasks
    where space = $space and seq {beyond} $3 and ($1::text[] is null or team && $1)
      and ($5::text is null or assignee = $5) and ($6::text is null or maker = $6)
      and (not $8 or overdue or due_at <= $7 and wake_at <= $7)
)
select t.*, @task_weight(t) as weight
from (
    select found.* from unnest($2::text[]) as wanted (state),
    lateral (
        select * from narrowed where state = wanted.state order by seq {direction} limit $4
    ) found
    union all
    (select * from narrowed where wake_at <= $7 and state <> all($2) offset 0)
    order by seq {direction} limit $4
) t
order by seq {direction}

-- name: changes
-- Up to $4 tasks whose last change is in ($2, $3], and whose team has one of $1 where given.
select t.*, @task_weight(t) as weight from tasks t
where space = $space and changed_seq > $2 and changed_seq <= $3
  and ($1::text[] is null or team && $1)
order by changed_seq limit $4
