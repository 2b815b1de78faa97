-- Groups, questions, time and brakes.

create table groups (
    space integer not null references spaces,
    id text collate "C" not null,
    name text collate "C" not null,
    maker text collate "C" not null,
    members text[] not null,
    modified_at timestamptz not null,
    primary key (space, id),
    unique (space, name)
);
comment on table groups is 'Named sets of subjects. The built-in group `all` has no row.';
comment on column groups.members is 'Ids of subjects. An empty group is not listed, and a new subject may take its name.';

alter table revisions add column has_terms boolean;
comment on column revisions.has_terms is 'True if message_terms has a row for this message; otherwise null, which takes no room.';

create table message_terms (
    space integer not null,
    message text collate "C" not null,
    state text not null,
    deliver_at timestamptz,
    expires_at timestamptz,
    wake_at timestamptz,
    options text[],
    choice text,
    answer text collate "C",
    answer_choice text,
    answered_by text collate "C",
    answered_at timestamptz,
    by_person boolean,
    primary key (space, message)
);
create index on message_terms (wake_at) where wake_at is not null;
create index on message_terms (space, wake_at) where wake_at is not null;
alter table message_terms alter options set statistics 0, alter choice set statistics 0,
    alter answer_choice set statistics 0;
comment on table message_terms is 'What only some messages have: options and their answer, a choice, a time of delivery, an expiry.';
comment on column message_terms.state is 'scheduled, delivered or withdrawn.';
comment on column message_terms.wake_at is 'When the timer must next deliver or expire the message.';
comment on column message_terms.choice is 'The option that this message picks from the one that it replies to.';
comment on column message_terms.answer is 'The reply whose choice answered this message.';

alter table subjects
    add column person boolean not null default false,
    add column paused_at timestamptz,
    add column daily_writes integer;
comment on column subjects.person is 'A human being, as an owner or the operator has said.';
comment on column subjects.daily_writes is 'Its budget of writes for each UTC day; null for none.';
-- The first start makes this subject for whoever runs the server.
update subjects set person = true
where handle = 'owner' and role = 'owner' and space = (select id from spaces where name = 'main');

alter table presence
    add column writes_on date,
    add column writes integer;
comment on column presence.writes is 'Its writes on the UTC day writes_on. Counted only for a subject with a budget.';

alter table webhooks
    add column format text not null default 'events',
    add column include_text boolean not null default false;
comment on column webhooks.format is 'events (signed CloudEvents), or text or slack (a line for a person).';
