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
-- numbers between hold the wide gap of a bulk write, or of a restore by the first release.
case when {2} - {1} < 1e9 then {2} - {1}
else (select count(*) from feed where space = {0} and seq > {1} and seq <= {2}) end

-- macro: party_to
-- Whether the subject {1} sent or was sent the message {0}, or reads it with a task's team. Null
-- stands for an observer of all mail. A test holds it equal to `allowed` in access/authorizer.py.
({1}::text is null or {0}.owner = {1} or {1} = any({0}.readers) or {0}.team is not null and (
    {0}.team && array(
        select {1} union all select 'all'
        union all select id from groups where space = $space and {1} = any(members)
    )
    or exists (select from subjects where space = $space and id = {1} and role = 'owner')
))

-- macro: unreserved
-- Whether no other transaction's bulk write has the resource {0} of the space {1}. If so, none can
-- have it until this one ends.
pg_try_advisory_xact_lock_shared(hashtextextended({0}, {1}))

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

-- macro: version_text
-- The whole text of the memory version {0}.
case when {0}.base is null then {0}.body else (
    select string_agg(piece.body, '' order by piece.revision) from memory_versions piece
    where piece.space = $space and piece.collection = {0}.collection and piece.path = {0}.path
      and piece.revision between {0}.base and {0}.revision
) end

-- macro: oldest_revision
-- Of the collection {0}. Rows of earlier ones stay while a retained revision has their versions.
(select swept_to from collections where space = $space and id = {0})

-- macro: broadcasts_to
-- Rows like those of `deliveries` for the broadcasts in ({1}, {2}] of which the consumer {0} has no
-- row of its own, by the actor {3} if given. Of each resource up to {5}, in the order {4}.
(
    select b.space, heard.consumer, b.seq, 0::smallint as stage, false as counts, b.weight,
           'memory' as type, b.resource, b.actor, b.created_at, null::text as kind,
           null::text as thread
    from listeners heard, lateral (
        select * from broadcasts sent
        where sent.space = $space and sent.resource = heard.resource
          and sent.seq > greatest({1}, heard.since - 1)
          and sent.seq <= least({2}, heard.until - 1, 9223372036854775807)
          and ({3}::text is null or sent.actor = {3}) and (
              select true from deliveries own
              where own.space = $space and own.consumer = heard.consumer and own.seq = sent.seq
          ) is null
        order by sent.seq {4} limit {5}
    ) b
    where heard.space = $space and heard.consumer = {0}
)

-- macro: claim_on
-- The latest claim on the delivery {0}, if it has had one.
(
    select attempt, nonce, until from claims
    where space = $space and consumer = {0}.consumer and seq = {0}.seq limit 1
)

-- macro: with_drafts
-- The consumers {0}, and the drafts into which their subjects' inboxes are being copied.
{0} || array(
    select draft.id from unnest({0}) as given (id),
    lateral (select subject from consumers where space = $space and id = given.id limit 1) its,
    lateral (
        select id from consumers where space = $space and subject = its.subject and name >= '~'
        offset 0
    ) draft
)

-- macro: spent
-- The request {2} of the subject {1} in the space {0} as a row of `requests`, if it is in
-- `spent_requests`. The hash is that of resolvers/retention/requests.py. Citus would not take
-- `convert_to` in an update.
(
    select space, {1} as subject, {2} as request_id, '' as operation,
           substring(entries from position(hash in entries) + 12 for 4) as fingerprint,
           array[]::text[] as needs, '\x00'::bytea as result, null::text[] as about
    from (
        select substring(sha256(decode(replace({1} || ' ' || {2}, '\', '\\'), 'escape')) for 12)
    ) hashed (hash), lateral (
        select * from spent_requests where space = {0} and first <= hash
        order by first desc limit 1
    ) run
    where position(hash in entries) > 0
)

-- macro: offers_of
-- The rows of `task_offers`, without their space, that follow from the tasks {0}.
select taker, -priority as rank, coalesce(due_at, 'infinity') as due_at, queued_seq, id as task
from {0}, unnest(takers) as taker where state = 'ready'

-- macro: task
-- The task with the id {0}. Asking for an order keeps a plan made on a tiny table to the key.
(select * from tasks where space = $space and id between {0} and {0} order by id limit 1)

-- macro: task_weight
-- At least the size of the task {0} as an item of a page.
1024 + 80 * cardinality({0}.after) + 200 * cardinality({0}.takers) + (
    select coalesce(sum(weight), 0) from revisions
    where space = $space and seq = any(array[{0}.text_seq, {0}.note_seq])
)

-- macro: entry_matches
-- Whether a search entry meets any of the tsqueries {0}, which are given as text.
search_vector(labels, marked, words) @@ any((select {0}::text[]::tsquery[])::tsquery[])

-- macro: dated_within
-- Whether a passage's date is from {0} on and before {1}. Null stands for no bound.
({0}::timestamptz is null or dated_at >= {0}) and ({1}::timestamptz is null or dated_at < {1})

-- macro: passage_score
-- For each `term` of the table `asked`, the best of its forms: `weight` times the entry's impact.
(
    select sum(best) from (
        select max(asked.weight * impacts[width_bucket(strpos(spaced, asked.form), tiers)]) as best
        from asked group by term
    ) terms
)

-- macro: passage_words
-- A search entry's lexemes between spaces, implied ones too, each in its place.
replace(' ' || words || ' ', ' =', '  ') as spaced

-- macro: passage_text
-- That of the search entry {0}.
coalesce({0}.text, (
    select substr(body, {0}.start + 1, {0}.weight) from revisions
    where space = $space
      and seq = (select revision_seq from resources where space = $space and id = {0}.resource)
), '')

-- macro: in_search_lane
-- Whether a feed item may change what the lane {0} of the search index holds.
case {0}
    when 'mail' then type = 'message' or (type, event) in (('task', 'updated'), ('file', 'purged'))
else type in ('post', 'file', 'memory') or type = 'collection' and event in ('deleted', 'undeleted') end

-- macro: unembedded
-- The numbers of the lane in `search_progress` {0} that lack a vector of the model {2}, by its row
-- {1} of `search_embedded`. A lane's numbers begin at a multiple of 2^48.
(int8multirange(int8range({0}.number >> 48 << 48, {0}.number, '(]'))
 - case when {1}.model = {2} then {1}.numbers else int8multirange() end)
