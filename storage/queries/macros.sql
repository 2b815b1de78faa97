-- Rules that several statements share. `@name(a, b)` stands for a macro's text, with its arguments
-- in the braces. SQL functions would not do: on Citus they cannot read a space's tables.

-- macro: clock
-- In microseconds. No counter grows that fast, so this is past any value of a lost history.
(extract(epoch from statement_timestamp()) * 1e6)::bigint

-- macro: confined_to
-- Whether the ceiling of the credential {0} names no resource but {1}. Null stands for all.
({1}::text[] is null or (
    select ceiling -> 'resources' <@ to_jsonb({1}::text[]) from credentials
    where space = $space and id = {0}
) is true)

-- macro: items_after
-- How many feed items of the space {0} lie after {1}, up to {2}. Subtracting is right unless the
-- numbers between hold the wide gap that a restore by the first release left.
case when {2} - {1} < 1e9 then {2} - {1}
else (select count(*) from feed where space = {0} and seq > {1} and seq <= {2}) end

-- macro: party_to
-- Whether the subject {1} sent or was sent the message {0}. Null stands for an observer of all mail.
({1}::text is null or {0}.owner = {1} or {1} = any({0}.readers))

-- macro: revision_columns
-- A memory revision, without its space.
collection, revision, id, author, created_at, note, added, modified, deleted, item_count, size

-- macro: traffic_between
-- The feed items after {0} and up to {1}, as rows of `traffic`.
(
    select space, date_bin('1 minute', created_at, timestamptz 'epoch') as minute,
           count(*) filter (where type = 'message' and event = 'created')::integer as messages,
           count(*) filter (where type = 'post' and event = 'created')::integer as posts,
           count(*) filter (where type = 'memory')::integer as revisions,
           count(*) filter (where event = 'advanced' and stage = 2)::integer as processed,
           null::integer as backlog
    from feed where space = $space and seq > {0} and seq <= {1}
    group by 1, 2
)

-- macro: version_at
-- The path {1} of the collection {0} as it stood at the revision {2}, without its content.
(
    select path, revision, digest, size, file, metadata_digest, weight from memory_versions
    where space = $space and collection = {0} and path = {1} and revision <= {2}
    order by revision desc limit 1
)
