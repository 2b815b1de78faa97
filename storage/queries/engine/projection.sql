-- resolvers/engine/projection.py and resolvers/browse/listing.py fill in the braces.

-- name: details
-- Of the revision `v`. A statement leaves them out where it can, since each column takes time.
v.created_at as revision_created_at, v.title, v.media_type, v.size, v.digest, v.metadata,
v.attachments, v.content

-- name: revisions
select v.seq, {revision} from revisions v where space = $space and seq = any($1::bigint[])

-- name: lists
-- For each scope in $1, the $5 resources that follow a position ($2, $3) and are no newer than $4,
-- each with its revision's weight (with the body if $6).
-- The first also bring their revisions, up to a weight of $7.
select (v.found).*, v.scope, revision.*,
       v.weight - case when $6 or v.content is not null then 0 else v.size end as weight
from (
    select wanted.scope, page.found, v.*, sum(v.weight) over (rows unbounded preceding) as so_far
    from unnest($1::text[], $2::bigint[], $3::text[]) as wanted (scope, seq, key),
    lateral (
        select r as found, r.revision_seq from resources r
        where r.space = $space and {listed}
        limit $5
    ) page
    left join lateral (
        select * from revisions where space = $space and seq = page.revision_seq limit 1
    ) v on true
) v
left join lateral (select {revision} where v.so_far <= $7 offset 0) revision on true

-- name: by_time
r.seq {beyond}= wanted.seq and (r.seq, r.id) {beyond} (wanted.seq, wanted.key) and r.seq <= $4
order by r.seq {direction}, r.id {direction}

-- name: children_by_time
r.parent = wanted.scope and {by_time}

-- name: replies_by_time
r.reply_to = wanted.scope and r.id <> '' and {by_time}

-- name: space_by_time
r.type <> 'message' and r.id <> '' and {by_time}

-- name: children_by_name
r.parent = wanted.scope and r.type <> 'message'
  and r.name {beyond} wanted.key and r.seq + 0 <= $4
order by r.name {direction}

-- name: children_by_id
r.parent = wanted.scope and r.type <> 'message' and r.id <> ''
  and r.id {beyond} wanted.key and r.seq + 0 <= $4
order by r.id {direction}

-- name: revision_seqs
-- The key of each (resource, revision) pair that exists. A collection's revisions have none.
select wanted.resource, wanted.id, found.seq
from unnest($1::text[], $2::text[]) as wanted (resource, id),
lateral (
    select seq from revisions
    where space = $space and resource = wanted.resource and id = wanted.id and recipients is null
    union all
    select null from memory_revisions
    where space = $space and id = wanted.id and id <> '' and collection = wanted.resource
    limit 1
) found

-- name: collection_revisions
select id, author, created_at, note, size from memory_revisions
where space = $space and id = any($1::text[]) and id <> ''

-- name: histories
-- For each resource in $1, $3 revisions below the place $2, wherever its type keeps them.
select wanted.id as resource, page.* from unnest($1::text[]) as wanted (id),
lateral (
    select type, revision_seq from resources where space = $space and id = wanted.id limit 1
) r,
lateral (
    (
        select seq as place, id, author, created_at, title, size, digest from revisions
        where space = $space and resource = wanted.id and recipients is null and seq < $2
        order by seq desc limit $3
    ) union all (
        select seq, id, author, created_at, title, size, digest from revisions
        where r.type = 'message' and space = $space and seq = r.revision_seq and seq < $2
    ) union all (
        select revision, id, author, created_at, note, size, null from memory_revisions
        where space = $space and collection = wanted.id and revision < $2
        order by revision desc limit $3
    )
) page
order by page.place desc

-- name: named_children
select child.* from unnest($1::text[]) as wanted (parent),
lateral (
    select * from resources
    where space = $space and parent = wanted.parent and name = $2 and type <> 'message' limit 1
) child
