-- name: add
insert into resources select * from unnest($1::resources[])

-- name: subtopics
-- For each topic of $1, those directly under it in state $2, by name after $3.
select page.* from unnest($1::text[]) as wanted (id),
lateral (
    select * from resources
    where space = $space and type = 'topic' and parent = wanted.id and state = $2 and name > $3
    order by name limit $4
) page
order by page.name

-- name: change
update resources
set parent = $2, name = $3, visibility = $4, state = $5, tags = $6, modified_at = $7,
    generation = generation + 1
where space = $space and id = $1

-- name: thread
select id, name, owner from resources where space = $space and thread = $1 order by seq limit $2

-- name: move_thread
update resources set parent = $2, modified_at = $3, generation = generation + 1
where space = $space and thread = $1
