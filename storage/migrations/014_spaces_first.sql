-- Format 2. Every key of a per-space table starts with its space, so that Citus can keep a space on
-- one worker. For the same reason there are no triggers, and no SQL function reads a table.
-- docs/reference/tables.md shows the result.

drop view blob_references;
drop function lock_space, ceiling_now, confined_to, memory_version_at, count_traffic,
    feed_items_after, end_work;
drop function end_unauthorized_work, add_presence, end_observing, lift_fence, inherit_epoch cascade;

-- All keys and indexes are made anew at the end, except the largest, which is right.
do $$
declare
    statement text;
    ours oid[] := array(
        select oid from pg_class
        where relnamespace = current_schema()::regnamespace and relname = any('{
            spaces, subjects, credentials, grants, consumers, checkpoints, resources, revisions,
            feed, deliveries, requests, extents, reservations, discarded_blobs, transfers,
            attached_files, collections, memory_revisions, memory_versions, memory_paths, follows,
            bookmarks, read_marks, sync_checkpoints, saved_queries, tasks,
            webhooks, webhook_attempts, tool_grants, jobs, claims, leases, presence,
            git_repositories, git_refs, git_packs, git_ref_changes, git_lfs_objects
        }')
    );
begin
    for statement in
        select format('alter table %s drop constraint %I', conrelid::regclass, conname)
        from pg_constraint
        where conrelid = any(ours) and contype in ('f', 'p', 'u') and conname <> 'revisions_pkey'
        order by contype
    loop
        execute statement;
    end loop;
    for statement in
        select format('drop index %s', indexrelid::regclass) from pg_index
        where indrelid = any(ours) and indexrelid <> 'revisions_pkey'::regclass
    loop
        execute statement;
    end loop;
end
$$;

-- Copies a table with `space` as its first column, taken from the row of `owners` that it names.
create procedure add_space(name text, owners text, owner_column text) language plpgsql as $$
begin
    raise notice 'copying %', name;
    execute format($sql$
        alter table %1$I rename to format_1;
        create table %1$I (
            space integer not null, like format_1 including defaults including storage
        );
        insert into %1$I select coalesce(owner.space, 0), old.*
        from format_1 old left join %2$I owner on owner.id = old.%3$I;
        drop table format_1;
    $sql$, name, owners, owner_column);
end
$$;

create sequence space_ids as integer;
select setval('space_ids', nextval(pg_get_serial_sequence('spaces', 'id')), false);
alter table spaces
    alter id drop identity,
    drop column epoch,
    drop column forks,
    add column retained_from bigint not null default 0,
    add column last_fence bigint not null default 0;
update spaces set last_fence = seq + coalesce(
    (select amount from fence_offsets where space in (0, id) order by space desc limit 1), 0
);
drop table fence_offsets;

create table ledger (
    space integer not null,
    id text collate "C" not null,
    entry jsonb not null,
    primary key (space, id)
);
create index on ledger (id);

call add_space('consumers', 'subjects', 'subject');
call add_space('checkpoints', 'consumers', 'consumer');
call add_space('claims', 'consumers', 'consumer');
call add_space('presence', 'subjects', 'subject');
call add_space('attached_files', 'subjects', 'reader');
call add_space('follows', 'subjects', 'subject');
call add_space('bookmarks', 'subjects', 'subject');
call add_space('read_marks', 'subjects', 'subject');
call add_space('sync_checkpoints', 'subjects', 'subject');
call add_space('saved_queries', 'subjects', 'subject');
call add_space('jobs', 'subjects', 'subject');
call add_space('webhook_attempts', 'webhooks', 'webhook');
call add_space('git_refs', 'git_repositories', 'repository');
call add_space('git_packs', 'git_repositories', 'repository');
call add_space('git_ref_changes', 'git_repositories', 'repository');
call add_space('git_lfs_objects', 'git_repositories', 'repository');
call add_space('collections', 'resources', 'id');
call add_space('memory_revisions', 'collections', 'collection');
call add_space('memory_paths', 'collections', 'collection');
call add_space('memory_versions', 'collections', 'collection');

alter table deliveries drop column detail;   -- a page reads it from the feed
call add_space('deliveries', 'consumers', 'consumer');

alter table tasks rename to work_queue;

alter table discarded_blobs rename to format_1;
create table discarded_blobs (
    space integer not null,
    key text collate "C" not null,
    due timestamptz not null
);
insert into discarded_blobs select distinct split_part(key, '/', 1)::integer, key, due from format_1;
drop table format_1;

do $$ begin raise notice 'copying feed and requests'; end $$;
alter table feed rename to format_1;
create table feed (
    space integer not null,
    seq bigint not null,
    type text not null,
    event text not null,
    resource text collate "C" not null,
    actor text collate "C" not null,
    created_at timestamptz not null,
    stage smallint,
    consumer text collate "C",
    revision bigint,
    target text collate "C"
);
insert into feed
select space, seq, type, event, resource, actor, created_at,
       case when type = 'receipt' then
           array_position('{none, received, processed}', split_part(detail, ' ', 2)) - 1 end,
       case when type = 'receipt' then split_part(detail, ' ', 3) end,
       case when type = 'memory' then detail::bigint end,
       case when type = 'mark' then detail end
from format_1;
drop table format_1;

alter table requests rename to format_1;
create table requests (
    space integer not null,
    like format_1,
    about text[]
);
insert into requests
select coalesce(owner.space, newcomer.space, 0), old.*, case when parsed.result is not null then array(
    select distinct found[1]
    from regexp_matches(parsed.result, '"(?:id|resource|transfer_id|collection)":"([\w-]+)"', 'g') found
) end
from format_1 old
cross join lateral (
    select case when split_part(old.operation, '@', 1) not in ('message.send', 'inbox.ack')
           then convert_from(old.result, 'UTF8') end as result
) parsed
left join subjects owner on owner.id = old.subject
-- Whoever asks for a temporary subject is nobody yet.
left join subjects newcomer on newcomer.id = case when old.subject = '' then
    substring(parsed.result from '"subject":"(u_\w+)"') end;
drop table format_1;
drop procedure add_space;

-- Format 1 knew where a text came from only through the request that had read the file.
create table sources (
    space integer not null,
    resource text collate "C" not null,
    source text collate "C" not null,
    revision bigint not null
);
-- One revision may name 100,000 files, so what is the same for all of them is found first.
with request as materialized (
    select space, about, needs,
           case when operation like 'memory.publish%' then (
               select substr(need, 7) from unnest(needs) as need where need like 'WRITE %' limit 1
           ) end as collection,
           case when operation like 'memory.publish%' then
               substring(convert_from(result, 'UTF8') from '"revision":(\d+)')::bigint
           end as revision
    from requests where about is not null
), file_read as materialized (
    select q.space, q.collection, q.revision, f.resource as file, f.digest,
           case when q.collection is null then q.about end as about
    from request q, unnest(q.needs) as need, revisions f
    where f.content is not null and need = 'READ ' || f.resource
)
insert into sources
select p.space, p.resource, r.file, p.seq
from file_read r join revisions p using (space, digest)
where p.resource = any(r.about) and p.recipients is null and p.content is null and p.size > 0
union
select space, collection, file, revision from file_read r
where collection is not null and revision is not null and not exists (
    select from memory_versions v
    where v.collection = r.collection and v.file is not null and v.digest = r.digest
);

create table unique_names (
    kind text collate "C" not null,
    name text collate "C" not null,
    space integer not null,
    primary key (kind, name)
);
insert into unique_names
select 'space', name, id from spaces
union all select 'key', id, space from credentials where public_key is not null
union all select 'recovery', encode(recovery_hash, 'hex'), space from credentials
where recovery_hash is not null;

-- Keys. Of two indexes that cost the same on a small table PostgreSQL takes the newer, so each
-- table's primary key comes first. An index without `space` finds a request's space, or work.
do $$ begin raise notice 'building indexes'; end $$;
alter table spaces add primary key (id);

alter table subjects add primary key (space, id), add unique (space, handle),
    add foreign key (space) references spaces;
create index on subjects (space, role) where role = 'owner' and retired_at is null;

alter table credentials add primary key (space, id),
    add foreign key (space, subject) references subjects,
    add foreign key (space, parent) references credentials;
create index on credentials (space, subject, id);
create index on credentials (space, parent) where parent is not null;
create index on credentials (space, subject, coalesce(expires_at, 'infinity'), id)
    where revoked_at is null;
create index on credentials (space, parent, expires_at)
    where parent is not null and revoked_at is null;
create index on credentials (id);
create index on credentials (token_hash) where token_hash is not null;
create index on credentials (recovery_hash) where recovery_hash is not null;
create index on credentials (expires_at) where purpose = 'temporary';

alter table grants add primary key (space, grantee, resource),
    add foreign key (space) references spaces;
create index on grants (space, resource, grantee);

alter table presence add primary key (space, subject),
    add foreign key (space, subject) references subjects;

alter table consumers add primary key (space, id), add unique (space, subject, name),
    add foreign key (space, subject) references subjects;
alter table checkpoints add primary key (space, consumer, scope);
alter table claims add primary key (space, consumer, seq);
create index on claims (space, consumer, until);

alter table resources add primary key (space, id);
create index resources_children on resources (space, parent, seq) where parent is not null;
create unique index resources_named on resources (space, parent, name) where type <> 'message';
create index resources_threads on resources (space, thread, seq) where thread is not null;
create index resources_files on resources (space, parent, seq) where type = 'file';
create index resources_posts on resources (space, parent, state, seq) where type = 'post';
create index resources_replies on resources (space, reply_to, state, seq)
    where type = 'post' and reply_to is not null;
create index resources_topics on resources (space, parent, state, name) where type = 'topic';
-- `id <> ''` always holds. Only the statements that these serve say it, so no other takes one.
create index resources_by_id on resources (space, parent, id) where type <> 'message' and id <> '';
create index resources_of_space on resources (space, seq) where type <> 'message' and id <> '';
create index resources_answering on resources (space, reply_to, seq)
    where reply_to is not null and id <> '';
create index resources_anywhere on resources (id) where type <> 'message' and name <> '/';

create index revisions_history on revisions (space, resource, seq) where recipients is null;
create index revisions_by_id on revisions (space, resource, id) where recipients is null;
alter table feed add primary key (space, seq);

alter table deliveries add primary key (space, consumer, seq), set (
    -- Processed items leave the pending index only at a vacuum, so it must not wait for a share.
    autovacuum_vacuum_scale_factor = 0.002,
    autovacuum_vacuum_threshold = 10000,
    vacuum_index_cleanup = on
);
create index deliveries_pending on deliveries (space, consumer, seq) where counts and stage < 2;
create index deliveries_unseen_posts on deliveries (space, resource) where type = 'post' and stage = 0;

alter table requests add primary key (space, subject, request_id), alter result set statistics 0;
alter table reservations add primary key (space, subject, request_id);
create index on reservations (expires_at);
alter table sources add primary key (space, resource, source, revision);

alter table extents add primary key (space, content, start);
create index on extents (key);
alter table discarded_blobs add primary key (space, key, due);
create index on discarded_blobs (due);
alter table transfers add primary key (space, id);
create index on transfers (sweep_at) where sweep_at is not null;
alter table attached_files add primary key (space, reader, original, attachment);

alter table collections add primary key (space, id);
alter table memory_revisions add primary key (space, collection, revision);
create unique index memory_revisions_by_id on memory_revisions (space, id) where id <> '';
alter table memory_versions add primary key (space, collection, path, revision),
    set (toast_tuple_target = 4080), alter body set statistics 0, alter metadata set statistics 0;
create index on memory_versions (space, collection, revision, path);
alter table memory_paths add primary key (space, collection, path);
create index on memory_paths (space, collection, path) where live;
create index on memory_paths (space, collection, folded) where live;

alter table follows add primary key (space, subject, topic);
create index on follows (space, topic);
alter table bookmarks add primary key (space, subject, post);
alter table read_marks add primary key (space, post, revision_seq, subject);
alter table sync_checkpoints add primary key (space, id);
create index on sync_checkpoints (space, subject, expires_at);
alter table saved_queries add primary key (space, subject, id),
    add unique (space, subject, reach, name);

alter table work_queue add primary key (space, id);
create index on work_queue (due);
create index on work_queue (space, lane, due);
alter table webhooks add primary key (space, id), add foreign key (space) references spaces;
create index on webhooks (space, subject, id);
create index on webhooks (space, subject) where state <> 'stopped';
create index on webhooks (space, state) where state = 'active';
alter table webhook_attempts add primary key (space, webhook, number),
    add foreign key (space, webhook) references webhooks on delete cascade;
alter table tool_grants add primary key (space, grantee, tool),
    add foreign key (space) references spaces,
    add foreign key (tool) references tools on delete cascade;
create index on tool_grants (tool);
alter table jobs add primary key (space, id);
create index on jobs (space, subject, id);
create index on jobs (space, subject) where finished_at is null;

alter table leases add primary key (space, id), add foreign key (space, holder) references subjects;
create index on leases (space, fence);

alter table git_repositories add primary key (space, id);
alter table git_refs add primary key (space, repository, name);
alter table git_packs add primary key (space, repository, pack);
alter table git_ref_changes add primary key (space, repository, seq, name);
alter table git_lfs_objects add primary key (space, repository, oid);

-- Every blob that must be kept. A table that holds keys of its own must be added to this view,
-- with an index on the key: clean-up deletes a staged blob unless it is listed here.
create view blob_references as
select space, key, size, digest,
       -- A part of an upload that is not sealed. Clean-up may take it at any time.
       exists (
           select from transfers where space = e.space and id = e.content and state <> 'sealed'
       ) as staged
from extents e;

-- One round trip, but two statements: the second one's snapshot is taken with the lock held.
create function lock_space(space_id integer, subject_ids text[], request_ids text[])
returns table (head spaces, stored requests[]) language plpgsql as $$
begin
    perform from spaces where id = space_id for no key update;
    return query select s, array(
        select found.request
        from unnest(subject_ids, request_ids) as wanted (subject, request_id),
        lateral (
            select r as request from requests r
            where r.space = space_id and r.subject = wanted.subject
              and r.request_id = wanted.request_id
            limit 1
        ) found
    ) from spaces s where s.id = space_id;
end
$$;
