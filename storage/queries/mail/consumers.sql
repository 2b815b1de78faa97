-- name: add
-- Cursors name a consumer by its id. From the clock, it is never that of one in a lost history.
insert into consumers (space, id, subject, name, filter) values ($space, @clock(), $1, $2, $3)
on conflict (space, subject, name) do nothing returning id

-- name: backfill
-- Gives consumer $1 the past items of the default consumer $2 that match its filter.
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
    select * from deliveries where space = $space and consumer = $2
    union all select * from @broadcasts_to($2, 0, null, null, asc, all) item
) d
where ($3::text[] is null or type = any($3))
  and ($4::text[] is null or actor = any($4))
  and ($5::text[] is null or kind = any($5))
  and ($6::text[] is null or resource = any($6)
       or (select parent from resources where space = $space and id = d.resource) in (table below))

-- name: page
select name, filter, disabled from consumers
where space = $space and subject = $1 and name > $2 and ($3::text[] is null or name = any($3))
order by name limit $4

-- name: disable
update consumers set disabled = true where space = $space and subject = $1 and name = $2
returning name, filter, disabled, id
