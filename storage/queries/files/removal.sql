-- name: remove_files
-- Gives their contents.
with names as (
    delete from attached_files where space = $space and attachment = any($1::text[])
), trashed as (delete from deletions where space = $space and resource = any($1::text[])),
files as (delete from resources where space = $space and id = any($1::text[]))
delete from revisions
where space = $space and recipients is null and resource = any($1::text[]) returning content

-- name: discard_unshared
-- Those of the contents $1 that no file has. Their blobs are deleted from $2 on.
with gone as (
    delete from extents where space = $space and content = any(array(
        select id from unnest($1::text[]) as wanted (id) where (
            select 1 from revisions where space = $space and content = wanted.id limit 1
        ) is null
    ))
    returning key
)
insert into discarded_blobs select distinct $space, key, $2::timestamptz from gone
on conflict do nothing
