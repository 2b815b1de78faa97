-- name: configure
-- For one transaction: no deadlines, and text that reads the same on any server.
set local citus.propagate_set_commands = 'local';
set local statement_timeout = 0;
set local idle_in_transaction_session_timeout = 0;
set local enable_seqscan = on;
set local DateStyle = 'ISO, YMD';
set local IntervalStyle = 'postgres';
set local TimeZone = 'UTC';
set local bytea_output = 'hex';
set local extra_float_digits = 3;
set local tcp_keepalives_idle = 60;  -- or a firewall forgets the connection while blobs are copied
set local citus.propagate_set_commands = 'none';  -- or it would pass on a whole migration
select set_config('transaction_timeout', '0', true)
where current_setting('server_version_num')::integer >= 170000;

-- name: tables
select t.relname as name, quote_ident(t.relname) as quoted, array(
    select attname::text from pg_attribute
    where attrelid = t.oid and attnum > 0 and not attisdropped and attgenerated = ''
    order by attnum
) as columns
from pg_class t
where t.relnamespace = (select oid from pg_namespace where nspname = current_schema())
  and t.relkind = 'r'
  and not exists (select from pg_depend where objid = t.oid and deptype = 'e')  -- an extension's
order by t.relname

-- name: hold_tables
-- Keeps out a migration, and nothing else.
lock table {tables} in access share mode

-- name: rows_of
select {columns} from {table}

-- name: sequences
select sequencename as name, last_value, data_type = 'bigint'::regtype as wide
from pg_sequences where schemaname = current_schema()

-- name: set_sequence
select setval(quote_ident($1)::regclass, $2)

-- name: blobs
select distinct key, size, digest from blob_references order by key

-- name: unreferenced
select unnest($1::text[]) except select key from blob_references where key = any($1::text[])

-- name: holders
-- The resources that hold each blob of $1, with their paths.
with recursive held as (
    select e.key, v.resource as id from extents e join revisions v on v.content = e.content
    where e.space = $space and v.space = $space and e.key = any($1::text[])
    union
    select e.key, git.repository from extents e join (
        select repository, unnest(array[pack, index]) from git_packs where space = $space
        union all select repository, content from git_lfs_objects where space = $space
    ) git (repository, content) on git.content = e.content
    where e.space = $space and e.key = any($1::text[])
), walk (key, id, type, above, path) as (
    select held.key, r.id, r.type, r.parent, '/' || r.name
    from held join resources r on r.space = $space and r.id = held.id
    union all
    select walk.key, walk.id, walk.type, r.parent, '/' || r.name || walk.path
    from walk join resources r on r.space = $space and r.id = walk.above
)
select key, id, type, path from walk where above is null order by path

-- name: has_content
select exists (select 1 from revisions limit 1) or exists (select 1 from collections limit 1)

-- name: foreign_keys
select format('alter table %s drop constraint %I', conrelid::regclass, conname) as before_loading,
       format('alter table %s add constraint %I %s', conrelid::regclass, conname,
              pg_get_constraintdef(oid)) as after_loading
from pg_constraint
where contype = 'f'
  and connamespace = (select oid from pg_namespace where nspname = current_schema())

-- name: before_loading
-- What triggers and migrations would add is among the rows.
alter table {table} disable trigger user; truncate {table}

-- name: after_loading
alter table {table} enable trigger user; analyze {table}

-- name: doubt_jobs
-- The lost history may have made their calls, so they count as interrupted.
update jobs set state = 'running' where finished_at is null

-- name: newest_transaction
select pg_current_xact_id()::text

-- name: still_seen
-- Whether anyone may still see what was replaced before the transaction $1. A rewrite keeps that.
select pg_snapshot_xmin(pg_current_snapshot()) < $1::text::xid8 or exists (
    select from pg_stat_activity
    where datname = current_database() and pid <> pg_backend_pid()
      and backend_type is distinct from 'autovacuum worker'
      and age(backend_xmin) > age($1::text::xid8::xid)
)

-- name: configure_rewrite
-- Requests queue behind a rewrite that waits for its lock.
set statement_timeout = 0; set lock_timeout = '3s'

-- name: rewrite
vacuum (full, analyze) {table}

-- name: log_segments
select count(*) from pg_ls_waldir()

-- name: next_log_segment
-- Ending a segment fills the rest of it with zeros, but only if something was written to it.
select pg_logical_emit_message(false, 'restante', ''), pg_switch_wal()

-- name: checkpoint
checkpoint
