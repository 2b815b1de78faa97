-- name: standing
select attachments, (select state from message_terms where space = $space and message = $2)
from revisions where space = $space and seq = $1

-- name: claimants
-- Those of the subjects $1 with a consumer that has claimed the item $2.
select distinct c.subject from unnest($1::text[]) as wanted (subject),
lateral (select * from consumers where space = $space and subject = wanted.subject offset 0) c,
lateral (select from claims where space = $space and consumer = c.id and seq = $2 limit 1) claim

-- name: erase
-- Leaves of the message $1, with the feed number $2, a stub with the title $3 and the digest $4.
-- Its attachments $6 go to the trash, from which nobody can restore them. It expires, so that
-- no consumer finds it pending.
with terms as (
    insert into message_terms as old (space, message, state, expires_at)
    values ($space, $1, 'withdrawn', $5)
    on conflict (space, message) do update
    set state = 'withdrawn', wake_at = null, options = null, expires_at = least(old.expires_at, $5)
), emptied as (
    update revisions
    set body = '', title = $3, metadata = null, size = 0, digest = $4, attachments = null,
        has_terms = true
    where space = $space and seq = $2
), discarded as (
    insert into deletions
    select $space, id, id, 'active', $7, $5, 'epoch' from unnest($6::text[]) as id
)
update resources
set state = case when id = $1 then state else 'deleted' end, modified_at = $5,
    generation = generation + 1
where space = $space and id = any(array_append($6, $1))
