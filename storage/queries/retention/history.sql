-- name: revisions
-- For each revision ($1, $2): whether it can still be read, when the next replaced it, whether
-- its row is needed, and whether its item $3 is a broadcast.
-- The search index is built from the revisions that still have a version.
select wanted.revision >= c.swept_to, (
    select created_at from memory_revisions
    where space = $space and collection = wanted.collection and revision = wanted.revision + 1
), (
    select true from memory_versions
    where space = $space and collection = wanted.collection and revision = wanted.revision
    order by path limit 1
) is not null, (
    select true from broadcasts
    where space = $space and resource = wanted.collection and seq = wanted.seq
) is not null
from unnest($1::text[], $2::bigint[], $3::bigint[]) with ordinality
    as wanted (collection, revision, seq, place)
left join lateral (
    select swept_to from collections where space = $space and id = wanted.collection limit 1
) c on true
order by wanted.place

-- name: ending
-- The revisions of the collections $1 before $2 that can still be read.
select found.* from unnest($1::text[], $2::bigint[]) as kept (id, oldest), lateral (
    select collection, id from memory_revisions
    where space = $space and collection = kept.id
      and revision >= @oldest_revision(kept.id) and revision < kept.oldest
    offset 0
) found

-- name: shorten
-- The collections $1 keep their revisions from $2 on.
update collections c set swept_to = greatest(swept_to, kept.oldest)
from unnest($1::text[], $2::bigint[]) as kept (id, oldest)
where c.space = $space and c.id = any($1) and c.id = kept.id

-- name: remove_broadcasts
-- Those of the collections $1 up to the items $2.
delete from broadcasts gone using (
    select found.ctid as place from unnest($1::text[], $2::bigint[]) as told (resource, seq),
    lateral (
        select ctid from broadcasts
        where space = $space and resource = told.resource and seq <= told.seq offset 0
    ) found
) item
where gone.space = $space and gone.ctid = item.place
returning resource, seq, created_at

-- name: listeners
select consumer from listeners
where space = $space and resource = $1 and until is null and since <= $2

-- name: remove_revisions
-- Revision 0 has no feed item of this type, and goes with the first that does.
delete from memory_revisions gone using (
    select found.ctid as place
    from unnest($1::text[], $2::bigint[]) as wanted (collection, revision), lateral (
        select ctid from memory_revisions
        where space = $space and collection = wanted.collection and revision in (0, wanted.revision)
        offset 0
    ) found
) revision
where gone.space = $space and gone.ctid = revision.place

-- name: shortened
select id, swept_to from collections where space = $space and swept_to > 0

-- name: versions
-- Up to $5 versions after ($3, $4) and up to the revision $2, and whether that has no use for each.
select v.path, v.revision, coalesce(octet_length(v.body), 0), v.revision < kept.first or kept.deleted
from (
    select path, revision, body from memory_versions
    where space = $space and collection = $1 and (path, revision) > ($3, $4) and revision + 0 <= $2
    order by path, revision limit $5
) v,
lateral (
    select coalesce(base, revision) as first, digest is null as deleted from memory_versions
    where space = $space and collection = $1 and path = v.path and revision <= $2
    order by revision desc limit 1
) kept
order by v.path, v.revision

-- name: remove_versions
delete from memory_versions gone using (
    select found.ctid as place from unnest($2::text[], $3::bigint[]) as wanted (path, revision),
    lateral (
        select ctid from memory_versions
        where space = $space and collection = $1 and path = wanted.path
          and revision = wanted.revision
        limit 1
    ) found
) version
where gone.space = $space and gone.ctid = version.place
returning file

-- name: remove_paths
-- Those of $2 that have no version left.
delete from memory_paths where space = $space and collection = $1 and path = any(array(
    select path from unnest($2::text[]) as wanted (path) where (
        select true from memory_versions
        where space = $space and collection = $1 and path = wanted.path limit 1
    ) is null
))

-- name: unused
select id from unnest($1::text[]) as wanted (id)
where (select true from memory_versions where space = $space and file = wanted.id limit 1) is null
