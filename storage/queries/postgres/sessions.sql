-- name: configure_session
-- Every query has an index. A scan planned while a table was tiny must not outlive its growth.
set jit = off;
set enable_seqscan = off;
set plan_cache_mode = force_generic_plan;
set statement_timeout = '30s';

-- name: citus_is_loaded
-- Loading it takes a restart, so no session can miss that its database is being distributed.
select current_setting('citus.version', true) is not null

-- name: configure_for_citus
-- Citus must see a statement's space to pick a worker, and passes on only a transaction's settings.
set plan_cache_mode = force_custom_plan;
-- Hiding shards from the catalogue would make the driver's look-up of a type take seconds.
set citus.show_shards_for_app_name_prefixes = '*';
set citus.propagate_set_commands = 'local';

-- name: hold_shard
-- Changes nothing, but keeps Citus from moving the space $1 until the transaction ends. A row lock
-- does not, and would stay behind on the old worker.
update spaces set seq = seq where id = $1 and seq < 0

-- name: begin
begin isolation level read committed;

-- name: bound_waits
-- A frozen server loses its locks before those who wait for them give up.
set local idle_in_transaction_session_timeout = '8s';
set local lock_timeout = '15s';

-- name: bound_transaction
-- PostgreSQL 17 and later: also ends a server that froze in the middle of a statement.
set local transaction_timeout = '60s';

-- name: commit
commit

-- name: rollback
rollback

-- name: facts
-- $1 is the process id that the connection was told of. A pooler makes one up.
select current_setting('server_version_num')::integer as version,
       current_setting('server_encoding') as encoding,
       current_setting('fsync') = 'on' as flushes,
       current_setting('synchronous_commit') <> 'off' as waits_for_flush,
       pg_backend_pid() <> $1::bigint as pooled

-- name: ping
select

-- name: begin_migrations
-- No limit that the role or the database sets may cut a migration short. Only a client that has
-- frozen or gone loses the lock, and then also in the middle of a statement.
begin isolation level read committed;
set local statement_timeout = 0;
set local lock_timeout = 0;
set local enable_seqscan = on;
set local idle_in_transaction_session_timeout = '60s';
set local tcp_keepalives_idle = 30;
set local client_min_messages = notice;
select set_config('transaction_timeout', '0', true)
where current_setting('server_version_num')::integer >= 170000;
select set_config('client_connection_check_interval', '1s', true)
where version() !~* 'visual|msvc|mingw|windows';  -- which cannot check

-- name: prepare_migrations
select pg_advisory_xact_lock(hashtext('restante migrations'));
create table if not exists migrations (number integer primary key, name text not null);

-- name: applied_migrations
select number, name from migrations

-- name: record_migration
insert into migrations (number, name) values ($1, $2)

-- name: server_key
insert into server_keys (purpose, secret) values ($1, $2)
on conflict (purpose) do update set purpose = excluded.purpose
returning secret
