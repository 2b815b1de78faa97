-- name: create
with collection as (insert into collections values ($space, $1, $2, 0))
insert into memory_revisions values ($space, $1, 0, $3, $4, $5, null, 0, 0, 0, 0, 0)

-- name: heads
select c.description, newest.* from unnest($1::text[]) as wanted (id),
lateral (select * from collections where space = $space and id = wanted.id limit 1) c,
lateral (
    select @revision_columns() from memory_revisions
    where space = $space and collection = c.id and revision = c.revision limit 1
) newest

-- name: list
-- The collections in the folders $1 and those among $2, after the name $3 and the folder $4.
select * from (
    select child.* from unnest($1::text[]) as folder (id),
    lateral (
        select * from resources
        where space = $space and parent = folder.id and type <> 'message' and type = 'collection'
          and name >= $3 and (name, parent) > ($3, $4)
        order by name limit $5
    ) child
    union
    select named.* from unnest($2::text[]) as wanted (id),
    lateral (select * from resources where space = $space and id = wanted.id limit 1) named
    where type = 'collection' and (name, parent) > ($3, $4)
) found
order by name, parent limit $5

-- name: revisions
select found.* from unnest($1::text[], $2::bigint[]) as wanted (collection, revision),
lateral (
    select @revision_columns() from memory_revisions
    where space = $space and collection = wanted.collection and revision = wanted.revision
      and revision >= @oldest_revision(wanted.collection)
    limit 1
) found

-- name: oldest
select @oldest_revision($1)

-- name: oldest_after
-- The same, if the revision with the id $2 was in this history until retention removed it.
select @oldest_revision($1) from @spent($space, $1::text, $2::text) removed

-- name: revision_by_id
select @revision_columns() from memory_revisions r
where space = $space and id = $1 and id <> '' and revision >= @oldest_revision(r.collection)

-- name: history
-- For each collection, up to $3 revisions below $2, newest first.
select found.* from unnest($1::text[]) as wanted (collection),
lateral (
    select @revision_columns() from memory_revisions
    where space = $space and collection = wanted.collection and revision < $2
      and revision >= @oldest_revision(wanted.collection)
    order by revision desc limit $3
) found
order by found.revision desc

-- name: path_history
select distinct found.* from unnest($4::text[]) as spelt (path),
lateral (
    select revision from memory_versions
    where space = $space and collection = $1 and path = spelt.path and revision < $2
      and revision >= @oldest_revision($1)
    order by revision desc limit $3
) touched,
lateral (
    select @revision_columns() from memory_revisions
    where space = $space and collection = $1 and revision = touched.revision limit 1
) found
order by found.revision desc

-- name: pages
-- For each collection and revision, up to $5 versions with paths in ($3, $4); with $6, tombstones
-- too. The newest revision has an index that passes over deleted paths. Whether a revision is the
-- newest is decided here, in the snapshot that reads its paths. A folded path must have $7 in it.
select wanted.place, page.*
from unnest($1::text[], $2::bigint[]) with ordinality as wanted (collection, revision, place),
lateral (
    select revision = wanted.revision and not $6 as only_live from collections
    where space = $space and id = wanted.collection limit 1
) c,
lateral (
    (
        select v.* from memory_paths p, lateral @version_at(p.collection, p.path, wanted.revision) v
        where p.space = $space and c.only_live and p.collection = wanted.collection and p.live
          and p.path > $3 and p.path < $4 and strpos(p.folded, $7) > 0
        order by p.path limit $5
    ) union all (
        select v.* from memory_paths p, lateral @version_at(p.collection, p.path, wanted.revision) v
        where p.space = $space and not c.only_live and p.collection = wanted.collection
          and p.path > $3 and p.path < $4 and strpos(p.folded, $7) > 0
          and ($6 or v.digest is not null)
        order by p.path limit $5
    )
) page
order by wanted.place, page.path collate "C"

-- name: versions
-- The paths $3 at revision $2, with tombstones. Null stands for those that are live now.
select v.* from (
    select unnest($3::text[]) collate "C" as path
    union all
    select path from memory_paths where space = $space and $3 is null and collection = $1 and live
) wanted, lateral (
    select path, revision, digest, size, file, metadata_digest, weight, base, appends
    from memory_versions
    where space = $space and collection = $1 and path = wanted.path and revision <= $2
    order by revision desc limit 1
) v

-- name: spellings
-- Those of $2 that ever were an item or a folder, and the live one that each of $3 is folded from.
select path, false as live from unnest($2::text[]) as guess (path)
where (
    select 1 from memory_paths p
    where space = $space and collection = $1 and p.path = guess.path limit 1
) = 1 or (
    select 1 from memory_paths p
    where space = $space and collection = $1 and p.path > guess.path || '/'
      and p.path < guess.path || '0'
    order by p.path limit 1
) = 1
union all
select array_to_string(
    (string_to_array(found.path, '/'))[:cardinality(string_to_array(wanted.folded, chr(1)))], '/'
), true
from unnest($3::text[]) as wanted (folded),
lateral (
    select path from memory_paths
    where space = $space and collection = $1 and live and folded >= wanted.folded
      and folded < wanted.folded || chr(2)
    order by folded limit 1
) found

-- name: paths_within
-- Each of the names $2, with the paths at or below it that the revision $3 or $4 has.
select wanted.name, found.path from unnest($2::text[]) as wanted (name),
lateral (
    select wanted.name collate "C" as path
    union all (
        select path from memory_paths
        where space = $space and collection = $1 and path > wanted.name || '/'
          and path < wanted.name || '0' offset 0
    )
) found
where (select digest from @version_at($1, found.path, $3) v) is not null
   or (select digest from @version_at($1, found.path, $4) v) is not null

-- name: changes
-- Up to $6 paths that differ between the revisions $2 and $3, as they are at $3. They come in the
-- order of their last change, after revision $4 and path $5, so each page costs only its own part.
select v.path, v.revision, v.digest, v.size, v.file, v.metadata_digest, v.weight,
       old.revision as old_revision, old.digest as old_digest, old.size as old_size
from (
    select * from memory_versions
    where space = $space and collection = $1 and (revision, path) > ($4, $5) and revision <= $3
    order by revision, path offset 0
) v
cross join lateral @version_at($1, v.path, $3) newest
left join lateral @version_at($1, v.path, $2) old on true
where newest.revision = v.revision
  and (v.digest, v.file is null, v.metadata_digest)
      is distinct from (old.digest, old.file is null, old.metadata_digest)
order by v.revision, v.path limit $6

-- name: contents
select found.body, found.metadata
from unnest($1::text[], $2::text[], $3::bigint[]) with ordinality
    as wanted (collection, path, revision, place),
lateral (
    select @version_text(v) as body, metadata from memory_versions v
    where space = $space and collection = wanted.collection and path = wanted.path
      and revision = wanted.revision
    limit 1
) found
order by wanted.place

-- name: continuations
-- The versions that are stored as an addition to one of the versions ($1, $2, $3).
select wanted.collection, wanted.path, next.revision
from unnest($1::text[], $2::text[], $3::bigint[]) as wanted (collection, path, revision),
lateral (
    select revision, base from memory_versions
    where space = $space and collection = wanted.collection and path = wanted.path
      and revision > wanted.revision
    order by revision limit 1
) next
where next.base is not null

-- name: make_whole
-- Gives a version its whole text, and makes it the base of those that continue it.
update memory_versions v
set body = case when v.revision = $3 then whole.text else v.body end,
    base = nullif($3, v.revision), appends = nullif(v.appends - whole.appends, 0)
from (
    select @version_text(joined) as text, base, appends from memory_versions joined
    where space = $space and collection = $1 and path = $2 and revision = $3 limit 1
) whole
where v.space = $space and v.collection = $1 and v.path = $2 and v.revision >= $3
  and v.base = whole.base

-- name: hold_files
select * from resources where space = $space and id = any($1::text[]) for share

-- name: adopt_files
update resources set owner = null where space = $space and id = any($1::text[])
