-- name: progress
select coalesce(max(seq), 0), coalesce(max(number), 0) from search_progress where space = $1

-- name: items_between
select feed_items_after($1, $2) - feed_items_after($1, $3)

-- name: lock_progress
-- No row if another transaction is indexing the space.
insert into search_progress select $1::integer, 0, '', 0
where pg_try_advisory_xact_lock(hashtext('restante search'), $1)
on conflict (space) do update set space = excluded.space
returning seq, part, number

-- name: advance
-- What a crash takes is indexed again, so this commit need not wait for the disk.
update search_progress set seq = $2, part = $3, number = $4 where space = $1
returning set_config('synchronous_commit', 'off', true)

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
-- The documents that the feed touches after ($2, $3) and up to $4; a row of nulls for an item that
-- touches none. A change to a post touches its attachments.
select f.seq, touched.*
from (
    select * from feed where space = $1 and seq > $2 and seq <= $4 order by seq limit $5
) f
left join lateral (
    (
        select f.resource as part, f.resource, '' as item, v.weight from resources r,
        lateral (select weight from revisions where space = $1 and seq = r.revision_seq limit 1) v
        where f.type in ('message', 'post', 'file') and r.id = f.resource
          and (f.seq > $2 + 1 or f.resource > $3)
    ) union all (
        select id, id, '', 0 from resources
        where f.type = 'post' and f.event <> 'created' and parent = f.resource and type = 'file'
          and (f.seq > $2 + 1 or id > $3)
    ) union all (
        select path, collection, path, weight from memory_versions
        where f.type = 'memory' and collection = f.resource
          and revision = case when f.type = 'memory' then f.detail::bigint end
          and path > case when f.seq = $2 + 1 then $3 else '' end
        order by path limit $5
    )
) found (part, resource, item, weight) on true,
lateral (select found.part, found.resource, found.item, coalesce(found.weight, 0) as weight) touched
order by f.seq, touched.part collate "C"
limit $5

-- name: documents
-- A memory item's file is found as that item, and a post's file while the post still shows it.
select r.*, wanted.item, found.*
from unnest($2::text[], $3::text[]) with ordinality as wanted (resource, item, place),
lateral (select * from resources where id = wanted.resource and space + 0 = $1 limit 1) r,
lateral (
    (
        select r.generation as version, v.id as shown, v.author, v.title, v.kind, v.body, v.metadata,
               v.attachments is not null as has_attachment,
               r.created_at as first_at, r.modified_at as last_at
        from revisions v
        where wanted.item = '' and v.space = $1 and v.seq = r.revision_seq
          and (r.type <> 'file' or (
              select case holder.type
                  when 'collection' then false
                  when 'post' then r.id = any((
                      select attachments from revisions
                      where space = $1 and seq = holder.revision_seq
                  )::text[])
                  else true end
              from resources holder where holder.id = r.parent
          ))
        limit 1
    ) union all (
        select v.revision, made.id, made.author, null, null, v.body, v.metadata,
               v.file is not null, born.created_at, made.created_at
        from (
            select * from memory_versions
            where wanted.item <> '' and collection = r.id and path = wanted.item
            order by revision desc limit 1
        ) v,
        lateral (
            select * from memory_revisions where collection = r.id and revision = v.revision limit 1
        ) made,
        lateral (
            select created_at from memory_revisions
            where collection = r.id and revision = (
                select revision from memory_versions where collection = r.id and path = wanted.item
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
-- $2 is the size of the smallest blocks.
with new as not materialized (
    select * from unnest(
        $3::bigint[], $4::text[], $5::text[], $6::bigint[], $7::integer[], $8::timestamptz[],
        $9::timestamptz[], $10::text[], $11::text[], $12::text[], $13::text[], $14::text[]
    ) as new (
        number, resource, item, version, weight, created_at, modified_at, name, labels, marked,
        words, tiers
    )
), blocks as (
    insert into search_blocks as old
    select $1, number - number % $2, min(created), max(created), min(modified), max(modified)
    from unnest($3, $8, $9) as times (number, created, modified)
    group by 2
    on conflict (space, start) do update
    set first_created = least(old.first_created, excluded.first_created),
        last_created = greatest(old.last_created, excluded.last_created),
        first_modified = least(old.first_modified, excluded.first_modified),
        last_modified = greatest(old.last_modified, excluded.last_modified)
)
insert into search_documents
select $1, number, resource, item, version, weight, created_at, modified_at, name, labels, marked,
       words, tiers::integer[]
from new
on conflict (resource, item) do update
set (number, version, weight, modified_at, name, labels, marked, words, tiers) = (
    excluded.number, excluded.version, excluded.weight, excluded.modified_at, excluded.name,
    excluded.labels, excluded.marked, excluded.words, excluded.tiers
)

-- name: before_put
savepoint put

-- name: undo_put
rollback to put; release put

-- name: remove
delete from search_documents where ctid = any(array(
    select (select ctid from search_documents where resource = gone.resource and item = gone.item)
    from unnest($1::text[], $2::text[]) as gone (resource, item)
))

-- name: blocks_in_time
select start from search_blocks
where space = $1
  and ($2::timestamptz is null or last_created >= $2)
  and ($3::timestamptz is null or first_created < $3)
  and ($4::timestamptz is null or last_modified >= $4)
  and ($5::timestamptz is null or first_modified < $5)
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
        select * from search_documents
        where search_vector(labels, marked, words) @@ (select $1::text::tsquery)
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
