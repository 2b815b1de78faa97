alter table resources add column team text[] collate "C";
comment on column resources.team is
    'In a task''s thread: the subjects and groups that may read it, as the owners may. Else null.';

create table tasks (
    space integer not null,
    id text collate "C" not null,
    seq bigint not null,
    maker text collate "C" not null,
    created_at timestamptz not null,
    text_seq bigint not null,
    takers text[] collate "C" not null,
    team text[] collate "C" not null,
    priority integer not null,
    start_at timestamptz,
    due_at timestamptz,
    after text[] collate "C" not null,
    blocked_by text[] collate "C" not null,
    blocks text[] collate "C" not null,
    state text not null,
    queued_seq bigint not null,
    changed_seq bigint not null,
    modified_at timestamptz not null,
    assignee text collate "C",
    attempt integer not null,
    nonce integer not null,
    until timestamptz,
    seconds integer not null,
    lapses integer not null,
    overdue boolean not null,
    note_seq bigint,
    announced_seq bigint,
    wake_at timestamptz,
    primary key (space, id)
);
create index tasks_by_state on tasks (space, state, seq);
create index tasks_by_change on tasks (space, changed_seq);
create index tasks_due on tasks (space, wake_at) where wake_at is not null;
create index tasks_due_anywhere on tasks (wake_at) where wake_at is not null;
comment on table tasks is 'A task''s state. Its id and its text are those of a message.';
comment on column tasks.text_seq is 'The revision that holds its title, body and attachments now.';
comment on column tasks.takers is 'The subjects and groups that it is offered to.';
comment on column tasks.team is 'A copy of resources.team.';
comment on column tasks.blocked_by is 'Those of `after` that are not done.';
comment on column tasks.blocks is 'The tasks that have this one in `blocked_by`.';
comment on column tasks.queued_seq is 'When it was made or last given back: the order among equals.';
comment on column tasks.changed_seq is 'The feed item of its last change.';
comment on column tasks.nonce is 'Random for each claim, since a lost history repeats attempts.';
comment on column tasks.until is 'When the claim lapses.';
comment on column tasks.seconds is 'How long the holder asked that its claim last.';
comment on column tasks.overdue is 'Whether its maker was told that it is past due.';
comment on column tasks.note_seq is 'The revision that holds its last note.';
comment on column tasks.announced_seq is 'The inbox item that tells its takers that it is ready.';
comment on column tasks.wake_at is 'When time alone next changes it.';

create table task_offers (
    space integer not null,
    taker text collate "C" not null,
    rank integer not null,
    due_at timestamptz not null,
    queued_seq bigint not null,
    task text collate "C" not null,
    primary key (space, taker, rank, due_at, queued_seq, task)
) with (
    -- A claim steps over the index entries of taken tasks until a vacuum removes them.
    autovacuum_vacuum_scale_factor = 0.002,
    autovacuum_vacuum_threshold = 2000,
    vacuum_index_cleanup = on
);
comment on table task_offers is 'The ready tasks of each subject and group, best first.';
comment on column task_offers.rank is 'The priority, negated.';
comment on column task_offers.due_at is 'Infinity where the task has none.';

alter table leases add column task text collate "C";
create index on leases (space, task) where task is not null;
comment on column leases.task is 'It ends when the claim on this task does.';

alter table claims add column nonce integer not null default 0;
comment on column claims.nonce is 'Random for each claim, since a lost history repeats attempts.';
