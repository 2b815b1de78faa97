-- name: lock_space
select head, stored from lock_space($space, $1, $2)

-- name: savepoint
savepoint unit

-- name: next_savepoint
release unit; savepoint unit

-- name: undo
rollback to unit

-- name: flush
-- The arrays come in the order of BUFFERED in storage/postgres/rows.py. Without $1, the head is
-- neither moved nor locked.
with head as (update spaces set seq = $1 where id = $space and $1::bigint is not null returning id),
resources as (insert into resources select * from unnest($2::resources[])),
revisions as (insert into revisions select * from unnest($3::revisions[])),
feed as (insert into feed select * from unnest($4::feed[])),
deliveries as (insert into deliveries select * from unnest($5::deliveries[])),
requests as (insert into requests select * from unnest($6::requests[])),
presence as (
    update presence set wrote_at = $7
    where space = $space and subject = any(array(select subject from unnest($6::requests[])))
      and (wrote_at is null or wrote_at < $7::timestamptz - interval '1 second')
)
table head

-- name: charge
update quotas set used = used + ($2::bigint[])[array_position($1::text[], holder)]
where space = $space and holder = any($1::text[])

-- name: commit_unlocked
-- `flush` and `charge` for writers without the lock, in the spaces $1. They counted on the
-- authorities $2 and the feed numbers $3, on new request ids, and on room in the quotas. A space
-- where any of this fails, or which is locked, is left alone and is not returned.
with free as materialized (
    select locked.id, wanted.next
    from unnest($1::integer[], $2::bigint[], $3::bigint[], $4::bigint[])
         as wanted (id, authority, seq, next),
    lateral (
        select id, retained_from from spaces
        where id = wanted.id and (authority, seq) = (wanted.authority, wanted.seq)
        for no key update skip locked
    ) locked
    where locked.id not in (
        select new.space from unnest($9::requests[]) new, lateral (
            select from requests
            where space = new.space and subject = new.subject and request_id = new.request_id
            limit 1
        ) used
        union all
        select charge.space
        from unnest($10::integer[], $11::text[], $12::bigint[]) as charge (space, holder, bytes),
        lateral (
            select from quotas
            where space = charge.space and holder = charge.holder and used + charge.bytes > quota
            limit 1
        ) passed
    ) and (locked.retained_from = 0 or locked.id not in (
        select new.space from unnest($9::requests[]) new,
        lateral @spent(new.space, new.subject, new.request_id) used
    ))
),
resources as (
    insert into resources select * from unnest($5::resources[])
    where space = any(array(select id from free))
),
revisions as (
    insert into revisions select * from unnest($6::revisions[])
    where space = any(array(select id from free))
),
feed as (
    insert into feed select * from unnest($7::feed[])
    where space = any(array(select id from free))
),
deliveries as (
    insert into deliveries select * from unnest($8::deliveries[])
    where space = any(array(select id from free))
),
requests as (
    insert into requests select * from unnest($9::requests[])
    where space = any(array(select id from free))
),
presence as (
    update presence set wrote_at = $13
    where space = any(array(select id from free))
      and (space, subject) in (select space, subject from unnest($9::requests[]))
      and (wrote_at is null or wrote_at < $13::timestamptz - interval '1 second')
),
charged as (
    update quotas q set used = used + charge.bytes
    from unnest($10::integer[], $11::text[], $12::bigint[]) as charge (id, holder, bytes)
    where space = any(array(select id from free))
      and (space, q.holder) = (charge.id, charge.holder)
)
update spaces s set seq = (select next from free where id = s.id)
where id = any(array(select id from free))
returning id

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
union all select * from @spent($space, $1::text, $2::text) used

-- name: spent
select used.* from unnest($1::text[], $2::text[]) as wanted (subject, request_id),
lateral @spent($space, wanted.subject, wanted.request_id) used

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
