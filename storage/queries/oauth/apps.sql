-- name: recent_agents
-- The subjects of the $2 apps that end last, if that is after $1.
select subject from credentials
where space = $space and purpose = 'app' and expires_at > $1 order by expires_at desc limit $2

-- name: added_by
-- Those of the subjects $2 that subject $1 added for an app, and that are still plain agents.
select s.handle from unnest($2::text[]) as given (id),
lateral (select * from subjects where space = $space and id = given.id limit 1) s,
lateral (
    select from credentials
    where space = $space and subject = s.id
      and terms ->> 'approver' = $1 and (terms -> 'added_agent')::boolean
    limit 1
) added
where s.role = 'member' and not s.person and s.retired_at is null
order by s.handle

-- name: drop_lapsed_codes
-- The row that tells who added an agent stays.
delete from credentials
where space = $space and purpose = 'app' and expires_at <= $1 and terms -> 'generation' = '0'
  and not (terms -> 'added_agent')::boolean

-- name: open_codes
select count(*) from credentials
where space = $space and purpose = 'app' and expires_at > $2 and terms -> 'generation' = '0'
  and revoked_at is null and terms ->> 'approver' = $1

-- name: start
update credentials set token_hash = $2, expires_at = $3, terms = $4
where space = $space and id = $1

-- name: set_terms
update credentials set terms = $2 where space = $space and id = $1
