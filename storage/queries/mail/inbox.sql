-- name: page
-- Items of consumer $1 in ($2, $3] with the sender $6, thread $7 and kind $8, where given.
-- Up to $4 of them fit, within a weight of $5. A row that does not fit tells that more follow.
-- With $9 no text is read. Where $2 is null it is the checkpoint for the scope $10.
-- A row without a number tells that the feed lacks the item $11 with the stamp $12, where given.
-- resolvers/mail/inbox_view.py fills in the braces.
with start (after) as (
    select coalesce(
        $2::bigint,
        (select seq from checkpoints where space = $space and consumer = $1 and scope = $10), 0
    )
), candidates as ((
    select * from ((
        select * from deliveries d
        where space = $space and consumer = $1 and seq > (table start) and seq <= $3 {only}
          and ($6::text is null or actor = $6)
          and ($7::text is null or thread = $7)
          and ($8::text is null or kind = $8)
        order by {by_kind} seq {direction} limit $4::integer + 1
    ) {broadcasts}) inbox
    order by seq {direction} limit $4::integer + 1
    ) union all
    select (null::deliveries).* where $11::bigint > 0 and not exists (
        select from feed
        where space = $space and seq = $11 and extract(microseconds from created_at) = $12::integer
    ) and not exists (
        select from inbox_horizons
        where space = $space and consumer = $1 and seq = $11
          and extract(microseconds from created_at) = $12::integer
    )
), page as (
    select *, row_number() over so_far = 1 or row_number() over so_far <= $4
        and sum(case when $9 then least(weight, 8192) else weight end) over so_far <= $5 as fits
    from candidates window so_far as (order by seq {direction} rows unbounded preceding)
)
select d.fits, d.type, d.stage, d.resource as id, d.seq, d.actor, d.thread, d.created_at,
       d.kind, v.id as revision, v.title, case when not $9 then v.body end as body, v.size,
       case when not $9 then v.metadata end as metadata, v.reply_to, v.attachments, v.has_terms,
       array_to_string(v.recipients, ' ') as recipients
from page d
left join lateral (
    select * from revisions
    where d.fits and d.type in ('message', 'post') and space = $space and seq = d.seq
    limit 1
) v on true
order by d.seq {direction}

-- name: details
-- Of items that have no revision.
select seq, event, stage, consumer, revision from feed
where space = $space and seq = any($1::bigint[])

-- name: horizon
select seq, created_at from inbox_horizons where space = $space and consumer = $1

-- name: with_broadcasts
union all
select item.* from start, lateral @broadcasts_to($1, after, $3, $6, {direction}, $4::integer + 1) item
where $7::text is null and $8::text is null

-- name: only_pending
and counts and stage < 2

-- name: only_unanswered
-- A question that has expired or was withdrawn is not pending.
and counts and stage < 2 and type = 'message' and actor <> (
    select subject from consumers where space = $space and id = $1
) and (
    select options is not null and answer is null from message_terms
    where space = $space and message = d.resource limit 1
)

-- name: of_kind
-- With an order by kind, which only that index of pending items gives. Otherwise a plan made while
-- all mail is of one kind would step over the pending items.
and kind between $8 and $8

-- name: only_unclaimed
-- Pending, and under no claim that lasts beyond $13.
and counts and stage < 2
and (
    select until > $13 from claims where space = $space and consumer = d.consumer and seq = d.seq
) is not true

-- name: pending
-- Counts up to $3 pending items up to $2: posts by their topic, and the rest under null. Those that
-- may still need authorizing come as resources. resolvers/mail/inbox_read.py fills in the braces.
select post.parent as topic, count(*),
       coalesce(array_agg(resource) filter (where $4 or type <> 'message'), '{{}}') as unchecked
from (
    select type, resource from deliveries
    where space = $space and consumer = $1 and seq <= $2 and counts and stage < 2 {among}
    order by seq limit $3
) d
left join lateral (
    select parent from resources where d.type = 'post' and space = $space and id = d.resource limit 1
) post on true
group by post.parent

-- name: items
-- $1 lists consumers, each with the numbers of the items wanted. `place` counts from 1.
select wanted.place, d.*, claim.*
from rows from (jsonb_to_recordset($1) as (subject text, name text, seqs bigint[]))
     with ordinality as wanted (subject, name, seqs, place)
cross join lateral (
    select id from consumers
    where space = $space and subject = wanted.subject and name = wanted.name limit 1
) c
cross join lateral (
    select seq, stage, type, resource, actor, thread, created_at from deliveries
    where space = $space and consumer = c.id and seq = any(wanted.seqs)
    union all
    select seq, stage, type, resource, actor, thread, created_at
    from unnest(wanted.seqs) as number,
    lateral @broadcasts_to(c.id, number - 1, number, null, asc, 1) item
    where (select true from listeners where space = $space and consumer = c.id limit 1)
) d
left join lateral (
    select attempt, nonce, until from claims
    where space = $space and consumer = c.id and seq = d.seq limit 1
) claim on true

-- name: sweep
-- Those of the items $2 up to $3 that are below the stage $4 and not claimed beyond $5.
select seq, stage, type, resource, actor, thread, created_at, claim.*
from deliveries d
left join lateral @claim_on(d) claim on true
where space = $space and consumer = $1 and seq = any($2::bigint[]) and seq <= $3 and stage < $4
  and (claim.until > $5) is not true
order by seq

-- name: live_claims
-- Up to $3 items that the consumers $1 hold beyond $2 and have not processed.
select wanted.consumer, d.*, claim.attempt, claim.nonce, claim.until
from unnest($1::bigint[]) as wanted (consumer),
lateral (
    select * from claims where space = $space and consumer = wanted.consumer and until > $2 offset 0
) claim,
lateral (
    select seq, stage, type, resource, actor, thread, created_at from deliveries
    where space = $space and consumer = claim.consumer and seq = claim.seq limit 1
) d
where d.stage < 2
order by d.seq limit $3

-- name: renew
update claims set until = $3 where space = $space and consumer = $1 and seq = $2

-- name: park
-- Takes the items out of the pending set.
with spent as (
    delete from claims where space = $space and consumer = $1 and seq = any($2::bigint[])
)
update deliveries set counts = false where space = $space and consumer = $1 and seq = any($2)

-- name: unpark
-- For the consumers $1, the item $2 of the resource $3. An expired message was not parked.
update deliveries set counts = true
where space = $space and consumer = any($1::bigint[]) and seq = $2 and not counts and stage < 2
  and not exists (
      select from message_terms where space = $space and message = $3 and expires_at <= $4
  )
returning consumer

-- name: next_lapse
select min(until) from claims where space = $space and consumer = $1 and until > $2

-- name: nth_post
-- A row if the topics $1 hold over $2 posts.
select post.id from unnest($1::text[]) as topic (id), lateral (
    select id from resources where space = $space and type = 'post' and parent = topic.id offset 0
) post
offset $2 limit 1

-- name: unseen_posts
-- By topic, who has yet to receive a post in the topics $1 or the discussion $2. With $3, only of
-- the posts that have a feed item after it.
select post.parent as topic, array_agg(distinct c.subject) as subjects
from (
    select id, parent from resources
    where $3::bigint is null and space = $space and type = 'post' and parent = any($1::text[])
    union all
    select found.* from feed, lateral (
        select id, parent from resources where space = $space and id = feed.resource limit 1
    ) found
    where space = $space and seq > $3 and type = 'post' and found.parent = any($1)
    union all
    select id, parent from resources where space = $space and id = $2
    union all
    select id, parent from resources where space = $space and thread = $2
) post,
lateral (
    select consumer from deliveries
    where space = $space and type = 'post' and stage = 0 and resource = post.id offset 0
) d,
lateral (
    select subject from consumers where space = $space and id = d.consumer and not disabled limit 1
) c
group by post.parent

-- name: change_scopes
-- Counts a reopening for $1, and a move for those of $2 that ever had a ceiling naming one of $3.
update subjects s
set reopenings = reopenings + (id = any($1::text[]))::integer,
    moves = moves + (id = any($2::text[]) and (
        select true from credentials
        where space = $space and subject = s.id and ceiling -> 'resources' ?| $3::text[] limit 1
    ) is not null)::integer
where space = $space and id = any($1::text[] || $2::text[])

-- name: leave_scope
-- For the holders of a grant on $2 to $1, if it allows more than $3.
update subjects set reopenings = reopenings + 1
where space = $space and id = any(array(
    select $1::text union all select id from subjects where space = $space and $1 = '*'
))
  and exists (
      select from grants
      where space = $space and grantee = $1 and resource = $2 and access <> $3 and $3 <> 'write'
  )
