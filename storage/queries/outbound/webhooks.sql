-- name: count
select count(*) from webhooks where space = $space and subject = $1 and state <> 'stopped'

-- name: add
insert into webhooks (
    id, space, subject, credential, consumer, consumer_name, url, origin, secret, position,
    created_at, expires_at, state, format, include_text
)
values ($1, $space, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14)
returning *

-- name: get
-- $3 is the caller's credential, and $4 the resources of its ceiling.
select * from webhooks
where space = $space and id = $1 and subject = $2
  and (credential = $3 or @confined_to(webhooks.credential, $4))

-- name: page
select * from webhooks
where space = $space and subject = $1 and id > $2
  and ($3::text[] is null or consumer_name = any($3))
  and (credential = $5 or @confined_to(webhooks.credential, $6))
order by id limit $4

-- name: renew
update webhooks set credential = $2, expires_at = $3, renewed_at = $4, failures = 0
where space = $space and id = $1 returning *

-- name: rotate
update webhooks set secret = $2, old_secret = secret, old_secret_until = $3
where space = $space and id = $1 returning *

-- name: stop
update webhooks
set state = 'stopped', stop_reason = coalesce(stop_reason, $3),
    expires_at = least(expires_at, $2)
where space = $space and id = $1 returning *

-- name: log
select * from webhook_attempts
where space = $space and webhook = $1 and number < $2 order by number desc limit $3

-- name: watched
-- The head of each space that has active webhooks.
select s.id, s.seq from (select distinct space from webhooks where state = 'active') w,
lateral (select id, seq from spaces where id = w.space limit 1) s

-- name: wake
-- Idle webhooks with new items become due at $1.
update work_queue set state = 'waiting', due = $1
where space = $space and id = any(array(
    select item.id
    from (select * from webhooks where space = $space and state = 'active' offset 0) w,
    lateral (
        select id from work_queue
        where space = $space and id = w.id and state = 'idle' and exists (
            select from deliveries
            where space = $space and consumer = w.consumer and seq > w.position
            union all select from @broadcasts_to(w.consumer, w.position, null, null, asc, 1) told
        )
        for update skip locked
    ) item
))
returning id

-- name: load
select w.*, exists (select from outbound_targets where origin = w.origin) as trusted
from webhooks w where space = $space and id = $1

-- name: items
select seq, type, kind, resource, actor, created_at, thread, counts and stage < 2 as pending
from (
    (
        select * from deliveries
        where space = $space and consumer = $1 and seq > $2 and seq <= $3 order by seq limit $4
    ) union all select * from @broadcasts_to($1, $2, $3, null, asc, $4) item
) inbox
order by seq limit $4

-- name: text
-- Of the item $1, if it has one: the title, the first $3 characters, the size and the options.
select title, left(body, $3), size,
       (select options from message_terms where space = $space and message = $2)
from revisions where space = $space and seq = $1

-- name: save
-- Ends a run. What the owner changed meanwhile wins, and is looked at without delay.
with held as (
    update work_queue
    set due = least($3, nudged),
        state = case when $4 and nudged is null then 'idle' else 'waiting' end
    where space = $space and id = $1 and fence = $2
    returning id, nudged is null as unchanged
), logged as (
    insert into webhook_attempts select a.* from held, unnest($10::webhook_attempts[]) a
), trimmed as (
    delete from webhook_attempts where space = $space and webhook = (
        select id from held
    ) and number <= $11
)
update webhooks w
set position = $5,
    attempts = $6,
    failures = case when unchanged then $7 else failures end,
    state = case when unchanged then $8 else state end,
    stop_reason = case when unchanged then $9 else stop_reason end,
    expires_at = case when unchanged then $12 else expires_at end
from held where space = $space and w.id = $1
returning w.id

-- name: forget
with held as (
    delete from work_queue
    where space = $space and id = $1 and fence = $2 and nudged is null returning id
)
delete from webhooks where space = $space and id = (select id from held) returning id
