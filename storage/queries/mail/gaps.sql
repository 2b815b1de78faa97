-- name: survey
-- Looks at the first $5 pending items of the consumer $1 in ($2, $3] that are outside the ranges $4.
-- Gives how many they are and the last one's number. Of those with the sender $6, thread $7 and kind
-- $8, where given, it gives the numbers by `topic`. That is the topic of a post that the subject $9
-- can only read along with it, being neither its own nor among the resources $10. Otherwise null.
with looked_at as materialized (
    select d.* from unnest(
        int8multirange(int8range(least($2::bigint, $3::bigint), $3, '(]')) - $4::int8multirange
    ) as span, lateral (
        select seq, type, resource, actor, thread, kind from deliveries
        where space = $space and consumer = $1 and seq >= lower(span) and seq < upper(span)
          and counts and stage < 2
        order by seq limit $5
    ) d
    limit $5
)
select whole.*, found.* from (select count(*) as count, max(seq) as last from looked_at) whole
left join (
    select post.parent as topic, array_agg(d.seq) as seqs from looked_at d
    left join lateral (
        select parent from resources
        where d.type = 'post' and space = $space and id = d.resource
          and owner <> $9 and readers is null and id <> all($10::text[])
        limit 1
    ) post on true
    where ($6::text is null or actor = $6)
      and ($7::text is null or thread = $7)
      and ($8::text is null or kind = $8)
    group by post.parent
) found on true

-- name: among
-- For `page` and `pending` in inbox.sql.
and seq = any(${place}::bigint[])
