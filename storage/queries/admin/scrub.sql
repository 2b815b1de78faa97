-- A scrub is rare, so some of these read a whole space. None is ever given the text that it seeks,
-- except as part of a row's key.

-- name: spaces
select id from spaces where id > 0 order by id

-- name: tables
select t.relname::text, array(
    select a.attname::text
    from pg_index i, unnest(i.indkey::smallint[]) with ordinality as part (number, place)
    join pg_attribute a on a.attrelid = t.oid and a.attnum = part.number
    where i.indrelid = t.oid and i.indisprimary and a.attname <> 'space' order by part.place
), array(
    select attname::text from pg_attribute
    where attrelid = t.oid and attnum > 0 and not attisdropped
      and atttypid = any('{text,text[],jsonb,bytea}'::regtype[])
    order by attnum
), exists (
    select from pg_index i join pg_attribute a on a.attrelid = t.oid and a.attnum = i.indkey[0]
    where i.indrelid = t.oid and i.indisunique and a.attname = 'space'
)
from pg_class t
where t.relnamespace = (select oid from pg_namespace where nspname = current_schema())
  and t.relkind = 'r' and exists (select from pg_index where indrelid = t.oid and indisunique)
  and not exists (select from pg_depend where objid = t.oid and deptype = 'e')
order by t.relname

-- name: first_rows
select * from {table} where {space} order by {key} limit {limit}

-- name: next_rows
select * from {table} where {space} and ({key}) > ({places}) order by {key} limit {limit}

-- name: row
select * from {table} where {space} and ({key}) = ({places})

-- name: update
update {table} set {changes} where {space} and ({key}) = ({places})

-- name: unsign
delete from revision_signatures where space = $space and seq = $1

-- name: touch
-- This voids a write that was prepared from what they held.
update resources set generation = generation + 1 where space = $space and id = any($1::text[])

-- name: resize_revisions
-- The revisions that have the version ($1, $2, $3), which has grown by $4 bytes.
update memory_revisions set size = size + $4
where space = $space and collection = $1 and revision >= $3 and revision < coalesce((
    select min(revision) from memory_versions
    where space = $space and collection = $1 and path = $2 and revision > $3
), revision + 1)

-- name: files
-- The contents after $1, each with the id and name of each file that has it.
select content, max(size) as size, min(digest) as digest,
       array_agg(array[resource, title]) as files
from revisions where space = $space and content > $1 and size > 0
group by content order by content limit $2

-- name: replace_content
update revisions set content = $2, size = $3, digest = $4
where space = $space and content = $1 and size > 0 returning resource

-- name: replace_in_transfers
update transfers
set size = $2, digest = $3, generation = generation + 1,
    state = case when state = 'open' then 'cancelled' else state end
where space = $space and (output = any($1::text[]) or target = any($1::text[]))

-- name: versions_with_files
select collection, path, revision from memory_versions
where space = $space and file = any($1::text[]) order by revision desc

-- name: unfinished_uploads
select id, received from transfers
where space = $space and direction = 'upload' and output is null and sweep_at is not null

-- name: end_upload
update transfers
set state = case when state = 'open' then 'cancelled' else state end, sweep_at = $2,
    generation = generation + 1
where space = $space and id = $1 and output is null

-- name: repositories
select id from git_repositories where space = $space

-- name: lfs_objects
select repository, oid, size, content from git_lfs_objects where space = $space
