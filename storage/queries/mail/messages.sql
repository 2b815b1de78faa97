-- name: messages
select r.id, r.seq, r.owner as actor, r.thread, r.created_at, v.kind,
       v.id as revision, v.title, v.body, v.metadata, v.reply_to, v.attachments, v.has_terms,
       array_to_string(v.recipients, ' ') as recipients
from resources r,
lateral (select * from revisions where space = $space and seq = r.revision_seq limit 1) v
where r.space = $space and r.id = any($1::text[])

-- name: threads
-- For each thread, the messages beyond $3 that $2 is a party to; without $2, all.
-- resolvers/mail/message.py fills in the braces.
select page.* from unnest($1::text[]) as wanted (thread),
lateral (
    select r.id, r.thread, r.seq, v.weight from resources r,
    lateral (select weight from revisions where space = $space and seq = r.revision_seq limit 1) v
    where r.space = $space and r.thread = wanted.thread and r.seq {beyond} $3 and r.type = 'message'
      and @party_to(r, $2)
    order by r.seq {direction} limit $4
) page
order by page.seq {direction}

-- name: stages
-- The furthest stage of each (recipient, feed number, message), in the order given, and whether it
-- is parked. Only parking and expiry take a message out of the pending set.
select reached.stage, case when reached.stage < 2 and not reached.counts then (
    select expires_at is not null and wake_at is null from message_terms
    where space = $space and message = wanted.message
) is not true else false end
from unnest($1::text[], $2::bigint[], $3::text[])
    with ordinality as wanted (subject, seq, message, place),
lateral (
    select greatest(max(d.stage), (
        select get_bit(received, (seq % 1024)::integer) + get_bit(processed, (seq % 1024)::integer)
        from past_stages where space = $space and subject = wanted.subject and block = seq / 1024
    )) as stage, bool_and(d.counts) as counts
    from consumers c,
    lateral (
        select stage, counts from deliveries
        where space = $space and consumer = c.id and seq = wanted.seq limit 1
    ) d
    where c.space = $space and c.subject = wanted.subject
) reached
order by place
