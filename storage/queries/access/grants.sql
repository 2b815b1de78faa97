-- name: give
insert into grants (space, grantee, resource, access) values ($space, $1, $2, $3)
on conflict (space, grantee, resource) do update set access = excluded.access

-- name: access
select access from grants where space = $space and grantee = $1 and resource = $2

-- name: take
delete from grants where space = $space and grantee = $1 and resource = $2 returning access

-- name: page
select grantee, access from grants
where space = $space and resource = $1 and grantee > $2 order by grantee limit $3

-- name: on_resources
select grantee, resource, access from grants
where space = $space and resource = any($1::text[]) order by access

-- name: everyone
select id from subjects where space = $space

-- name: followers
select distinct subject from follows where space = $space and topic = any($1::text[])
