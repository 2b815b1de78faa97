-- name: lock_space
select head, stored from lock_space($space, $1, $2)

-- name: savepoint
savepoint unit

-- name: next_savepoint
release unit; savepoint unit

-- name: undo
rollback to unit

-- name: flush
-- The arrays come in the order of BUFFERED in storage/postgres/rows.py.
-- A writer without the lock gives the authority and feed number that it counted on. Unless
-- they still hold and its request ids are new, nothing is written and no row is returned.
with head as (
    update spaces set seq = $1
    where id = $space and ($8::bigint is null or (authority, seq) = ($8, $9) and not exists (
        select from unnest($6::requests[]) new, lateral (
            select from requests
            where space = $space and subject = new.subject and request_id = new.request_id limit 1
        ) used
    ) and (retained_from = 0 or not exists (
        select from unnest($6::requests[]) new, lateral @spent(new.subject, new.request_id) used
    )))
    returning id
),
resources as (
    insert into resources select * from unnest($2::resources[]) where exists (table head)
),
revisions as (
    insert into revisions select * from unnest($3::revisions[]) where exists (table head)
),
feed as (insert into feed select * from unnest($4::feed[]) where exists (table head)),
deliveries as (
    insert into deliveries select * from unnest($5::deliveries[]) where exists (table head)
),
requests as (insert into requests select * from unnest($6::requests[]) where exists (table head)),
presence as (
    update presence set wrote_at = $7
    where space = $space and exists (table head)
      and subject = any(array(select subject from unnest($6::requests[])))
      and (wrote_at is null or wrote_at < $7::timestamptz - interval '1 second')
)
table head

-- name: flush_progress
with stages as (
    update deliveries d set stage = changed.stage
    from (
        select found.ctid as place, max(wanted.stage) as stage
        from unnest($1::stage_change[]) wanted, lateral (
            select ctid from deliveries
            where space = $space and consumer = wanted.consumer and seq = any(wanted.seqs) offset 0
        ) found
        group by place
    ) changed
    where d.space = $space and d.ctid = changed.place
)
insert into checkpoints
select space, consumer, scope, max(seq) from unnest($2::checkpoints[]) group by 1, 2, 3
on conflict (space, consumer, scope) do update set seq = greatest(checkpoints.seq, excluded.seq)

-- name: flush_tasks
-- Stores the tasks $1, and keeps in step what follows from their states: their offers, and the
-- leases that were taken for a claim. The inbox items ($2, $3) stop being pending.
with new as (select * from unnest($1::tasks[])),
old as (
    select t.* from new,
    lateral @task(new.id) t
),
withdrawn as (
    -- Anew: where a part reads another, Citus takes no ctid and sends an insert to every worker.
    with new as (select * from unnest($1::tasks[])),
    old as materialized (select t.* from new, lateral @task(new.id) t)
    delete from task_offers gone using (
        select found.ctid as place from (@offers_of(old) except @offers_of(new)) o, lateral (
            select ctid from task_offers
            where space = $space and (taker, rank, due_at, queued_seq, task)
                = (o.taker, o.rank, o.due_at, o.queued_seq, o.task)
            limit 1
        ) found
    ) offer
    where gone.space = $space and gone.ctid = offer.place
),
offered as (
    insert into task_offers
    with new as (select * from unnest($1::tasks[])),
    old as materialized (select t.* from new, lateral @task(new.id) t)
    select $space, * from (@offers_of(new) except @offers_of(old)) o
),
released as (
    delete from leases where space = $space and task = any(array(
        select id from (
            select id, attempt from old where state in ('working', 'needs_input')
            except select id, attempt from new where state in ('working', 'needs_input')
        ) ended
    ))
),
outdated as (
    update deliveries d set counts = false
    from (
        select found.ctid as place
        from unnest($2::bigint[], $3::bigint[]) as wanted (consumer, seq), lateral (
            select ctid from deliveries
            where space = $space and consumer = wanted.consumer and seq = wanted.seq limit 1
        ) found
    ) item
    where d.space = $space and d.ctid = item.place
)
insert into tasks table new
on conflict (space, id) do update set
    (text_seq, takers, team, priority, start_at, due_at, after, blocked_by, blocks, state,
     queued_seq, changed_seq, modified_at, assignee, attempt, nonce, until, seconds, lapses,
     overdue, note_seq, announced_seq, wake_at)
  = (excluded.text_seq, excluded.takers, excluded.team, excluded.priority, excluded.start_at,
     excluded.due_at, excluded.after, excluded.blocked_by, excluded.blocks, excluded.state,
     excluded.queued_seq, excluded.changed_seq, excluded.modified_at, excluded.assignee,
     excluded.attempt, excluded.nonce, excluded.until, excluded.seconds, excluded.lapses,
     excluded.overdue, excluded.note_seq, excluded.announced_seq, excluded.wake_at)

-- name: bump_authority
-- From the clock, so that a database that has gone back cannot repeat a value that is cached.
update spaces
set authority = greatest(authority + 256, @clock())
where id = $space

-- name: count_credential
-- Seldom leaves the counter's epoch, which is all but its last 8 bits.
update spaces set authority = authority + 1 where id = $space returning authority

-- name: stored_request
select * from requests where space = $space and subject = $1 and request_id = $2
union all select * from @spent($1::text, $2::text) used

-- name: spent
select used.* from unnest($1::text[], $2::text[]) as wanted (subject, request_id),
lateral @spent(wanted.subject, wanted.request_id) used

-- name: contents
-- What a stored result refers to.
select seq, title, body, metadata from revisions where space = $space and seq = any($1::bigint[])

-- name: heads
-- Naming the spaces twice lets Citus leave the other shards alone.
select *, (
    select created_at from feed where space = s.id and seq = s.seq and space = any($1::integer[])
) as head_at
from spaces s where id = any($1::integer[])

-- name: notify
select pg_notify('restante', hint) from unnest($1::text[]) as hint

-- name: waits_with_news
-- The feed's head, and the places (from 1) of the waits that a delivery after `seen` would end.
-- The default consumer is delivered everything that its subject is.
select seq, array(
    select place
    from unnest($1::text[], $2::bigint[], $3::text[], $4::text[], $5::text[], $6::text[])
         with ordinality as waiting (subject, seen, consumer, actor, thread, kind, place),
    lateral (
        select id from consumers
        where space = $space and subject = waiting.subject and name = waiting.consumer limit 1
    ) c,
    lateral (
        select from deliveries d
        where space = $space and consumer = c.id and seq > waiting.seen
          and (waiting.actor is null or d.actor = waiting.actor)
          and (waiting.thread is null or d.thread = waiting.thread)
          and (waiting.kind is null or d.kind = waiting.kind)
        union all select from @broadcasts_to(c.id, waiting.seen, null, null, asc, 1) item
        limit 1
    ) news
) from spaces where id = $space

-- name: takers_with_offers
select taker from unnest($1::text[]) as wanted (taker),
lateral (select from task_offers where space = $space and taker = wanted.taker limit 1) offer

-- name: writable
-- Takes a transaction id, which a standby or a read-only database refuses.
update spaces set seq = seq where id = 0
