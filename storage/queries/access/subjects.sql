-- name: principal_by_token
select id, space, subject, public_key from credentials where token_hash = $1

-- name: principal_by_id
select id, space, subject, public_key from credentials where id = $1

-- name: caller
-- A derived token's ceiling leaves out the resources that have since moved out of its makers'.
with recursive token as (
    select *, jsonb_typeof(ceiling -> 'resources') = 'array' as bounded from credentials
    where space = $space and id = $1
), named (id, place) as (
    select each.* from token,
    jsonb_array_elements_text(case when bounded then ceiling -> 'resources' end)
    with ordinality each
), makers (parent, bound) as (
    select parent, null::jsonb from token
    union all
    select above.parent, above.ceiling -> 'resources' from makers,
    lateral (select * from credentials where space = $space and id = makers.parent limit 1) above
), lineage (place, id) as (
    select place, id collate "C" from named
    union
    select place, next.id from token, lineage,
    lateral (select * from resources where space = $space and id = lineage.id limit 1) found,
    -- What was sent to a subject counts as in its home.
    lateral (
        select found.parent union all
        select token.subject where token.subject = any(found.readers)
    ) next (id)
)
select c.subject, s.handle, s.role,
       case when c.parent is null or bounded is not true then c.ceiling else (
           select jsonb_set(c.ceiling, '{resources}', coalesce(jsonb_agg(id order by place), '[]'))
           from named
           where not exists (
               select from makers where jsonb_typeof(bound) = 'array' and not bound ?| array(
                   select id from lineage where place = named.place and id is not null
               )
           )
       ) end,
       c.expires_at,
       c.revoked_at is not null or s.retired_at is not null as revoked,
       coalesce(c.purpose = 'session' and (c.terms -> 'deputy')::boolean, false) as deputy,
       s.reopenings + case when bounded then s.moves else 0 end as openings,
       s.person, s.paused_at is not null as paused, s.daily_writes,
       exists (select from quotas where space = $space) as metered,
       array(select id from groups where space = $space and c.subject = any(members)) as groups
from token c, lateral (select * from subjects where space = $space and id = c.subject limit 1) s

-- name: members
select s.id, s.handle, s.role, s.retired_at is not null as retired, s.paused_at is not null, array(
    select c from consumers c where space = $space and subject = s.id and not disabled order by name
)
from (
    select * from subjects where space = $space and id = any($1::text[])
    union all
    select * from subjects where space = $space and handle = any($1::text[])
) s

-- name: groups
-- Those with one of the ids or names $1, and the built-in one if $1 has its name, $2.
select g.id, g.name, g.maker, array(
    select s.id from unnest(g.members) as member (id),
    lateral (select * from subjects where space = $space and id = member.id limit 1) s
    where s.retired_at is null order by s.handle
), g.modified_at
from (
    select * from groups where space = $space and id = any($1::text[])
    union all
    select * from groups where space = $space and name = any($1::text[])
) g
union all
select $2::text, $2, null, array(
    select id from subjects where space = $space and retired_at is null order by handle
), null
where $2 = any($1)

-- name: handles_near
-- Every handle of a small space; in a large one, those that sort next to $1.
(select handle from subjects where space = $space and handle >= $1 and retired_at is null
 order by handle limit 100)
union all
(select handle from subjects where space = $space and handle < $1 and retired_at is null
 order by handle desc limit 100)

-- name: grants
select resource, access from grants where space = $space and grantee in ($1, '*')

-- name: space_by_name
select space as id from unique_names where kind = 'space' and name = $1

-- name: next_space
select nextval('space_ids')

-- name: add_space
insert into spaces (id, name, root, registration) values ($1, $2, $3, $4)

-- name: take_name
-- No row if any space has taken it.
insert into unique_names values ($1, $2, $3) on conflict do nothing returning true

-- name: set_registration
update spaces set registration = $1 where id = $space

-- name: add_subject
with subject as (
    insert into subjects (id, space, handle, role, created_at) values ($1, $space, $2, $3, $4)
), present as (
    insert into presence (space, subject) values ($space, $1)
)
insert into consumers (space, id, subject, name, filter)
values ($space, @clock(), $1, 'default', '{}')

-- name: add_credential
insert into credentials values ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15)

-- name: credential
select * from credentials where space = $space and id = $1

-- name: credential_by_hash
select * from credentials where token_hash = $1

-- name: revoke
-- An expired credential is skipped: all that derive from it have expired too.
with recursive family (id) as (
    select id from credentials where space = $space and id = $1
    union all
    select c.id from credentials c join family on c.parent = family.id
    where c.space = $space and c.revoked_at is null and c.expires_at > $2
)
update credentials set revoked_at = $2
where space = $space and id = any(array(select id from family)) and revoked_at is null
returning id, subject

-- name: last_expiry
-- Of the credentials $1. Null if one of them never expires.
select max(expires_at) from credentials where space = $space and id = any($1::text[])
having bool_and(expires_at is not null)

-- name: credential_by_recovery
select * from credentials where recovery_hash = $1

-- name: live_credentials
-- Those that last longest come first. $1 and $2 are the position.
select *, 1280 + octet_length(ceiling::text) as weight from credentials
where space = $space and subject = $5 and revoked_at is null
  and (coalesce(expires_at, 'infinity'), id) < (coalesce($1::timestamptz, 'infinity'), $2)
  and coalesce(expires_at, 'infinity') > $3
  and ($6::text is null or $6 = coalesce(
      purpose, case when public_key is null then 'token' else 'key' end
  ))
order by coalesce(expires_at, 'infinity') desc, id desc
limit $4

-- name: live_apps
-- The same for every subject's apps, which all expire.
select *, 1280 + octet_length(ceiling::text) as weight from credentials
where space = $space and purpose = 'app' and revoked_at is null and expires_at > $3
  and (expires_at, id) < (coalesce($1::timestamptz, 'infinity'), $2)
order by expires_at desc, id desc
limit $4

-- name: descends_from
with recursive ancestry (id, parent) as (
    select id, parent from credentials where space = $space and id = $1
    union all
    select above.* from ancestry,
    lateral (
        select id, parent from credentials where space = $space and id = ancestry.parent limit 1
    ) above
)
select exists (select from ancestry where id = $2)

-- name: adopt
update credentials set parent = $2
where space = $space and parent = $1 and revoked_at is null and expires_at > $3

-- name: end_temporary
update credentials set purpose = null
where space = $space and id = $1 and purpose || '' = 'temporary'  -- use the primary key

-- name: lapsed_temporaries
select id, space, subject from credentials
where purpose = 'temporary' and expires_at <= $1 order by expires_at limit 20

-- name: retire
-- Its credentials are not marked revoked, since `caller` checks the subject too.
update subjects set retired_at = $2 where space = $space and id = $1 and retired_at is null

-- name: approved_apps
-- The live apps that the subject $1 let be another agent.
select id from credentials
where space = $space and purpose = 'app' and expires_at > $2 and revoked_at is null
  and terms ->> 'approver' = $1 and subject <> $1

-- name: end_observing
-- Only an owner may observe, and the right does not come back with the role.
delete from grants where space = $space and grantee = $1 and resource in ('~mail', '~memory')

-- name: end_work
-- Stops the webhooks of the subject $1, of the credentials $2 or of the consumer $3. Their work
-- items and those of open jobs fall due, to record the end.
with hooks as (
    select id from webhooks
    where space = $space and subject = $1 and state <> 'stopped'
      and ($2::text[] is null or credential = any($2)) and ($3::bigint is null or consumer = $3)
), due as (
    update work_queue
    set nudged = 'epoch',
        due = case state when 'leased' then due else 'epoch' end,
        state = case state when 'leased' then state else 'waiting' end
    where space = $space and id = any(array(
        select id from hooks
        union all
        select id from jobs
        where space = $space and subject = $1 and finished_at is null
          and ($2::text[] is null or credential = any($2)) and $3::bigint is null
    ))
    returning id
)
-- Reading `due` locks the work items first, as every writer of both tables does.
update webhooks set state = 'stopped', stop_reason = 'unauthorized'
where space = $space and id = any(array(select id from due)) and state <> 'stopped'

-- name: set_role
update subjects set role = $2 where space = $space and id = $1

-- name: has_owner_with_key
select exists (
    select from subjects s, lateral (
        select from credentials
        where space = $space and subject = s.id and revoked_at is null
          and coalesce(expires_at, 'infinity') = 'infinity'
        limit 1
    ) lasting
    where s.space = $space and s.role = 'owner' and s.retired_at is null
)

-- name: member_page
-- Up to $2 subjects whose handles follow $1; with $3, only that one.
select s.*, p.writes_on, p.writes
from (
    (select * from subjects where space = $space and $3::text is null and handle > $1
     order by handle limit $2)
    union all
    select * from subjects where space = $space and id = $3
) s,
lateral (select * from presence where space = $space and subject = s.id limit 1) p
order by s.handle

-- name: owners
select id from subjects where space = $space and role = 'owner' and retired_at is null

-- name: pause
update subjects set paused_at = coalesce(paused_at, $2)
where space = $space and id = $1 and role <> 'owner'

-- name: resume
update subjects set paused_at = null where space = $space and id = $1

-- name: configure
-- Null leaves a value as it is, and a budget of 0 is none.
update subjects
set daily_writes = nullif(coalesce($2, daily_writes), 0), person = coalesce($3, person)
where space = $space and id = $1

-- name: grants_held
select resource, access from grants
where space = $space and grantee = $1 and resource > $2 order by resource limit $3

-- name: take_grant
delete from grants where space = $space and grantee = $1 and resource = $2 returning access

-- name: adopt_older
update credentials set parent = $2
where space = $space and parent = $1 and revoked_at is null and created_at < $3
