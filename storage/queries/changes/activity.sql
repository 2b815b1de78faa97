-- name: page
-- Up to $3 items in ($1, $2] of the types $4, by the actor $5 if given. With $6, mail is left out
-- unless that subject sent it, was sent it or acknowledged it. The rest is not yet authorized.
-- resolvers/changes/activity.py fills in the braces.
select f.*, v.kind, v.recipients,
       coalesce(v.title, m.note, l.reason) as title,
       coalesce(left(v.body, 240), left(coalesce(array_to_string(l.patterns, ' '), g.refs), 240))
           as excerpt
from (
    select f.* from {feed} f
    where space = $space and seq > $1 and seq <= $2 and type = any($4::text[])
      and ($5::text is null or actor = $5)
      and ($6::text is null or type not in ('message', 'receipt') or actor = $6 or (
          select case f.type when 'message' then @party_to(r, $6) else owner = $6 end
          from resources r where space = $space and id = f.resource
      ))
    order by seq {direction} limit $3
) f
left join lateral (
    select title, body, kind, recipients from revisions
    where space = $space and seq = case f.type
        when 'receipt' then (
            select revision_seq from resources where space = $space and id = f.resource
        )
        when 'task' then (select text_seq from @task(f.resource) t)
        else f.seq end
    limit 1
) v on true
left join lateral (
    select note from memory_revisions
    where space = $space and collection = f.resource and revision = f.revision
    limit 1
) m on true
left join lateral (
    select reason, patterns from leases
    where space = $space and f.type = 'lease' and id = f.resource limit 1
) l on true
left join lateral (
    select string_agg(
        name || case when new is null then ' (deleted)' else '' end, ', ' order by name
    )
    from (
        select name, new from git_ref_changes
        where space = $space and f.type = 'repository' and repository = f.resource and seq = f.seq
        order by name limit 24 -- enough to fill an excerpt
    ) moved
) g (refs) on true
order by f.seq {direction}

-- name: chosen_items
-- In place of the whole feed, for `page`.
(
    select item.* from unnest($7::bigint[]) as chosen (seq),
    lateral (select * from feed where space = $space and seq = chosen.seq limit 1) item
)

-- name: pending
-- The newest $4 items in ($2, $3] that are pending for any consumer of the subject $1.
select distinct item.* from consumers c,
lateral (
    select seq, actor from deliveries
    where space = $space and consumer = c.id and counts and stage < 2 and seq > $2 and seq <= $3
    order by seq desc limit $4
) item
where c.space = $space and c.subject = $1 and not c.disabled
order by item.seq desc limit $4

-- name: position_at
-- Where the feed stood at the time $1, up to $2. It bisects, since time has no index.
-- A bulk write's items start at a multiple of 10^9, and may be older than the item before them.
with recursive bounds (low, high) as (
    select 0::bigint, $2::bigint
    union all
    select case when earlier then middle else low end,
           case when earlier then high else middle - 1 end
    from bounds, lateral (select (low + high + 1) / 2 as middle) half,
    lateral (
        select bool_and(item.created_at < $1) is not false as earlier
        from unnest(array[middle, middle - middle % 1000000000]) as bound (seq), lateral (
            select created_at from feed where space = $space and seq <= bound.seq
            order by seq desc limit 1
        ) item
    ) probe
    where low < high
)
select max(low) from bounds

-- name: last_up_to
select max(seq) from feed where space = $space and seq <= $1

-- name: first_from
select min(seq) from feed where space = $space and seq >= $1

-- name: all_messages
select seq, resource from feed
where space = $space and seq > $1 and seq <= $2 and type = 'message' and event = 'created'

-- name: own_messages
-- Those in the folder of what $5 sent, and in the inbox that gets all that is sent to it.
select seq, id as resource from resources
where space = $space and parent = $5::text || '_sent' and seq > $1 and seq <= $2
  and type = 'message'
union
select seq, resource from deliveries
where space = $space and consumer = (
    select id from consumers where space = $space and subject = $5 and name = 'default'
) and seq > $1 and seq <= $2 and type = 'message'

-- name: own_range
-- Where a range that ends at $2 must start to hold at most $3 rows of each of those for $1.
select coalesce(greatest(
    (
        select seq from resources
        where space = $space and parent = $1::text || '_sent' and seq <= $2
        order by seq desc offset $3 limit 1
    ), (
        select seq from deliveries
        where space = $space and consumer = (
            select id from consumers where space = $space and subject = $1 and name = 'default'
        ) and seq <= $2
        order by seq desc offset $3 limit 1
    )
), 0)

-- name: threads
-- Up to $4 threads whose newest message, as of $3, lies in ($1, $2]. With $5, only what that
-- subject sent or was sent counts. A thread's messages are counted up to $6.
-- `all_messages` or `own_messages` fills the braces.
select newest.*, v.recipients, left(v.body, 240) as excerpt, start.*, (
    select count(*) from (
        select from resources m
        where space = $space and thread = newest.thread and seq <= $3 and @party_to(m, $5)
        order by seq limit $6
    ) counted
) as messages
from (
    select f.seq, r.* from ({messages} order by seq desc) f,
    lateral (
        select id, thread, owner as actor, created_at from resources
        where space = $space and id = f.resource limit 1
    ) r
    where (
        select true from resources m
        where space = $space and thread = r.thread and seq > f.seq and seq <= $3
          and @party_to(m, $5)
          -- `all_messages` has no message that is still scheduled.
          and ($5 is not null or cardinality(m.readers) > 0 or m.team is not null)
        order by seq limit 1
    ) is null
    order by f.seq desc limit $4
) newest,
lateral (
    select recipients, body from revisions where space = $space and seq = newest.seq limit 1
) v,
lateral (
    select coalesce(left(title, 240), left(body, 240)) as title, kind from revisions
    where space = $space and seq = (
        select seq from resources m
        where space = $space and thread = newest.thread and @party_to(m, $5)
        order by seq limit 1
    )
    limit 1
) start
order by newest.seq desc
