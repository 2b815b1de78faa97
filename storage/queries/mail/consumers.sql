-- name: named
select id from consumers where space = $space and subject = $1 and name = $2

-- name: open_draft
-- Cursors name a consumer by its id. From the clock, it is never that of one in a lost history.
insert into consumers as draft (space, id, subject, name, filter, disabled)
values ($space, @clock(), $1, $2, $3, true)
on conflict (space, subject, name) do update set filter = draft.filter
returning id, filter -> 'copied'

-- name: advance_draft
update consumers set filter = $2 where space = $space and id = $1

-- name: adopt_draft
update consumers set name = $2, filter = $3, disabled = false where space = $space and id = $1

-- name: nth_item
-- The number of the item of the consumer $1 that is $3 further on than the first after $2.
select seq from (
    (select seq from deliveries
     where space = $space and consumer = $1 and seq > $2 order by seq limit $3::integer + 1)
    union all select seq from @broadcasts_to($1, $2, null, null, asc, $3::integer + 1) item
) items
order by seq offset $3 limit 1

-- name: backfill
-- Gives the consumer $1 of $7 the items in ($8, $9] of the default consumer $2 that match its filter.
insert into deliveries
with recursive below (id) as (
    select unnest($6::text[]) collate "C"
    union
    select r.id from below, lateral (
        select id from resources
        where space = $space and parent = below.id and type in ('topic', 'user', 'folder') offset 0
    ) r
)
select $space, $1, seq, 0,
       -- Not the default consumer's `counts`, which parking takes away.
       case type
           when 'message' then counts or (
               select expires_at is not null and wake_at is null from message_terms
               where space = $space and message = d.resource
           ) is not true
           when 'post' then actor <> $7
           when 'memory' then actor <> $7 and $3::text[] is not null
           when 'receipt' then (
               select event = 'parked' from feed where space = $space and seq = d.seq
           )
           else counts
       end,
       weight, type, resource, actor, created_at, kind, thread
from (
    select * from deliveries where space = $space and consumer = $2 and seq > $8 and seq <= $9
    union all select * from @broadcasts_to($2, $8, $9, null, asc, all) item
) d
where ($3::text[] is null or type = any($3))
  and ($4::text[] is null or actor = any($4))
  and ($5::text[] is null or kind = any($5))
  and ($6::text[] is null or resource = any($6)
       or (select parent from resources where space = $space and id = d.resource) in (table below))

-- name: page
select name, filter, disabled from consumers
where space = $space and subject = $1 and name > $2 and ($3::text[] is null or name = any($3))
  and name < '~'
order by name limit $4

-- name: disable
update consumers set disabled = true where space = $space and subject = $1 and name = $2
returning name, filter, disabled, id
