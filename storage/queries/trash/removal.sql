-- name: spaces_due
select distinct space from deletions where remove_at <= $1

-- name: next_due
select resource from deletions where space = $space and remove_at <= $1
order by remove_at, resource limit 1

-- name: children
select child.* from unnest($1::text[]) as wanted (id),
lateral (
    select * from resources where space = $space and parent = wanted.id order by seq limit $2
) child
limit $2

-- name: empty_collection
-- Deletes about $2 rows of each table, and tells whether there were any.
with versions as (
    delete from memory_versions where space = $space and collection = $1 and (path, revision) <= (
        select * from (
            select path, revision from memory_versions where space = $space and collection = $1
            order by path, revision limit $2
        ) first order by path desc, revision desc limit 1
    ) returning 1
), paths as (
    delete from memory_paths where space = $space and collection = $1 and path = any(array(
        select path from memory_paths where space = $space and collection = $1 order by path limit $2
    )) returning 1
), numbered as (
    delete from memory_revisions
    where space = $space and collection = $1 and revision = any(array(
        select revision from memory_revisions where space = $space and collection = $1
        order by revision limit $2
    )) returning 1
), told as (
    delete from broadcasts where space = $space and resource = $1 and seq = any(array(
        select seq from broadcasts where space = $space and resource = $1 order by seq limit $2
    )) returning 1
)
select exists (table versions) or exists (table paths) or exists (table numbered)
    or exists (table told)

-- name: empty_repository
-- The same. It gives a row for each that it deleted, with any content that was in it.
with refs as (
    delete from git_refs where space = $space and repository = $1 and name = any(array(
        select name from git_refs where space = $space and repository = $1 order by name limit $2
    )) returning 1
), changes as (
    delete from git_ref_changes where space = $space and repository = $1 and seq = any(array(
        select seq from git_ref_changes where space = $space and repository = $1 order by seq limit $2
    )) returning 1
), large as (
    delete from git_lfs_objects where space = $space and repository = $1 and oid = any(array(
        select oid from git_lfs_objects where space = $space and repository = $1 order by oid limit $2
    )) returning content
), packs as (delete from git_packs where space = $space and repository = $1 returning pack, index)
select pack from packs union all select index from packs union all select content from large
union all select null from refs union all select null from changes

-- name: unindex
-- Up to $2 entries of the resources $1, with their vectors. It gives a row for each.
with gone as (
    delete from search_entries where space = $space and number > 0 and number = any(array(
        select number from search_entries
        where space = $space and resource = any($1::text[]) and resource <> '' limit $2
    ))
    returning number
), vectors as (
    delete from search_vectors
    where space = $space and number > 0 and number = any(array(select number from gone))
)
select number from gone

-- name: stop_pending
-- The pending items of the resources $1, which lie between the feed numbers $2 and $3.
delete from deliveries
where space = $space and consumer = any(array(select id from consumers where space = $space))
  and seq between $2 and $3 and counts and stage < 2 and resource = any($1::text[])
returning consumer, seq

-- name: drop_claims
delete from claims where space = $space and consumer = any($1::bigint[]) and seq = any($2::bigint[])

-- name: remove_posts
with signatures as (
    delete from revision_signatures where space = $space and seq = any(array(
        select seq from revisions
        where space = $space and recipients is null and resource = any($1::text[])
    ))
), marks as (delete from read_marks where space = $space and post = any($1::text[]))
delete from bookmarks where space = $space and post = any($1::text[])

-- name: remove
-- Grants stay, since losing one would end its holder's cursors. A collection's own row stays, so
-- that a folder that is synced with it learns of the deletion and does not make it anew.
with noted as (delete from deletions where space = $space and resource = any($1::text[])),
texts as (
    delete from revisions where space = $space and recipients is null and resource = any($1::text[])
),
sourced as (delete from sources where space = $space and resource = any($1::text[])),
followed as (delete from follows where space = $space and topic = any($1::text[])),
searched as (delete from search_topics where space = $space and topic = any($1::text[])),
heard as (delete from listeners where space = $space and resource = any($1::text[])),
described as (delete from collections where space = $space and id = any($1::text[])),
hosted as (delete from git_repositories where space = $space and id = any($1::text[]))
delete from resources where space = $space and id = any($1::text[]) and type <> 'collection'
