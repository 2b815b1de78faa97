-- name: make_room
-- Drops what has expired and what has the name $3, and counts what stays.
with dropped as (
    delete from saved_queries
    where space = $space and subject = $1 and (reach = $2 and name = $3 or expires_at <= $4)
    returning id
)
select count(*) from saved_queries
where space = $space and subject = $1 and reach = $2 and id not in (table dropped)

-- name: add
insert into saved_queries values ($space, $1, $2, $3, $4, $5, $6, $7) returning *

-- name: find
-- With $5, an id is found from another reach too.
select * from saved_queries
where space = $space and subject = $1 and (reach = $2 and $3 in (id, name) or $5 and id = $3)
  and (expires_at is null or expires_at > $4)

-- name: page
select * from saved_queries
where space = $space and subject = $1 and reach = $2 and id > $3
  and (expires_at is null or expires_at > $4)
order by id limit $5

-- name: delete
delete from saved_queries where space = $space and subject = $1 and id = $2
