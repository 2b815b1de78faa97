-- name: delete
-- No name has a slash, so the one that it takes is free.
with noted as (insert into deletions values ($space, $1, $2, $3, $4, $5, $6))
update resources
set name = case type when 'file' then name else '~/' || id end, state = 'deleted',
    modified_at = $5, generation = generation + 1
where space = $space and id = $1

-- name: restore
with forgotten as (delete from deletions where space = $space and resource = $1)
update resources set name = $2, state = $3, modified_at = $4, generation = generation + 1
where space = $space and id = $1

-- name: of_resource
select * from deletions where space = $space and resource = $1

-- name: named
-- Those that had one of the names $2 in the parent $1, the last one first.
select d.* from deletions d,
lateral (select parent from resources where space = $space and id = d.resource limit 1) r
where d.space = $space and d.name = any($2::text[]) and r.parent = $1
order by d.deleted_at desc, d.resource desc

-- name: page
select * from deletions where space = $space and resource < $1 and remove_at > $2
order by resource desc limit $3

-- name: give_up
-- From now on no server restores it, whatever its clock says.
update deletions set remove_at = 'epoch' where space = $space and resource = $1

-- name: has_others
-- Whether anything in the topics $1 belongs to someone other than $2.
select true from unnest($1::text[]) as topic (id),
lateral (
    select from resources where space = $space and parent = topic.id and owner <> $2 limit 1
) other
limit 1

-- name: rename_file
with titled as (update revisions set title = $3, weight = $4 where space = $space and seq = $2)
update resources set modified_at = $5, generation = generation + 1 where space = $space and id = $1
