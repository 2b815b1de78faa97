-- name: give
-- Gives the access that it replaces, since a subquery sees the rows from before the statement.
insert into grants (space, grantee, resource, access) values ($1, $2, $3, $4)
on conflict (space, grantee, resource) do update set access = excluded.access
returning (select access from grants where space = $1 and grantee = $2 and resource = $3)

-- name: take
delete from grants where space = $1 and grantee = $2 and resource = $3 returning access

-- name: page
select grantee, access from grants where resource = $1 and grantee > $2 order by grantee limit $3

-- name: on_resources
select grantee, resource, access from grants where resource = any($1::text[]) order by access

-- name: everyone
select id from subjects where space = $1

-- name: followers
select distinct subject from follows where topic = any($1::text[])
