-- name: abandon_drafts
-- Those that have not grown since $1. Under a new name, no consumer.create can go on with them.
update consumers set name = '~~' || id::text, filter = '{}'
where space = $space and name like '~%' and filter -> 'at' < $1

-- name: remove_draft
delete from consumers where space = $space and id = $1 and name like '~~%'

-- name: disabled
-- Those that still have rows, and abandoned drafts.
select id, subject from consumers c
where space = $space and disabled and (name < '~' or name like '~~%') and coalesce(
    nullif(name like '~~%', false),
    (select true from deliveries where space = $space and consumer = c.id order by seq limit 1),
    (select true from listeners where space = $space and consumer = c.id limit 1),
    (select true from checkpoints where space = $space and consumer = c.id limit 1),
    (select true from inbox_horizons where space = $space and consumer = c.id)
)

-- name: last_of_first
-- The last of the first $2 items of the consumer $1.
select max(seq) from (
    select seq from deliveries where space = $space and consumer = $1 order by seq limit $2
) first

-- name: keep_stages
-- Of the messages of the consumer $1 up to $2, where the default consumer of $3 is behind it.
insert into past_stages as old
select $space, $3, d.seq / 1024, bit_or(flag),
       bit_or(case when d.stage = 2 then flag else 0::bit(1024) end)
from deliveries d,
lateral (select set_bit(0::bit(1024), (d.seq % 1024)::integer, 1)) item (flag)
where d.space = $space and d.consumer = $1 and d.seq <= $2 and d.type = 'message' and d.stage > (
    select stage from deliveries
    where space = $space and seq = d.seq and consumer = (
        select id from consumers where space = $space and subject = $3 and name = 'default'
    )
)
group by 3
on conflict (space, subject, block) do update
set received = old.received | excluded.received, processed = old.processed | excluded.processed

-- name: empty_consumer
-- Its items up to $2, and all that is not by item.
with claimed as (delete from claims where space = $space and consumer = $1 and seq <= $2),
listening as (delete from listeners where space = $space and consumer = $1),
reached as (delete from checkpoints where space = $space and consumer = $1),
missed as (delete from inbox_horizons where space = $space and consumer = $1)
delete from deliveries where space = $space and consumer = $1 and seq <= $2 returning seq

-- name: remove_past_stages
-- Those whose messages have all gone.
delete from past_stages gone using (
    select p.ctid as place from past_stages p,
    lateral (
        select id from consumers
        where space = $space and subject = p.subject and name = 'default' limit 1
    ) c
    where p.space = $space and (
        select true from deliveries
        where space = $space and consumer = c.id and type = 'message'
          and seq between p.block * 1024 and p.block * 1024 + 1023
        limit 1
    ) is null
    limit $1
) unused
where gone.space = $space and gone.ctid = unused.place
returning block

-- name: expired
-- Up to $2 that ended before $1 and that nothing names. A temporary subject is first retired,
-- and an app's row may be the record of who added its agent.
select id from credentials c
where space = $space and expires_at < $1 and public_key is null
  and purpose is distinct from 'temporary' and (terms -> 'added_agent' = 'true') is not true
  and (select true from credentials where space = $space and parent = c.id limit 1) is null
  and id <> all(array(
      select credential from webhooks where space = $space and state <> 'stopped'
      union all select credential from jobs where space = $space and finished_at is null
  ))
order by expires_at limit $2

-- name: remove_credentials
delete from credentials where space = $space and id = any($1::text[])

-- name: remove_claims
-- Up to $2 that ended before $1, on items that are processed.
delete from claims gone using (
    select claim.ctid as place from consumers c,
    lateral (
        select ctid, seq from claims where space = $space and consumer = c.id and until < $1 offset 0
    ) claim
    where c.space = $space and (
        select stage from deliveries where space = $space and consumer = c.id and seq = claim.seq
    ) = 2
    limit $2
) ended
where gone.space = $space and gone.ctid = ended.place
returning seq

-- name: remove_ledger_entries
delete from ledger where space = $space and id = any(array(
    select id from ledger
    where space = $space and entry -> 'until' < to_jsonb(extract(epoch from $1::timestamptz))
    limit $2
))
returning id

-- name: remove_traffic
delete from traffic where space = $space and minute = any(array(
    select minute from traffic where space = $space and minute < $1 order by minute limit $2
))
returning minute
