-- name: principal_by_token
select id, space, subject, public_key from credentials where token_hash = $1

-- name: principal_by_id
select id, space, subject, public_key from credentials where id = $1

-- name: caller
select c.subject, s.handle, s.role,
       case when c.parent is not null and bounded then ceiling_now(c) else c.ceiling end,
       c.expires_at,
       c.revoked_at is not null or s.retired_at is not null as revoked,
       coalesce(c.purpose = 'session' and (c.terms -> 'deputy')::boolean, false) as deputy,
       s.reopenings + case when bounded then s.moves else 0 end as openings,
       c.space
from credentials c join subjects s on s.id = c.subject,
lateral (select jsonb_typeof(c.ceiling -> 'resources') = 'array' as bounded) ceiling
where c.id = $1

-- name: members
select s.id, s.handle, s.role, s.retired_at is not null as retired,
       array(select c from consumers c where c.subject = s.id and not c.disabled order by c.name)
from subjects s
where s.id in (
    select id from subjects where id = any($2::text[])
    union all
    select id from subjects where space = $1 and handle = any($2::text[])
) and s.space = $1

-- name: handles_near
-- Every handle of a small space; in a large one, those that sort next to $2.
(select handle from subjects where space = $1 and handle >= $2 and retired_at is null
 order by handle limit 100)
union all
(select handle from subjects where space = $1 and handle < $2 and retired_at is null
 order by handle desc limit 100)

-- name: grants
select resource, access from grants where space = $1 and grantee in ($2, '*')

-- name: space_by_name
select id from spaces where name = $1

-- name: add_space
insert into spaces (name, root, registration) values ($1, $2, $3)
on conflict do nothing returning id

-- name: set_registration
update spaces set registration = $2 where id = $1

-- name: add_subject
with subject as (
    insert into subjects (id, space, handle, role, created_at) values ($1, $2, $3, $4, $5)
    on conflict do nothing returning id
)
insert into consumers (subject, name, filter) select id, 'default', '{}' from subject
returning subject

-- name: add_credential
insert into credentials values ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15)
on conflict do nothing returning id

-- name: credential
select * from credentials where id = $1

-- name: credential_by_hash
select * from credentials where token_hash = $1

-- name: revoke
-- What has expired needs no mark, and nothing below it is alive.
with recursive family (id) as (
    select id from credentials where id = $1
    union all
    select c.id from credentials c join family on c.parent = family.id
    where c.revoked_at is null and c.expires_at > $2
)
update credentials set revoked_at = $2
where id = any(array(select id from family)) and revoked_at is null
returning id

-- name: credential_by_recovery
select * from credentials where recovery_hash = $1

-- name: live_credentials
-- Those that last longest come first. $2 and $3 are the position.
select *, 1280 + octet_length(ceiling::text) as weight from credentials
where subject = $1 and revoked_at is null
  and (coalesce(expires_at, 'infinity'), id) < (coalesce($2::timestamptz, 'infinity'), $3)
  and coalesce(expires_at, 'infinity') > $4
  and ($5::text is null or $5 = coalesce(purpose, case when public_key is null then 'token' else 'key' end))
order by coalesce(expires_at, 'infinity') desc, id desc
limit $6

-- name: descends_from
with recursive ancestry (id, parent) as (
    select id, parent from credentials where id = $1
    union all
    select above.* from ancestry,
    lateral (select id, parent from credentials where id = ancestry.parent limit 1) above
)
select exists (select from ancestry where id = $2)

-- name: adopt
update credentials set parent = $2 where parent = $1 and revoked_at is null and expires_at > $3

-- name: end_temporary
update credentials set purpose = null where id = $1 and purpose = 'temporary'

-- name: lapsed_temporaries
select id, space, subject from credentials
where purpose = 'temporary' and expires_at <= $1 order by expires_at limit 20

-- name: retire
-- Its credentials need no mark: `caller` looks at the subject too.
update subjects set retired_at = $2 where id = $1 and retired_at is null

-- name: set_role
update subjects set role = $2 where id = $1

-- name: has_owner_with_key
select exists (
    select from subjects s, lateral (
        select from credentials
        where subject = s.id and revoked_at is null and coalesce(expires_at, 'infinity') = 'infinity'
        limit 1
    ) lasting
    where s.space = $1 and s.role = 'owner' and s.retired_at is null
)

-- name: member_page
select id, handle, role, created_at, retired_at from subjects
where space = $1 and handle > $2 order by handle limit $3

-- name: member
select id, handle, role, created_at, retired_at from subjects where id = $1

-- name: grants_held
select resource, access from grants
where space = $1 and grantee = $2 and resource > $3 order by resource limit $4

-- name: take_grant
delete from grants where space = $1 and grantee = $2 and resource = $3 returning access

-- name: adopt_older
update credentials set parent = $2 where parent = $1 and revoked_at is null and created_at < $3
