-- name: add
insert into message_terms (space, message, state, deliver_at, expires_at, options, choice, wake_at)
values ($space, $1, $2, $3, $4, $5, $6, coalesce($3::timestamptz, $4::timestamptz))

-- name: terms
select message, state, deliver_at, expires_at, options, choice,
       answer, answer_choice, answered_by, answered_at, by_person
from message_terms where space = $space and message = any($1::text[])

-- name: answer
update message_terms
set answer = $2, answer_choice = $3, answered_by = $4, answered_at = $5, by_person = $6
where space = $space and message = $1

-- name: spaces_due
select distinct space from message_terms where wake_at <= $1

-- name: take_due
-- Up to $2 messages, in the order of their times. None of them is due again unless it is set so.
with taken as (
    select message, wake_at from message_terms where space = $space and wake_at <= $1
    order by wake_at, message limit $2
), cleared as (
    update message_terms set wake_at = null
    where space = $space and message = any(array(select message from taken))
)
select t.message, t.state, t.options is not null and t.answer is null as unanswered, r.*, v.*
from taken,
lateral (select * from message_terms where space = $space and message = taken.message limit 1) t,
lateral (
    select owner, seq, thread from resources
    where space = $space and id = t.message limit 1
) r,
lateral (
    select recipients, attachments, kind, weight from revisions
    where space = $space and seq = r.seq limit 1
) v
order by taken.wake_at, taken.message

-- name: deliver
-- Moves the message $1 from the feed number $2 to $3, and opens it and its attachments $6 to the
-- recipients $5, and to the team of the task $8 if there is one. $7 is its sender.
with task as (
    select team from resources where space = $space and id = $8
), terms as (
    update message_terms set state = 'delivered', wake_at = expires_at
    where space = $space and message = $1
), moved as (
    update revisions set seq = $3, created_at = $4 where space = $space and seq = $2
), opened as (
    update resources
    set readers = array_append(array_remove($5::text[], $7), $7), team = (table task)
    where space = $space and id = any($6::text[])
), attached as (
    insert into attached_files (space, reader, original, attachment)
    select $space, recipient, f.original, f.attachment
    from attached_files f, unnest(array_remove($5::text[], $7)) as recipient
    where $6::text[] <> '{}' and f.space = $space and f.reader = $7 and f.attachment = any($6)
)
update resources
set seq = $3, revision_seq = $3, created_at = $4, modified_at = $4, readers = $5,
    team = (table task)
where space = $space and id = $1

-- name: scheduled
-- Those of the sender $1 after the time $2 and the message $3. Only what waits has a `wake_at`.
select t.message, t.deliver_at, v.weight from message_terms t,
lateral (select owner, seq from resources where space = $space and id = t.message limit 1) r,
lateral (select weight from revisions where space = $space and seq = r.seq limit 1) v
where t.space = $space and t.wake_at >= $2 and t.state = 'scheduled' and r.owner = $1
  and (t.deliver_at, t.message) > ($2, $3)
order by t.deliver_at, t.message limit $4

-- name: hold
-- For scheduled mail that falls due while its sender is paused.
update message_terms set wake_at = 'infinity' where space = $space and message = $1

-- name: release_held
update message_terms set wake_at = deliver_at where space = $space and wake_at = 'infinity'

-- name: stop_pending
update deliveries set counts = false
where space = $space and consumer = any(@with_drafts($1::bigint[])) and seq = $2 and counts
