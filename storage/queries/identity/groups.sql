-- name: put
insert into groups (space, id, name, maker, members, modified_at)
values ($space, $1, $2, $3, $4, $5)
on conflict (space, id) do update set members = excluded.members, modified_at = excluded.modified_at

-- name: count_made
select count(*) from groups where space = $space and maker = $1 and members <> '{}'

-- name: page
-- Up to $3 groups whose names follow $1, with the member $2 where given.
select id from groups
where space = $space and name > $1 and members <> '{}' and ($2::text is null or $2 = any(members))
order by name limit $3

-- name: remove_members
update groups set members = array(select unnest(members) except select unnest($2::text[]))
where space = $space and id = $1
