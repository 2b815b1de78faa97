-- name: progress
select coalesce(max(seq), 0), coalesce(max(number), 0) from search_progress where space = $space

-- name: items_between
select @items_after($space, $1::bigint, $2::bigint)

-- name: try_lock
-- False if another transaction is indexing the space. What a crash takes is indexed again, so this
-- commit need not wait for the disk.
select pg_try_advisory_xact_lock(hashtext('restante search'), $space),
       set_config('synchronous_commit', 'off', true)

-- name: start
insert into search_progress values ($space, 0, '', 0)
on conflict (space, lane) do update set seq = search_progress.seq
returning seq, part, number

-- name: advance
update search_progress set seq = $1, part = $2, number = $3 where space = $space

-- name: spaces_behind
select s.id, next.created_at as since
from spaces s left join search_progress p on p.space = s.id,
lateral (
    select created_at from feed where space = s.id and seq > coalesce(p.seq, 0) order by seq limit 1
) next
where s.seq > coalesce(p.seq, 0)
order by since

-- name: written
select sum(seq)::bigint from spaces

-- name: merge_entries
select gin_clean_pending_list('search_words')

-- name: changes
-- The documents that the feed touches after ($1, $2) and up to $3; a row of nulls for an item that
-- touches none. A change to a post touches its attachments.
select f.seq, touched.*
from (
    select * from feed where space = $space and seq > $1 and seq <= $3 order by seq limit $4
) f
left join lateral (
    (
        select f.resource as part, f.resource, '' as item, v.weight from resources r,
        lateral (
            select weight from revisions where space = $space and seq = r.revision_seq limit 1
        ) v
        where r.space = $space and f.type in ('message', 'post', 'file') and r.id = f.resource
          and (f.seq > $1 + 1 or f.resource > $2)
    ) union all (
        select id, id, '', 0 from resources
        where space = $space and f.type = 'post' and f.event <> 'created' and parent = f.resource
          and type = 'file'
          and (f.seq > $1 + 1 or id > $2)
    ) union all (
        select path, collection, path, weight from memory_versions
        where space = $space and f.type = 'memory' and collection = f.resource
          and revision = f.revision
          and path > case when f.seq = $1 + 1 then $2 else '' end
        order by path limit $4
    )
) found (part, resource, item, weight) on true,
lateral (select found.part, found.resource, found.item, coalesce(found.weight, 0) as weight) touched
order by f.seq, touched.part collate "C"
limit $4

-- name: documents
-- A memory item's file is found as that item, and a post's file while the post still shows it.
select r.*, wanted.item, found.*
from unnest($1::text[], $2::text[]) with ordinality as wanted (resource, item, place),
lateral (select * from resources where space = $space and id = wanted.resource limit 1) r,
lateral (
    (
        select r.generation as version, v.id as shown, v.author, v.title, v.kind, v.body, v.metadata,
               v.attachments is not null as has_attachment,
               r.created_at as first_at, r.modified_at as last_at
        from revisions v
        where wanted.item = '' and v.space = $space and v.seq = r.revision_seq
          and (r.type <> 'file' or (
              select case holder.type
                  when 'collection' then false
                  when 'post' then r.id = any((
                      select attachments from revisions
                      where space = $space and seq = holder.revision_seq
                  )::text[])
                  else true end
              from resources holder where space = $space and holder.id = r.parent
          ))
        limit 1
    ) union all (
        select v.revision, made.id, made.author, null, null, v.body, v.metadata,
               v.file is not null, born.created_at, made.created_at
        from (
            select * from memory_versions
            where space = $space and wanted.item <> '' and collection = r.id and path = wanted.item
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
-- $1 is the size of the smallest blocks.
with new as not materialized (
    select * from unnest(
        $2::bigint[], $3::text[], $4::text[], $5::bigint[], $6::integer[], $7::timestamptz[],
        $8::timestamptz[], $9::text[], $10::text[], $11::text[], $12::text[], $13::text[]
    ) as new (
        number, resource, item, version, weight, created_at, modified_at, name, labels, marked,
        words, tiers
    )
), blocks as (
    insert into search_blocks as old
    select $space, number - number % $1, min(created), max(created), min(modified), max(modified)
    from unnest($2, $7, $8) as times (number, created, modified)
    group by 2
    on conflict (space, start, lane) do update
    set first_created = least(old.first_created, excluded.first_created),
        last_created = greatest(old.last_created, excluded.last_created),
        first_modified = least(old.first_modified, excluded.first_modified),
        last_modified = greatest(old.last_modified, excluded.last_modified)
)
insert into search_entries
select $space, number, resource, item, version, weight, created_at, modified_at, name, labels, marked,
       words, tiers::integer[]
from new
on conflict (space, resource, item, passage) where resource <> '' do update
set (number, version, weight, modified_at, name, labels, marked, words, tiers) = (
    excluded.number, excluded.version, excluded.weight, excluded.modified_at, excluded.name,
    excluded.labels, excluded.marked, excluded.words, excluded.tiers
)

-- name: before_put
savepoint put

-- name: undo_put
rollback to put; release put

-- name: remove
delete from search_entries where space = $space and ctid = any(array(
    select (
        select ctid from search_entries
        where space = $space and resource = gone.resource and item = gone.item and resource <> ''
    )
    from unnest($1::text[], $2::text[]) as gone (resource, item)
))

-- name: blocks_in_time
select start from search_blocks
where space = $space
  and ($1::timestamptz is null or last_created >= $1)
  and ($2::timestamptz is null or first_created < $2)
  and ($3::timestamptz is null or last_modified >= $3)
  and ($4::timestamptz is null or first_modified < $4)
order by start

-- name: matches
-- The newest $6 out of any $5 matches, scored for the lexemes $2. A score depends on its document
-- alone, so it tells nothing of the others. A huge text's rarest words add nothing to it.
select number, resource, item, version, weight, created_at, name, (
    select coalesce(sum(
        (strpos(marked, ' ^' || lexeme) > 0)::integer * 100
        + (strpos(marked, ' #' || lexeme) > 0)::integer * 20
        + ('{0, 15, 14, 13, 10}'::integer[])[1 + width_bucket(strpos(words, ' ' || lexeme), tiers)]
    ), 0) / ln(weight + 8.0::float8) / 100
    from unnest($2::text[]) as lexeme
) as score
from (
    select number, resource, item, version, weight, created_at, name, 1 || tiers as tiers,
           ' ' || left(marked, 32000) || ' ' as marked, ' ' || left(words, 32000) || ' ' as words
    from (
        select * from search_entries
        where space = $space and search_vector(labels, marked, words) @@ (select $1::text::tsquery)
          and number between $3 and $4
          and ($7::timestamptz is null or created_at >= $7)
          and ($8::timestamptz is null or created_at < $8)
          and ($9::timestamptz is null or modified_at >= $9)
          and ($10::timestamptz is null or modified_at < $10)
          and ($11::text[] is null or (
              select bool_or(l in (select unnest($11))) from string_to_table(labels, ' ') l))
          and ($12::text[] is null or (
              select bool_or(l in (select unnest($12))) from string_to_table(labels, ' ') l))
          and ($13::text[] is null or (
              select bool_or(l in (select unnest($13))) from string_to_table(labels, ' ') l))
          and ($14::text[] is null or (
              select bool_or(l in (select unnest($14))) from string_to_table(labels, ' ') l))
        limit $5
    ) some_matches
    order by number desc limit $6
) newest
order by number desc
