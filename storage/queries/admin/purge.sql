-- A purge is rare, so some of these scan a whole space: an index for them would slow every write.

-- name: attachments
select id from resources where space = $space and parent = any($1::text[]) and type = 'file'

-- name: thread
select id from resources where space = $space and thread = $1 order by seq

-- name: sources
-- The files that gave the post or collection $1 its text from the revision $2 on. A manifest that
-- repeats an item unchanged makes no version of it, yet holds its text.
select distinct source from sources where space = $space and resource = $1 and revision >= $2

-- name: versions_of
-- Those of the paths $2 in the collection $1.
select collection, path, revision, file from memory_versions
where space = $space and collection = $1 and path in (select unnest($2::text[]))
  and digest is not null

-- name: file_digests
-- Empty files are left out: their equal digests do not make them copies of each other.
select distinct v.digest from resources r,
lateral (select * from revisions where space = $space and seq = r.seq limit 1) v
where r.space = $space and r.id = any($1::text[]) and v.size > 0

-- name: same_bytes
-- The files with one of the digests $1, and the posts that were made from them.
select distinct resource from revisions
where space = $space and recipients is null and digest in (select unnest($1::text[]))

-- name: same_versions
select v.collection, v.path, v.revision, v.file
from resources r join memory_versions v on v.space = $space and v.collection = r.id
where r.space = $space and r.type = 'collection' and r.id <> ''
  and v.digest in (select unnest($1::text[]))

-- name: revision_counts
select resource, count(*) from revisions
where space = $space and resource = any($1::text[]) and recipients is null group by resource

-- name: empty_revisions
-- Gives each one's digest and content. $2 is the tombstone's title, and $3 the digest of nothing.
with targets as (
    select seq, digest, content from revisions
    where space = $space and seq = any(array(
        select seq from revisions
        where space = $space and resource = any($1::text[]) and recipients is null
        union select revision_seq from resources where space = $space and id = any($1::text[])
    ))
), emptied as (
    update revisions
    set body = case when body is not null then '' end, title = $2, kind = null, metadata = null,
        size = 0, digest = $3
    where space = $space and seq = any(array(select seq from targets))
), unsigned as (
    delete from revision_signatures
    where space = $space and seq = any(array(select seq from targets))
)
select digest, content from targets

-- name: empty_resources
with kinds as (
    update deliveries d set kind = null
    from resources r join consumers c on c.space = $space and c.subject = any(r.readers)
    where d.space = $space and r.space = $space and r.id = any($1::text[]) and r.type = 'message'
      and (d.consumer, d.seq) = (c.id, r.seq)
)
update resources
set name = case type when 'post' then id || '.md' else name end, tags = null,
    generation = generation + 1, modified_at = $2
where space = $space and id = any($1::text[])

-- name: empty_terms
-- Gives the replies that repeated one of the options. $2 is the tombstone's text.
with replies as (
    select answer from message_terms
    where space = $space and message = any($1::text[]) and answer is not null
), repeated as (
    update message_terms set choice = $2
    where space = $space and message = any(array(table replies)) and message <> all($1)
), emptied as (
    update message_terms
    set options = null, choice = null, answer_choice = case when answer is not null then $2 end,
        state = case state when 'scheduled' then 'withdrawn' else state end,
        wake_at = case state when 'delivered' then wake_at end
    where space = $space and message = any($1)
)
table replies

-- name: discard_contents
-- Gives each blob's digest.
with gone as (
    delete from extents where space = $space and content = any($1::text[]) returning key, digest
),
discarded as (insert into discarded_blobs select $space, key, $2 from gone on conflict do nothing)
select digest from gone

-- name: hasten_discarded
-- Merged packs and failed attempts may hold the same bytes. Their own rows stay, since a writer may
-- still be at work on one.
insert into discarded_blobs
select distinct space, key, $1::timestamptz from discarded_blobs where space = $space and due > $1
on conflict do nothing

-- name: empty_repository
-- Gives its contents. Archiving refuses a push that was checked against the packs that go.
with refs as (delete from git_refs where space = $space and repository = $1),
changes as (delete from git_ref_changes where space = $space and repository = $1),
packs as (delete from git_packs where space = $space and repository = $1 returning pack, index),
large as (delete from git_lfs_objects where space = $space and repository = $1 returning content),
details as (
    update git_repositories set description = null, ref_count = 0, size = 0, lfs_size = 0
    where space = $space and id = $1
), archived as (
    update resources set state = 'archived' where space = $space and id = $1 and state <> 'deleted'
)
select pack from packs union all select index from packs union all select content from large

-- name: empty_transfers
update transfers
set name = $2, size = 0, digest = $3, received = '{}', generation = generation + 1,
    state = case state when 'open' then 'cancelled' else state end
where space = $space
  and (output in (select unnest($1::text[])) or target in (select unnest($1::text[])))
returning id

-- name: empty_versions
-- Gives their digests. They stay as empty texts, so that a reader's delta still shows the deletion.
with targets as (
    select collection, path, revision, digest
    from unnest($1::text[], $2::text[], $3::bigint[]) as wanted (collection, path, revision)
    join memory_versions using (collection, path, revision) where space = $space
), emptied as (
    update memory_versions v
    set digest = $4, size = 0, file = null, metadata_digest = null, weight = 2, body = '',
        metadata = null, base = null, appends = null
    from targets d
    where space = $space and (v.collection, v.path, v.revision) = (d.collection, d.path, d.revision)
), notes as (
    update memory_revisions set note = null
    where space = $space and (collection, revision) in (select collection, revision from targets)
), touched as ( -- which voids a revision that was drafted from them
    update resources set generation = generation + 1 where space = $space and id = any($1::text[])
)
select digest from targets

-- name: paths
select path from memory_paths where space = $space and collection = $1

-- name: item_was_purged
-- Whether the ledger has a purge in the collection $1, of the item with the hash $2.
select true from ledger
where space = $space and entry ->> 'kind' = 'purge' and entry -> 'names' ->> 0 = $1
  and entry -> 'names' ->> 1 = $2
limit 1

-- name: replace_paths
-- In the collection $1, the paths $2 become $3, which fold to $4. Gives each version's old key.
with paths as (
    update memory_paths p set path = named.new, folded = named.folded
    from unnest($2::text[], $3::text[], $4::text[]) as named (old, new, folded)
    where p.space = $space and p.collection = $1 and p.path = named.old
)
update memory_versions v set path = named.new
from unnest($2::text[], $3::text[]) as named (old, new)
where v.space = $space and v.collection = $1 and v.path = named.old
returning named.old, v.revision

-- name: empty_collection
with notes as (update memory_revisions set note = null where space = $space and collection = $1)
update collections set description = null where space = $space and id = $1

-- name: space_of_job
select s.id from spaces s, lateral (select from jobs where space = s.id and id = $1 limit 1) j

-- name: empty_job
-- Its arguments went when it ended. No row if it has not.
update jobs set result = null, error = case when error is not null then $2 end
where space = $space and id = $1 and finished_at is not null returning id

-- name: results_naming
select subject, request_id from requests
where space = $space and about is not null
  and (select true from unnest(about) id where id in (select unnest($1::text[])) limit 1)

-- name: rewrite_result
update requests set result = $3 where space = $space and subject = $1 and request_id = $2
