-- name: flush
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
            where space = $space and consumer = any(@with_drafts(array[wanted.consumer]))
              and seq = wanted.seq
            offset 0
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
