-- name: heads
-- The collections named $2 in the homes $1, each a subject's id or handle. Without one, $2 is an id.
select wanted.place, @unreserved(c.id, c.space), r.*, c.description, newest.*
from unnest($1::text[], $2::text[]) with ordinality as wanted (home, name, place),
lateral (
    select case when wanted.home = '' then wanted.name else (
        select id from resources
        where space = $space and type <> 'message' and name between wanted.name and wanted.name
          and parent = coalesce(
              (select id from subjects where space = $space and handle = wanted.home), wanted.home
          ) || '_memory'
        order by name limit 1
    ) end as id offset 0
) named,
lateral (select * from resources where space = $space and id = named.id limit 1) r,
lateral (select * from collections where space = $space and id = named.id limit 1) c,
lateral (
    select @revision_columns() from memory_revisions
    where space = $space and collection = c.id and revision = c.revision limit 1
) newest

-- name: items
-- The newest versions of the paths $3 in the collections $1, with the texts of up to $4 bytes.
-- Where a path is free or null: the live ones at and on either side of its folded form $2.
select v.revision, v.digest, v.size, v.file, v.metadata_digest, v.base, v.appends,
       case when v.size <= wanted.text_bytes then @version_text(v) end as text,
       case when v.digest is null then array(
           (
               select path from memory_paths
               where space = $space and collection = wanted.collection and live
                 and folded < wanted.folded
               order by folded desc limit 1
           ) union all (
               select path from memory_paths
               where space = $space and collection = wanted.collection and live
                 and folded >= wanted.folded
               order by folded limit 2
           )
       ) end as near
from unnest($1::text[], $2::text[], $3::text[], $4::bigint[]) with ordinality
    as wanted (collection, folded, path, text_bytes, place)
left join lateral (
    select * from memory_versions
    where space = $space and collection = wanted.collection and path = wanted.path
    order by revision desc limit 1
) v on true
order by wanted.place

-- name: store
-- The collections $1 move to the revisions $2, whose ids are $3, and to the generations $4.
-- What a version leaves out of body and metadata comes from the path's version at its source.
-- Citus crashes on `set column = array[index]`, and garbles the versions if they are the last part.
with collection as (
    update collections c set revision = head.number
    from unnest($1::text[], $2::bigint[]) as head (id, number)
    where c.space = $space and c.id = any($1) and c.id = head.id
), resource as (
    update resources r set revision = head.revision, modified_at = $5, generation = head.generation
    from unnest($1::text[], $3::text[], $4::bigint[]) as head (id, revision, generation)
    where r.space = $space and r.id = any($1) and r.id = head.id
), revision as (
    insert into memory_revisions select * from unnest($6::memory_revisions[])
), version as (
    insert into memory_versions
    select $space, collection, path, revision, digest, size, file, metadata_digest,
           weight + coalesce(octet_length(to_json(kept.text)::text), 0)
               + coalesce(octet_length(kept.json), 0),
           coalesce(body, kept.text), coalesce(metadata, kept.json), base, appends
    from unnest(
        $8::text[], $9::text[], $10::bigint[], $11::text[], $12::bigint[], $13::text[], $14::text[],
        $15::integer[], $16::text[], $17::text[], $18::bigint[], $19::integer[], $20::bigint[]
    ) as given (
        collection, path, revision, digest, size, file, metadata_digest, weight, body, metadata,
        base, appends, source
    )
    left join lateral (
        select case when given.body is null and given.file is null then @version_text(v) end as text,
               case when given.metadata is null then metadata end as json
        from memory_versions v
        where space = $space and given.source is not null
          and collection = given.collection and path = given.path and revision = given.source
        limit 1
    ) kept on true
)
insert into memory_paths select * from unnest($7::memory_paths[])
on conflict (space, collection, path) do update set live = excluded.live
