-- name: letters
select r.id, r.seq, r.created_at, r.readers <> '{}',
       r.team is not null and (select true from @task(first.id) t) is not null,
       (terms.state = 'withdrawn') is true,
       (terms.state = 'scheduled' or terms.state = 'delivered' and terms.options is not null
        and terms.answer is null and (terms.expires_at is null or terms.wake_at is not null)) is true
from unnest($1::text[]) as wanted (id),
lateral (select * from resources where space = $space and id = wanted.id limit 1) r
cross join lateral (select 'r' || substr(r.thread, 2)) first (id)
left join lateral (
    select * from message_terms where space = $space and message = r.id limit 1
) terms on true

-- name: thread
select id from resources where space = $space and thread = $1 and type = 'message'

-- name: attachments
select file.id from unnest($1::text[]) as message (id),
lateral (
    select id from resources where space = $space and parent = message.id and type = 'file' offset 0
) file

-- name: remove_messages
-- Those with the ids $1, whose revisions are $2.
with terms as (delete from message_terms where space = $space and message = any($1::text[])),
texts as (delete from revisions where space = $space and seq = any($2::bigint[]))
delete from resources where space = $space and id = any($1::text[])

-- name: finished
-- Up to $4 tasks in the states $1 whose last change is in ($2, $3].
select id, changed_seq from tasks
where space = $space and changed_seq > $2 and changed_seq <= $3 and state || '' = any($1::text[])
order by changed_seq limit $4

-- name: depended_on
-- The tasks that come before an unfinished one. Its takers may want their notes.
select distinct unnest(after) from tasks
where space = $space and state in ('waiting', 'ready', 'working', 'needs_input')

-- name: still_due
-- Those of the tasks $1 in the states $2 that have not changed after the item $3 or the time $4.
select t.id from unnest($1::text[]) as wanted (id), lateral @task(wanted.id) t
where t.state = any($2::text[]) and t.changed_seq <= $3 and t.modified_at <= $4 and t.blocks = '{}'

-- name: remove_tasks
-- A cancelled task may still be listed by those that it waited for.
with unlisted as (
    update tasks set blocks = array(select id from unnest(blocks) id where id <> all($1::text[]))
    where space = $space and id = any(array(
        select unnest(t.blocked_by) from unnest($1::text[]) as wanted (id), lateral @task(wanted.id) t
    ))
)
delete from tasks where space = $space and id = any($1::text[])
