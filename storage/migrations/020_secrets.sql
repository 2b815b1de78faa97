create table secret_policies (
    space integer not null,
    mode text not null,
    patterns jsonb not null,
    personal text[] not null,
    ignored text[] not null,
    primary key (space)
);
comment on table secret_policies is 'What a space does with a write that holds a secret. A space without a row scans nothing.';
comment on column secret_policies.mode is '`off`, `redact` or `refuse`.';
comment on column secret_policies.patterns is 'The owners'' own rules: a list of objects with a name and an RE2 pattern.';
comment on column secret_policies.personal is 'The kinds of personal data that count as secrets.';
comment on column secret_policies.ignored is 'The built-in rules that do not apply.';

create table secret_findings (
    space integer not null,
    id text collate "C" not null,
    created_at timestamptz not null,
    subject text collate "C" not null,
    operation text not null,
    action text not null,
    resource text collate "C",
    findings jsonb not null,
    primary key (space, id)
);
comment on table secret_findings is 'The newest writes that a space''s policy refused or redacted.';
comment on column secret_findings.action is '`refused` or `redacted`.';
comment on column secret_findings.resource is 'What a redacted write made or changed.';
comment on column secret_findings.findings is 'The rule, field and place of each match, and never the match itself.';
