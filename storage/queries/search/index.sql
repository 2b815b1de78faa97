-- `resource <> ''` and `number > 0` always hold. A statement says one to use the index that has it.

-- name: progress
-- For the lanes $1: how many feed items up to $2 each lacks (at most $3), the numbers that lack a
-- vector of the model $4, and the files that are still unread. Then the topics' version, and the
-- topics unless that is $6.
select array(
    select (
        select count(*) from (
            select from feed
            where space = $space and @in_search_lane(asked.lane) and seq <= $2 and seq > coalesce((
                select seq from search_progress where space = $space and lane = asked.lane
            ), 0)
            order by seq limit $3
        ) missing
    )
    from unnest($1::text[]) with ordinality as asked (lane, place) order by place
), (
    select coalesce(range_agg(@unembedded(p, e, $4)), int8multirange())
    from search_progress p left join search_embedded e on e.space = $space and e.lane = p.lane
    where p.space = $space and (p.lane = any($1) or p.lane = 'files')
), array(
    select weight from search_entries
    where space = $space and omission = 'unread' and number < $5 order by number limit 100
), version, case when version is distinct from $6 then array(
    select topic from search_topics where space = $space
) end
from (
    select coalesce(sum(topics_version), 0)::bigint as version from search_progress where space = $space
) topics

-- name: topics_version
select coalesce(sum(topics_version), 0)::bigint from search_progress where space = $space

-- name: add_topics
-- If any of $2 is new, the lane $1 gets the version $3.
with added as (
    insert into search_topics (space, topic) select $space, unnest($2::text[])
    on conflict do nothing returning topic
)
update search_progress set topics_version = $3
where space = $space and lane = $1 and exists (select from added)

-- name: try_lane
-- Locks the lane $1, whose numbers begin at $2. No row if another transaction has it.
with held as (
    select seq, part, number from search_progress where space = $space and lane = $1
    for update skip locked
), begun as (
    insert into search_progress (space, lane, seq, part, number)
    select $space, $1, 0, '', $2::bigint
    where not exists (select from search_progress where space = $space and lane = $1)
    on conflict do nothing
    returning seq, part, number
)
select * from held union all select * from begun

-- name: take_lane
-- The same, but it waits.
insert into search_progress (space, lane, seq, part, number) values ($space, $1, 0, '', $2)
on conflict (space, lane) do update set seq = search_progress.seq
returning seq, part, number

-- name: advance
update search_progress set seq = $2, part = $3, number = $4 where space = $space and lane = $1

-- name: skip_flush
-- What a crash takes is indexed again, so the commit need not wait for the disk.
set local synchronous_commit = off

-- name: spaces_behind
select s.id, next.created_at as since
from spaces s left join search_progress p on p.space = s.id and p.lane = $1,
lateral (
    select created_at from feed where space = s.id and seq > coalesce(p.seq, 0) order by seq limit 1
) next
where s.seq > coalesce(p.seq, 0)
order by since

-- name: written
select sum(seq)::bigint from spaces

-- name: merge_entries
-- On Citus, in the index of the space's shard, whose name ends as that of its table does.
select gin_clean_pending_list(replace(part::regclass::text, 'search_entries', 'search_words')::regclass)
from (select tableoid as part from search_entries where space = $space and number >= 1 limit 1) e

-- name: changes
-- The documents of the lane $1 that the feed touches after ($2, $3) and up to $4; a row of nulls
-- for an item that touches none. A message touches its attachments, and so does a change to a post.
-- A change to a task may change who reads its thread. Deleting or restoring a collection touches
-- all its items.
select f.seq, touched.*
from (
    select * from feed where space = $space and seq > $2 and seq <= $4 and @in_search_lane($1)
    order by seq limit $5
) f
left join lateral (
    (
        select id, id, '', case when id = v.resource then v.weight else 0 end
        from (
            select revision_seq from resources
            where f.type in ('message', 'post', 'file') and space = $space and id = f.resource
              and (type <> 'file' or ($1 = 'mail') = (
                  select holder.type = 'message' from resources holder
                  where holder.space = $space and holder.id = resources.parent
              ))
            union all
            select revision_seq from resources
            where f.type = 'task' and space = $space and thread = 't' || substr(f.resource, 2)
        ) r,
        lateral (
            select resource, weight, case when $1 = 'mail' then attachments end as attachments
            from revisions where space = $space and seq = r.revision_seq limit 1
        ) v,
        unnest(v.resource || v.attachments) as id
        where f.seq > $2 + 1 or id collate "C" > $3
    ) union all (
        select id, id, '', 0 from resources
        where f.type = 'post' and f.event <> 'created'
          and space = $space and parent = f.resource and type = 'file' and (f.seq > $2 + 1 or id > $3)
    ) union all (
        select path, collection, path, weight from memory_versions
        where f.type = 'memory' and space = $space and collection = f.resource
          and revision = f.revision and path > case when f.seq = $2 + 1 then $3 else '' end
        order by path limit $5
    ) union all (
        select p.path, p.collection, p.path, v.weight
        from memory_paths p, lateral @version_at(p.collection, p.path, 9223372036854775807) v
        where f.type = 'collection' and p.space = $space and p.collection = f.resource and p.live
          and p.path > case when f.seq = $2 + 1 then $3 else '' end
        order by p.path limit $5
    )
) found (part, resource, item, weight) on true,
lateral (select found.part, found.resource, found.item, coalesce(found.weight, 0) as weight) touched
order by f.seq, touched.part collate "C"
limit $5

-- name: documents
-- With their bodies if $3. A memory item's file is found as that item, and a post's file while the
-- post still shows it. Of a task's texts, which are messages to no one, only the newest is found.
select r.*, wanted.item, found.*
from unnest($1::text[], $2::text[]) with ordinality as wanted (resource, item, place),
lateral (select * from resources where space = $space and id = wanted.resource limit 1) r,
lateral (
    (
        select r.generation as version, v.id as shown, v.author, v.title, v.kind,
               case when $3 then v.body end as body, case when $3 then v.metadata end as metadata,
               v.attachments is not null as has_attachment,
               case when r.type = 'file' then r.id end as file, v.size,
               r.created_at as first_at, r.modified_at as last_at, is_task
        from revisions v, lateral (
            select r.team is not null and v.kind = 'task' and coalesce(v.recipients, '{}') = '{}',
                   'r' || substr(r.thread, 2)
        ) text (is_task, task_id)
        where wanted.item = '' and v.space = $space and v.seq = r.revision_seq
          and (is_task is not true or v.seq = (
              select text_seq from @task(task_id) t
          ))
          and (r.type <> 'file' or (
              select case holder.type
                  when 'collection' then false
                  when 'post' then r.id = any((
                      select attachments from revisions
                      where space = $space and seq = holder.revision_seq
                  )::text[])
                  else true end
              from resources holder where holder.space = $space and holder.id = r.parent
          ))
        limit 1
    ) union all (
        select v.revision, made.id, made.author, null, null,
               case when $3 then @version_text(v) end, case when $3 then v.metadata end,
               v.file is not null, v.file, v.size, born.created_at, made.created_at, false
        from (
            select * from memory_versions
            where wanted.item <> '' and space = $space and collection = r.id and path = wanted.item
            order by revision desc limit 1
        ) v,
        lateral (
            select * from memory_revisions
            where space = $space and collection = r.id and revision = v.revision limit 1
        ) made,
        lateral (
            select created_at from memory_revisions
            where space = $space and collection = r.id and revision = (
                select revision from memory_versions
                where space = $space and collection = r.id and path = wanted.item
                order by revision limit 1
            )
            limit 1
        ) born
        where v.digest is not null
    )
) found
where r.state in ('active', 'archived')
order by wanted.place

-- name: put
-- Entries of the lane $1, numbered on from $3. $2 is the size of a block.
with blocks as (
    insert into search_blocks as old
        (space, lane, start, first_created, last_created, first_modified, last_modified)
    select $space, $1, seq - seq % $2, min(created), max(created), min(modified), max(modified)
    from unnest($7::bigint[], $8::timestamptz[], $9::timestamptz[]) as t (seq, created, modified)
    group by 3
    on conflict (space, start, lane) do update
    set first_created = least(old.first_created, excluded.first_created),
        last_created = greatest(old.last_created, excluded.last_created),
        first_modified = least(old.first_modified, excluded.first_modified),
        last_modified = greatest(old.last_modified, excluded.last_modified)
)
insert into search_entries (
    space, number, resource, item, version, seq, created_at, modified_at, name, weight, labels,
    marked, words, tiers, impacts, passage, dated_at, start, context, text, omission
)
select $space, $3 + place, resource, item, version, seq, created_at, modified_at, name, weight,
       labels, marked, words, tiers::integer[], impacts::smallint[], passage, dated_at, start,
       context, text, omission
from unnest(
    $4::text[], $5::text[], $6::bigint[], $7, $8, $9, $10::text[], $11::integer[], $12::text[],
    $13::text[], $14::text[], $15::text[], $16::text[], $17::integer[], $18::timestamptz[],
    $19::integer[], $20::text[], $21::text[], $22::text[]
) with ordinality as new (
    resource, item, version, seq, created_at, modified_at, name, weight, labels, marked, words,
    tiers, impacts, passage, dated_at, start, context, text, omission, place
)

-- name: before_put
savepoint put

-- name: undo_put
rollback to put; release put

-- name: remove
-- The entries and vectors of the documents ($1, $2).
with gone as (
    delete from search_entries where space = $space and number > 0 and number = any(array(
        select found.number from unnest($1::text[], $2::text[]) as wanted (resource, item), lateral (
            select number from search_entries
            where space = $space and resource = wanted.resource and item = wanted.item
              and resource <> ''
            offset 0
        ) found
    ))
    returning number
)
delete from search_vectors
where space = $space and number > 0 and number = any(array(select number from gone))

-- name: remove_resources
with gone as (
    delete from search_entries
    where space = $space and resource = any($1::text[]) and resource <> '' returning number
)
delete from search_vectors
where space = $space and number > 0 and number = any(array(select number from gone))

-- name: at_versions
-- Those of the documents ($1, $2) that the index holds, at the versions $3 or, for null, at any.
select found.* from unnest($1::text[], $2::text[], $3::bigint[]) as wanted (resource, item, version),
lateral (
    select resource, item, version, seq, created_at, modified_at, number, labels from search_entries
    where space = $space and resource = wanted.resource and item = wanted.item and passage = 0
      and resource <> ''
    offset 0
) found
where wanted.version is null or found.version = wanted.version

-- name: spaces_with_unread
select distinct space from search_entries where space > 0 and omission = 'unread'

-- name: unread
-- The first $2 below the number $1. Mail's come last.
select number, resource, item, seq, weight from search_entries
where space = $space and omission = 'unread' and number < $1
order by number limit $2

-- name: standing
select number from search_entries where space = $space and number > 0 and number = any($1::bigint[])
