-- A purge is rare, so some of these read a whole space and cost no write an index.

-- name: attachments
select id from resources where parent = $1 and type = 'file'

-- name: sources
-- Files that a revision of the post $2 took its text from, and not those that only happen to match.
select distinct f.resource
from revisions p join revisions f on f.space = $1 and f.digest = p.digest
where p.resource = $2 and p.recipients is null and p.size > 0 and f.content is not null
  and exists (
      select from requests q
      where q.subject = p.author and 'READ ' || f.resource = any(q.needs)
        and position(convert_to($2::text, 'UTF8') in q.result) > 0
  )

-- name: versions_of
-- The versions in the collection $1, or only those of the paths $2.
select collection, path, revision, file from memory_versions
where collection = $1 and ($2::text[] is null or path = any($2)) and digest is not null

-- name: manifests
-- Files that were read to publish the collection $1 from revision $2 on, and are no item's bytes.
-- One that repeats an item unchanged makes no version of it, yet holds its text.
select distinct v.resource
from requests q, unnest(q.needs) as need
join resources r on r.id = split_part(need, ' ', 2) and r.type = 'file'
join revisions v on (v.space, v.seq) = (r.space, r.seq)
where q.operation like 'memory.publish%' and 'WRITE ' || $1::text = any(q.needs)
  and substring(convert_from(q.result, 'UTF8') from '"revision":(\d+)')::bigint >= $2::bigint
  and v.digest not in (
      select digest from memory_versions where collection = $1 and file is not null
  )

-- name: file_digests
-- Empty files have nothing in common.
select distinct v.digest from resources r join revisions v on (v.space, v.seq) = (r.space, r.seq)
where r.id = any($1::text[]) and v.size > 0

-- name: same_bytes
-- The files of the space $1 with one of the digests $2, and the posts that were made from them.
select distinct resource from revisions
where space = $1 and recipients is null and digest in (select unnest($2::text[]))

-- name: same_versions
select v.collection, v.path, v.revision, v.file
from resources r join memory_versions v on v.collection = r.id
where r.space = $1 and r.type = 'collection' and r.id <> ''
  and v.digest in (select unnest($2::text[]))

-- name: revision_counts
select resource, count(*) from revisions
where resource = any($1::text[]) and recipients is null group by resource

-- name: hold_index
-- Waits for an indexer that may have read the text already.
select pg_advisory_xact_lock(hashtext('restante search'), $1)

-- name: empty_revisions
-- Gives each one's digest and content. $3 is the tombstone's title, and $4 the digest of nothing.
with targets as (
    select seq, digest, content from revisions
    where space = $1 and seq = any(array(
        select seq from revisions where resource = any($2::text[]) and recipients is null
        union select revision_seq from resources where id = any($2::text[])
    ))
), emptied as (
    update revisions
    set body = case when body is not null then '' end, title = $3, kind = null, metadata = null,
        size = 0, digest = $4
    where space = $1 and seq = any(array(select seq from targets))
), unsigned as (
    delete from revision_signatures where space = $1 and seq = any(array(select seq from targets))
)
select digest, content from targets

-- name: empty_resources
with kinds as (
    update deliveries d set kind = null
    from resources r join consumers c on c.subject = any(r.readers)
    where r.id = any($1::text[]) and r.type = 'message' and (d.consumer, d.seq) = (c.id, r.seq)
)
update resources
set name = case type when 'post' then id || '.md' else name end, tags = null,
    generation = generation + 1, modified_at = $2
where id = any($1::text[])

-- name: discard_contents
-- Gives each blob's digest.
with gone as (delete from extents where content = any($1::text[]) returning key, digest),
discarded as (insert into discarded_blobs (key, due) select key, $2 from gone)
select digest from gone

-- name: hasten_discarded
-- Merged packs and failed attempts may hold the same bytes. Their own rows stay, since a writer may
-- still be at work on one.
insert into discarded_blobs (key, due)
select key, $2 from discarded_blobs where due > $2 and starts_with(key, $1::integer || '/')

-- name: empty_repository
-- Gives its contents. Archiving refuses a push that was checked against the packs that go.
with refs as (delete from git_refs where repository = $1),
changes as (delete from git_ref_changes where repository = $1),
packs as (delete from git_packs where repository = $1 returning pack, index),
large as (delete from git_lfs_objects where repository = $1 returning content),
details as (
    update git_repositories set description = null, ref_count = 0, size = 0, lfs_size = 0
    where id = $1
), archived as (update resources set state = 'archived' where id = $1)
select pack from packs union all select index from packs union all select content from large

-- name: empty_transfers
update transfers
set name = $3, size = 0, digest = $4, received = '{}', generation = generation + 1,
    state = case state when 'open' then 'cancelled' else state end
where space = $1
  and (output in (select unnest($2::text[])) or target in (select unnest($2::text[])))
returning id

-- name: empty_versions
-- Gives their digests. They stay as empty texts, so that a reader's delta still shows the deletion.
with targets as (
    select collection, path, revision, digest
    from unnest($1::text[], $2::text[], $3::bigint[]) as wanted (collection, path, revision)
    join memory_versions using (collection, path, revision)
), emptied as (
    update memory_versions v
    set digest = $4, size = 0, file = null, metadata_digest = null, weight = 2, body = '',
        metadata = null
    from targets d where (v.collection, v.path, v.revision) = (d.collection, d.path, d.revision)
), notes as (
    update memory_revisions set note = null
    where (collection, revision) in (select collection, revision from targets)
), touched as ( -- which voids a revision that was drafted from them
    update resources set generation = generation + 1 where id = any($1::text[])
)
select digest from targets

-- name: empty_collection
with notes as (update memory_revisions set note = null where collection = $1)
update collections set description = null where id = $1

-- name: unindex
delete from search_documents where resource = any($1::text[])

-- name: unindex_versions
-- The index may still be at a version that a clean one has replaced.
delete from search_documents
where (resource, item, version) in (select * from unnest($1::text[], $2::text[], $3::bigint[]))

-- name: results_naming
-- The keys of the stored results in the space $1 that hold one of the ids $2.
select q.subject, q.request_id from subjects s join requests q on q.subject = s.id
where s.space = $1
  and split_part(q.operation, '@', 1) not in ('message.send', 'inbox.ack')  -- only ids, and many
  -- A few ids are sought one by one, which is far quicker than taking each result apart.
  and case when cardinality($2::text[]) <= 32 then exists (
      select from unnest($2::text[]) id where position(convert_to(id, 'UTF8') in q.result) > 0
  ) else exists (
      select from string_to_table(convert_from(q.result, 'UTF8'), '"') piece
      where piece in (select unnest($2::text[]))
  ) end

-- name: rewrite_result
update requests set result = $3 where subject = $1 and request_id = $2
