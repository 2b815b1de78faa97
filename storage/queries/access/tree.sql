-- name: resources
select * from resources where space = $space and id = any($1::text[])

-- name: lineages
-- The given resources and everything above them.
with recursive lineage as (
    select * from resources where space = $space and id = any($1::text[])
    union
    select above.* from lineage,
    lateral (select * from resources where space = $space and id = lineage.parent limit 1) above
)
select * from lineage

-- name: walk
-- The id at the end of a path below $1. $2 has three spellings of each name, the preferred first.
-- A range in name order, since for an equality a small table's plan may take any index on parent.
with recursive walk (id, depth) as (
    select $1::text collate "C", 0
    union all
    select child.id, walk.depth + 1 from walk,
    lateral (
        select found.id
        from unnest(($2::text[])[walk.depth * 3 + 1 : walk.depth * 3 + 3])
            with ordinality as wanted (name, place),
        lateral (
            select id from resources
            where space = $space and parent = walk.id and type <> 'message'
              and name between wanted.name and wanted.name
            order by name limit 1
        ) found
        order by wanted.place limit 1
    ) child
)
select id from walk where depth * 3 = cardinality($2::text[])

-- name: revision
select * from revisions where space = $space and seq = $1

-- name: spaces_of
-- For what may be public, which no message is. `name <> '/'` always holds, and names the index.
select r.id as resource, s.*, (select created_at from feed where space = s.id and seq = s.seq)
from resources r, lateral (select * from spaces where id = r.space limit 1) s
where r.id = any($1::text[]) and r.type <> 'message' and r.name <> '/'

-- name: space_holding
-- Finds a message too, with a probe in each space.
select s.id from spaces s, lateral (select from resources where space = s.id and id = $1 limit 1) r

-- name: children_named
select wanted.parent, wanted.name, child.id
from unnest($1::text[], $2::text[]) as wanted (parent, name),
lateral (
    select id from resources
    where space = $space and parent = wanted.parent and name between wanted.name and wanted.name
      and type <> 'message'
    order by name limit 1
) child

-- name: topics_below
-- Topic $1 and every topic under it, each with its distance from $1.
with recursive below (id, depth) as (
    select $1::text collate "C", 0
    union all
    select child.id, below.depth + 1 from below,
    lateral (
        select id from resources
        where space = $space and parent = below.id and type = 'topic' offset 0
    ) child
)
select id, depth from below
