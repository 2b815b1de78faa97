-- name: lock_space
select head, stored from lock_space($1, $2, $3)

-- name: savepoint
savepoint unit

-- name: next_savepoint
release unit; savepoint unit

-- name: undo
rollback to unit

-- name: flush
-- The arrays come in the order of storage.rows.BUFFERED.
-- A writer without the lock gives the authority and feed number that it counted on. Unless
-- they still hold and its request ids are new, nothing is written and no row is returned.
with head as (
    update spaces set seq = $2
    where id = $1 and ($9::bigint is null or (authority, seq) = ($9, $10) and not exists (
        select from unnest($7::requests[]) new, lateral (
            select from requests where subject = new.subject and request_id = new.request_id limit 1
        ) used
    ))
    returning id
),
resources as (insert into resources select * from unnest($3::resources[]) where exists (table head)),
revisions as (insert into revisions select * from unnest($4::revisions[]) where exists (table head)),
feed as (insert into feed select * from unnest($5::feed[]) where exists (table head)),
deliveries as (insert into deliveries select * from unnest($6::deliveries[]) where exists (table head)),
requests as (insert into requests select * from unnest($7::requests[]) where exists (table head)),
presence as (
    update presence set wrote_at = $8
    where exists (table head) and subject = any(array(select subject from unnest($7::requests[])))
      and (wrote_at is null or wrote_at < $8::timestamptz - interval '1 second')
)
table head

-- name: flush_progress
with stages as (
    update deliveries d set stage = changed.stage
    from (
        select found.ctid as place, max(wanted.stage) as stage
        from unnest($1::stage_change[]) wanted, lateral (
            select ctid from deliveries
            where consumer = wanted.consumer and seq = any(wanted.seqs) offset 0
        ) found
        group by place
    ) changed
    where d.ctid = changed.place
)
insert into checkpoints
select consumer, scope, max(seq) from unnest($2::checkpoints[]) group by consumer, scope
on conflict (consumer, scope) do update set seq = greatest(checkpoints.seq, excluded.seq)

-- name: bump_authority
-- To the clock's microseconds, so that no value of a lost history comes again to revive a cache.
update spaces
set authority = greatest(authority + 1, (extract(epoch from clock_timestamp()) * 1e6)::bigint)
where id = $1

-- name: stored_request
select * from requests where subject = $1 and request_id = $2

-- name: heads
select *, (select created_at from feed where space = s.id and seq = s.seq) as head_at
from spaces s where id = any($1::integer[])

-- name: notify
select pg_notify('restante', hint) from unnest($1::text[]) as hint

-- name: subjects_with_news
-- The default consumer is delivered everything that its subject is.
select waiting.subject
from unnest($1::text[], $2::bigint[]) as waiting (subject, seen),
lateral (
    select from consumers c join deliveries d on d.consumer = c.id
    where c.subject = waiting.subject and c.name = 'default' and d.seq > waiting.seen
    limit 1
) news

-- name: writable
-- Takes a transaction id, which a standby or a read-only database refuses.
update spaces set seq = seq where id = 0
