-- name: add
insert into git_repositories (id, space, description, default_branch) values ($1, $space, $2, $3)

-- name: repositories
select * from git_repositories where space = $space and id = any($1::text[])

-- name: page
select found.* from (
    select id from git_repositories where space = $space and id > $1 order by id limit $2
) listed, lateral (select * from resources where space = $space and id = listed.id limit 1) found
order by found.id

-- name: configure
with touched as (
    update resources set name = $2, state = $3, modified_at = $4, generation = generation + 1
    where space = $space and id = $1
)
update git_repositories set description = $5, default_branch = $6 where space = $space and id = $1

-- name: refs
-- Those after $2 whose names start with $3.
select name, oid, peeled from git_refs
where space = $space and repository = $1 and name > $2 and name >= $3 and name < $3 || chr(1114111)
order by name limit $4

-- name: named_refs
select wanted.name, found.oid from unnest($2::text[]) as wanted (name),
lateral (
    select oid from git_refs where space = $space and repository = $1 and name = wanted.name limit 1
) found

-- name: ref_below
-- A ref whose name continues one of $2 with a slash.
select wanted.name, found.name from unnest($2::text[]) as wanted (name),
lateral (
    select name from git_refs
    where space = $space and repository = $1 and name > wanted.name || '/'
      and name < wanted.name || '0'
    order by name limit 1
) found
limit 1

-- name: move_refs
-- $2 to $5 are names, old and new ids and peeled ones. $6 to $8 are the feed item's.
with change as (
    select * from unnest($2::text[], $3::text[], $4::text[], $5::text[])
    as c (name, old, new, peeled)
), deleted as (
    delete from git_refs
    where space = $space and repository = $1
      and name = any(array(select name from change where new is null))
), written as (
    insert into git_refs select $space, $1, * from unnest($2, $4, $5) as c (name, new, peeled)
    where new is not null
    on conflict (space, repository, name) do update set oid = excluded.oid, peeled = excluded.peeled
), logged as (
    insert into git_ref_changes select $space, $1, $6, name, old, new, $7, $8
    from unnest($2, $3, $4) as c (name, old, new)
), touched as (
    update resources set modified_at = $8, generation = generation + 1
    where space = $space and id = $1
)
update git_repositories
set ref_count = ref_count + (select count(new) - count(old) from change), default_branch = $9
where space = $space and id = $1

-- name: history
select seq, name, old, new, actor, created_at from git_ref_changes
where space = $space and repository = $1 and (seq, name) < ($2, $3)
order by seq desc, name desc limit $4

-- name: packs
select p.pack, i.index from git_packs held,
lateral (select e as pack from extents e where space = $space and content = held.pack limit 1) p,
lateral (select e as index from extents e where space = $space and content = held.index limit 1) i
where space = $space and repository = $1

-- name: add_pack
with added as (insert into git_packs values ($space, $1, $2, $3))
update git_repositories set size = size + $4 where space = $space and id = $1

-- name: count_packs
select count(*) from git_packs where space = $space and repository = $1 and pack = any($2::text[])

-- name: retire_packs
-- Their blobs stay until $3, for whoever has just read the list of packs.
with retired as (
    delete from git_packs
    where space = $space and repository = $1 and pack = any($2::text[]) returning pack, index
), freed as (
    delete from extents
    where space = $space
      and content = any(array(select pack from retired union all select index from retired))
    returning content, key, size
), discarded as (
    insert into discarded_blobs select $space, key, $3 from freed on conflict do nothing
)
update git_repositories set size = size - (select sum(size) from freed where content = any($2))
where space = $space and id = $1

-- name: lfs_objects
select oid, size, content from git_lfs_objects
where space = $space and repository = $1 and oid = any($2::text[])

-- name: add_lfs_object
with added as (insert into git_lfs_objects values ($space, $1, $2, $3, $4))
update git_repositories set lfs_size = lfs_size + $3 where space = $space and id = $1

-- name: packs_in_use
-- Those of the digests $1 that are some repository's pack or index.
select e.digest from git_packs p,
lateral (select * from extents where space = p.space and content in (p.pack, p.index) offset 0) e
where e.digest = any($1::text[])
