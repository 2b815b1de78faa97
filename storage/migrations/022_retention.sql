-- Retention, and what is stored only once.

create table retention (
    space integer not null,
    mail_seconds bigint,
    history_seconds bigint,
    sweep_at timestamptz not null default 'epoch',
    primary key (space)
);
comment on table retention is 'How long each space keeps what it is done with, and when it is next swept.';
comment on column retention.mail_seconds is 'For processed mail and finished tasks. Null keeps them.';
comment on column retention.history_seconds is 'For memory revisions that a newer one has replaced. Null keeps them.';
comment on column retention.sweep_at is 'The server that begins a sweep moves this on, so that the others need not sweep.';

create table inbox_horizons (
    space integer not null,
    consumer bigint not null,
    seq bigint not null,
    created_at timestamptz not null,
    primary key (space, consumer)
);
comment on table inbox_horizons is
    'The newest item that retention took from each inbox. A cursor before it has missed something.';
comment on column inbox_horizons.created_at is 'That of the item, to check a cursor that stands on it.';

create table spent_requests (
    space integer not null,
    first bytea not null,
    entries bytea not null,
    primary key (space, first)
) with (fillfactor = 80, autovacuum_vacuum_scale_factor = 0.05);
alter table spent_requests alter entries set storage plain, alter entries set statistics 0;
comment on table spent_requests is
    'The request ids whose results retention has removed, as sorted runs of hashes. None can run again. It also has the ids of removed memory revisions.';
comment on column spent_requests.first is 'The row holds the hashes from this one up to the next row''s.';
comment on column spent_requests.entries is
    '16 bytes each: 12 of a hash of subject and request id, and 4 of the fingerprint.';

-- Equal keys are stored once, so this takes about 7 bytes a request.
create index requests_by_age on requests (space, substring(result from 1 for 4))
    where octet_length(result) > 0;
comment on column requests.result is
    'A byte for how long it is kept, three for its hour, then the result, compressed, with references in place of bodies. Plain JSON from the first release. Empty while the write is only reserved.';
comment on table requests is 'Each write''s fingerprint and result, by request id.';

create index credentials_expiring on credentials (space, expires_at)
    where expires_at is not null and public_key is null;

create table past_stages (
    space integer not null,
    subject text collate "C" not null,
    block bigint not null,
    received bit(1024) not null,
    processed bit(1024) not null,
    primary key (space, subject, block)
);
comment on table past_stages is
    'How far a subject''s disabled consumers took its messages, so that no receipt goes back when their deliveries go.';
comment on column past_stages.block is 'The feed number divided by 1,024. The remainder is the bit.';

create table broadcasts (
    space integer not null,
    weight integer not null,
    seq bigint not null,
    created_at timestamptz not null,
    resource text collate "C" not null,
    actor text collate "C" not null,
    primary key (space, resource, seq)
);
comment on table broadcasts is
    'A revision of a widely shared collection, stored once in place of a delivery to each listener.';

create table listeners (
    space integer not null,
    consumer bigint not null,
    since bigint not null,
    until bigint,
    resource text collate "C" not null,
    primary key (space, consumer, resource, since)
);
create index listeners_now on listeners (space, resource) where until is null;
comment on table listeners is 'Which broadcasts of a collection are in a consumer''s inbox.';
comment on column listeners.since is 'The feed number of the first.';
comment on column listeners.until is 'That of the first that is not. Null while it listens.';

alter table memory_versions add column base bigint, add column appends integer;
comment on column memory_versions.base is
    'Null if `body` is the whole text. Otherwise the text is the bodies of this path from that revision to this one, joined.';
comment on column memory_versions.appends is 'How many versions follow `base`, this one included.';

alter table collections add column swept_to bigint not null default 0;
comment on column collections.swept_to is 'Retention has removed the versions that this revision or an earlier one replaced.';

-- Files share contents. One goes with the last revision that has it.
create index revisions_by_content on revisions (space, content) where content is not null;
create index attached_files_by_attachment on attached_files (space, attachment);
create index memory_versions_by_file on memory_versions (space, file) where file is not null;
