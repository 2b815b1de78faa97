-- The search index follows from the feed and is no business state, so the server builds it again.
drop table search_documents, search_blocks, search_progress;

create table search_progress (
    space integer not null,
    seq bigint not null,
    part text not null,
    number bigint not null,
    lane text not null default 'notes',
    topics_version bigint not null default 0,
    primary key (space, lane)
);
comment on table search_progress is
    'How far each lane of the search index has come. Empty all search tables together, and the server builds the index again.';
comment on column search_progress.seq is 'The feed is indexed up to here.';
comment on column search_progress.part is 'And so far into its next item, if that has many parts.';
comment on column search_progress.number is 'The last that an entry was given. Each lane has a range of its own.';
comment on column search_progress.lane is '`notes`, `files` or `mail`. None waits for the backlog of another.';
comment on column search_progress.topics_version is 'Changes whenever the lane adds to `search_topics`, so a server can keep that list in memory.';

create table search_entries (
    space integer not null,
    number bigint not null,
    resource text collate "C" not null,
    item text collate "C" not null,
    version bigint not null,
    weight integer not null,
    created_at timestamptz not null,
    modified_at timestamptz not null,
    name text not null,
    labels text collate "C" not null,
    marked text collate "C" not null,
    words text collate "C" not null,
    tiers integer[] not null,
    impacts smallint[] not null default '{}',
    passage integer not null default 0,
    seq bigint not null default 0,
    dated_at timestamptz,
    start integer,
    context text,
    text text,
    omission text
) with (
    toast_tuple_target = 8160,               -- a list of different words hardly compresses
    autovacuum_vacuum_cost_delay = 0         -- autovacuum merges too, and the indexer waits for it
);
alter table search_entries
    replica identity full,
    alter words set storage external,
    -- The planner has no use for samples of users' text, and they would outlive a purge.
    alter name set statistics 0, alter labels set statistics 0, alter marked set statistics 0,
    alter words set statistics 0, alter context set statistics 0, alter text set statistics 0;
comment on table search_entries is
    'The words of each document that can be found, and of each of its passages. A document of one passage has one entry for both.';
comment on column search_entries.number is 'Within its space. A change gives it a new one.';
comment on column search_entries.item is 'Its path in a collection, or empty.';
comment on column search_entries.weight is 'The length of its text.';
comment on column search_entries.labels is 'Lexemes that no text yields: where it lies, who may read it, and what filters ask for.';
comment on column search_entries.marked is 'The lexemes of its name and metadata, each with the mark of its field.';
comment on column search_entries.words is 'The lexemes of its text, the weightiest first. A stored tsvector would take twice the room.';
comment on column search_entries.tiers is 'Where in `words` each run of equal weight begins.';
comment on column search_entries.impacts is 'The weight of each run, in hundredths.';
comment on column search_entries.passage is '0 for the whole document, and from 1 for its passages if it has several.';
comment on column search_entries.seq is 'The feed item for which it was indexed.';
comment on column search_entries.dated_at is 'The date that the text gives itself, or else its last change. Null where the passages of a document differ.';
comment on column search_entries.start is 'Of a passage: its offset in the document, in characters, or in bytes in a file.';
comment on column search_entries.context is 'Of a passage: the name of the document and the headings above it.';
comment on column search_entries.text is 'Of a passage, or of a whole file. Null for a short message, whose body is at hand.';
comment on column search_entries.omission is 'Why some of the document is not indexed. `unread` is a file that has yet to be read.';

-- These conditions always hold. Only the statements that an index serves say its condition, so no
-- other can prefer it to `search_words`. A primary key would be open to all.
create unique index search_entries_by_document on search_entries (space, resource, item, passage)
    where resource <> '';
create unique index search_entries_by_number on search_entries (space, number) where number > 0;
create index search_entries_unread on search_entries (space, number) where omission = 'unread';

-- The indexer merges the pending entries itself, a batch at a time, so the list has room for one.
create index search_words on search_entries using gin (search_vector(labels, marked, words))
    with (gin_pending_list_limit = 32768);
alter index search_words alter column 1 set statistics 0;

create table search_blocks (
    space integer not null,
    start bigint not null,
    first_created timestamptz not null,
    last_created timestamptz not null,
    first_modified timestamptz not null,
    last_modified timestamptz not null,
    lane text not null default 'notes',
    primary key (space, start, lane)
);
comment on table search_blocks is 'The runs of feed items that have search entries, and the times that each has ever spanned.';
comment on column search_blocks.start is 'Its lowest feed number.';

create table search_topics (
    space integer not null,
    topic text collate "C" not null,
    primary key (space, topic)
);
comment on table search_topics is 'The topics that have had search entries. A search need not consider the others.';

create table search_vectors (
    space integer not null,
    number bigint not null,
    dated_at timestamptz not null,
    signs bit varying not null,
    labels text collate "C" not null,
    vector bytea not null
) with (toast_tuple_target = 8160);
alter table search_vectors
    replica identity full,
    alter signs set statistics 0, alter labels set statistics 0, alter vector set statistics 0;
comment on table search_vectors is 'The meaning of each passage in `search_entries`, as the embedding model gave it.';
comment on column search_vectors.signs is 'A bit for each dimension. Comparing these finds the vectors that are worth comparing.';
comment on column search_vectors.labels is 'Those of its entry, and one for the model.';
comment on column search_vectors.vector is 'A signed byte for each dimension.';
create unique index search_vectors_by_number on search_vectors (space, number) where number > 0;
create index search_vector_labels on search_vectors using gin (search_vector(labels, '', ''))
    with (gin_pending_list_limit = 256);
alter index search_vector_labels alter column 1 set statistics 0;

create table search_embedded (
    space integer not null,
    lane text not null,
    model text not null,
    chosen_at timestamptz not null,
    numbers int8multirange not null,
    held_until timestamptz not null,
    primary key (space, lane)
);
comment on table search_embedded is 'Which passages of each lane have a vector, and from which model.';
comment on column search_embedded.chosen_at is 'When a server began to use the model. Of two servers that differ, the later one wins.';
comment on column search_embedded.numbers is 'Those of `search_entries` that are done.';
comment on column search_embedded.held_until is 'A server is embedding the next ones, so the others need not.';
