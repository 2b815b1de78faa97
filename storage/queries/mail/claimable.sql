-- name: queues
-- For each consumer ($1, $2), the first $4 pending items, of the kind $3 if given, that no claim
-- holds beyond $6. Those within a weight of $5 fit, and have the columns of the statement `page`.
-- One more tells that others follow. A consumer without any has a row without a number.
select wanted.place, item.fits, item.seq, item.stage, item.type, item.resource as id, item.actor,
       item.thread, item.created_at, item.attempt, item.nonce, item.until, item.weight, item.kind,
       v.id as revision, v.title, v.body, v.metadata, v.reply_to, v.attachments, v.has_terms,
       array_to_string(v.recipients, ' ') as recipients,
       case when item.seq is null or item.number = 1 then (
           select min(until) from claims where space = $space and consumer = c.id and until > $6
       ) end as next_lapse
from unnest($1::text[], $2::text[], $3::text[], $4::integer[], $5::bigint[])
     with ordinality as wanted (subject, name, kind, depth, weight, place)
left join lateral (
    select id from consumers
    where space = $space and subject = wanted.subject and name = wanted.name limit 1
) c on true
left join lateral (
    select *, row_number() over so_far as number,
           row_number() over so_far <= wanted.depth and sum(weight) over so_far <= wanted.weight as fits
    from (
        -- Twice, so that each can use its own index. Only one gives the order by kind.
        (
            select d.*, claim.* from deliveries d left join lateral @claim_on(d) claim on true
            where space = $space and consumer = c.id and counts and stage < 2
              and wanted.kind is null and (claim.until > $6) is not true
            order by seq limit wanted.depth + 1
        ) union all (
            select d.*, claim.* from deliveries d left join lateral @claim_on(d) claim on true
            where space = $space and consumer = c.id and counts and stage < 2
              and kind between wanted.kind and wanted.kind and (claim.until > $6) is not true
              and wanted.kind is not null
            order by kind, seq limit wanted.depth + 1
        )
    ) first
    window so_far as (order by seq rows unbounded preceding)
) item on true
left join lateral (
    select * from revisions
    where item.fits and item.type = 'message' and space = $space and seq = item.seq limit 1
) v on true
order by wanted.place, item.seq
