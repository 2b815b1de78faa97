create table deletions (
    space integer not null,
    resource text collate "C" not null,
    name text not null,
    state text not null,
    deleted_by text collate "C" not null,
    deleted_at timestamptz not null,
    remove_at timestamptz not null,
    primary key (space, resource)
);
create index deletions_due on deletions (remove_at);
comment on table deletions is 'Collections, files, topics and repositories that are deleted and not yet removed.';
comment on column deletions.name is 'The name that it had, which is free for others meanwhile.';
comment on column deletions.state is 'The state that it had.';
comment on column deletions.remove_at is 'Until then it can be restored. From then on it is being removed.';

create table quotas (
    space integer not null,
    holder text collate "C" not null,
    quota bigint not null,
    used bigint not null,
    removals bigint not null default 0,
    recounts bigint not null default 0,
    recount_at timestamptz not null,
    rest_until timestamptz not null,
    primary key (space, holder)
);
create index quotas_due on quotas (recount_at);
comment on table quotas is 'The bytes that a space or a subject may store. Only those with a quota are counted.';
comment on column quotas.holder is 'A subject, or `*` for the whole space.';
comment on column quotas.used is 'Each write adds to it, and a recount takes off what was removed.';
comment on column quotas.removals is 'Counts removals, so that a recount can tell whether it missed one.';
comment on column quotas.recounts is 'Counts recounts, so that of two at once only one is applied.';
comment on column quotas.rest_until is 'No recount starts before it, which bounds their share of the database''s time.';
