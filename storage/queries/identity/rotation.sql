-- name: dependants
-- How many of each kind would end with credential $2 of subject $1, at the time $3.
with recursive family (id, purpose) as (
    select id, purpose from credentials where space = $space and id = $2
    union all
    select below.* from family, lateral (
        select id, purpose from credentials
        where space = $space and parent = family.id and revoked_at is null and expires_at > $3
        offset 0
    ) below
)
select case purpose when 'invitation' then 'invitations' when 'share' then 'links' else 'tokens' end
       as kind, count(*)
from family where id <> $2 group by 1
union all
select 'webhooks', count(*) from webhooks
where space = $space and subject = $1 and state <> 'stopped'
  and credential in (select id from family)
union all
select 'jobs', count(*) from jobs
where space = $space and subject = $1 and finished_at is null
  and credential in (select id from family)

-- name: hold_work
-- Locks the work items of what credential $2 of subject $1 took on before $3 (null: at any time).
select id from work_queue
where space = $space and id = any(array(
    select id from webhooks
    where space = $space and subject = $1 and state <> 'stopped' and credential = $2
      and coalesce(renewed_at, created_at) < coalesce($3::timestamptz, 'infinity')
    union all
    select id from jobs
    where space = $space and subject = $1 and finished_at is null and credential = $2
      and created_at < coalesce($3::timestamptz, 'infinity')
))
for update

-- name: move_work
-- Setting `nudged` makes a run that read the old credential try again, not store its refusal.
with moved as (
    update webhooks set credential = $2 where space = $space and id = any($1::text[]) returning id
),
nudged as (
    update work_queue set nudged = $3
    where space = $space and id = any(array(select id from moved)) and state = 'leased'
)
update jobs set credential = $2 where space = $space and id = any($1::text[])
