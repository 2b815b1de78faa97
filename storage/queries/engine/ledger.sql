-- name: add
-- No row if the entry is there already.
insert into ledger values ($space, $1, $2) on conflict do nothing returning id

-- name: ids
select id from ledger

-- name: entries
select id, entry from ledger where id = any($1::text[])

-- name: place
select value #>> '{}' from server_state where name = 'ledger_place'

-- name: set_place
insert into server_state values ('ledger_place', to_jsonb($1::text))
on conflict (name) do update set value = excluded.value

-- name: space_with_root
select id from spaces where root = $1

-- name: live
-- Who can get in, and with what.
select '/' || space.name || '/@' || s.handle as subject, s.role,
       array_agg(c.id order by c.id) as credentials,
       (select count(*) from grants where space = s.space and grantee = s.id) as grants
from subjects s join spaces space on space.id = s.space
cross join lateral (select * from credentials where space = s.space and subject = s.id offset 0) c
where s.retired_at is null and c.revoked_at is null and (c.expires_at > $1) is not false
group by space.name, s.space, s.id order by space.name, s.handle

-- name: revoke
update credentials set revoked_at = $1
where space = $space and id = any($2::text[]) and revoked_at is null
returning id, subject

-- name: take_grant
-- Also changes its holders' scopes, as `inbox.leave_scope` does. With $3 they may still read.
with held as (
    select from grants
    where space = $space and grantee = $1 and resource = $2 and (not $3 or access = 'write')
), scopes as (
    update subjects set reopenings = reopenings + 1
    where space = $space and $1 in (id, '*') and exists (table held)
), lowered as (
    update grants set access = 'read' where space = $space and grantee = $1 and resource = $2 and $3
)
delete from grants where space = $space and grantee = $1 and resource = $2 and not $3

-- name: set_visibility
update resources set visibility = $2, generation = generation + 1 where space = $space and id = $1
