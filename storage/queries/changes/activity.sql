-- name: page
-- Up to $4 items in ($2, $3] of the types $5, by the actor $6 if given. With $7, mail is left out
-- unless that subject sent it, was sent it or acknowledged it. The rest is not yet authorized.
-- resolvers/changes/activity.py fills in the braces.
select f.*, v.kind, v.recipients,
       coalesce(v.title, m.note, l.reason) as title,
       coalesce(left(v.body, 240), left(coalesce(array_to_string(l.patterns, ' '), g.refs), 240))
           as excerpt
from (
    select f.* from feed f
    where space = $1 and seq > $2 and seq <= $3 and type = any($5::text[])
      and ($6::text is null or actor = $6)
      and ($7::text is null or type not in ('message', 'receipt') or actor = $7 or (
          select owner = $7 or f.type = 'message' and $7 = any(readers)
          from resources where id = f.resource
      ))
    order by seq {direction} limit $4
) f
left join lateral (
    select title, body, kind, recipients from revisions
    where space = $1 and seq = case f.type
        when 'receipt' then (select revision_seq from resources where id = f.resource)
        else f.seq end
    limit 1
) v on true
left join lateral (
    select note from memory_revisions
    where collection = f.resource and revision = case when f.type = 'memory' then f.detail::bigint end
    limit 1
) m on true
left join lateral (
    select reason, patterns from leases where f.type = 'lease' and id = f.resource limit 1
) l on true
left join lateral (
    select string_agg(name || case when new is null then ' (deleted)' else '' end, ', ' order by name)
    from (
        select name, new from git_ref_changes
        where f.type = 'repository' and repository = f.resource and seq = f.seq
        order by name limit 24 -- enough to fill an excerpt
    ) moved
) g (refs) on true
order by f.seq {direction}

-- name: last_up_to
select max(seq) from feed where space = $1 and seq <= $2

-- name: first_from
select min(seq) from feed where space = $1 and seq >= $2

-- name: all_messages
select seq, resource from feed
where space = $1 and seq > $2 and seq <= $3 and type = 'message' and event = 'created'

-- name: own_messages
-- Those in the folder of what $6 sent, and in the inbox that gets all that is sent to it.
select seq, id as resource from resources
where parent = $6::text || '_sent' and seq > $2 and seq <= $3 and type = 'message'
union
select seq, resource from deliveries
where consumer = (select id from consumers where subject = $6 and name = 'default')
  and seq > $2 and seq <= $3 and type = 'message'

-- name: own_range
-- Where a range that ends at $2 must start to hold at most $3 rows of each of those for $1.
select coalesce(greatest(
    (
        select seq from resources where parent = $1::text || '_sent' and seq <= $2
        order by seq desc offset $3 limit 1
    ), (
        select seq from deliveries
        where consumer = (select id from consumers where subject = $1 and name = 'default')
          and seq <= $2
        order by seq desc offset $3 limit 1
    )
), 0)

-- name: threads
-- Up to $5 threads whose newest message, as of $4, lies in ($2, $3]. With $6, only what that
-- subject sent or was sent counts. A thread's messages are counted up to $7.
-- `all_messages` or `own_messages` fills the braces.
select newest.*, v.recipients, left(v.body, 240) as excerpt, start.*, (
    select count(*) from (
        select from resources
        where thread = newest.thread and seq <= $4
          and ($6::text is null or owner = $6 or $6 = any(readers))
        order by seq limit $7
    ) counted
) as messages
from (
    select f.seq, r.* from ({messages} order by seq desc) f,
    lateral (
        select id, thread, owner as actor, created_at from resources where id = f.resource limit 1
    ) r
    where (
        select true from resources
        where thread = r.thread and seq > f.seq and seq <= $4
          and ($6::text is null or owner = $6 or $6 = any(readers))
        order by seq limit 1
    ) is null
    order by f.seq desc limit $5
) newest,
lateral (select recipients, body from revisions where space = $1 and seq = newest.seq limit 1) v,
lateral (
    select coalesce(left(title, 240), left(body, 240)) as title, kind from revisions
    where space = $1 and seq = (
        select seq from resources
        where thread = newest.thread and ($6::text is null or owner = $6 or $6 = any(readers))
        order by seq limit 1
    )
    limit 1
) start
order by newest.seq desc
