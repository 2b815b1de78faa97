-- name: state
select exists (select from pg_extension where extname = 'citus') as installed

-- name: workers
select nodename || ':' || nodeport from citus_get_active_worker_nodes() as w (nodename, nodeport)
order by 1

-- name: is_distributed
select exists (select from pg_dist_partition where logicalrelid = to_regclass('spaces'))

-- name: undistributed
select relname::text from pg_class t
where relkind = 'r' and relnamespace = current_schema()::regnamespace
  and not exists (select from pg_depend where objid = t.oid and deptype = 'e')
  and not exists (select from pg_dist_partition where logicalrelid = t.oid)
order by relname <> 'spaces', relname

-- name: begin
-- One connection to each worker, so that all changes go together and all reads share a snapshot.
set local citus.multi_shard_modify_mode = 'sequential'

-- name: placements
select array_agg((placementid, groupid)::text order by placementid) from pg_dist_placement

-- name: hold_shared
-- Waits for the few writes that span machines, and keeps out more. The limit ends a wait in a
-- circle through this client, which no deadlock detector sees.
set local idle_in_transaction_session_timeout = '10s';
lock table {tables} in share mode

-- name: reach_workers
-- Makes every worker take its snapshot.
select count(*) from spaces

-- name: on_workers
select nodename || ':' || nodeport as worker, success, result from run_command_on_workers($1)

-- name: worker_flushes
select current_setting('fsync') = 'on' and current_setting('synchronous_commit') <> 'off'

-- name: lock
-- Before any work, so that a deadlock with a request wastes none.
lock table {tables} in access exclusive mode

-- name: analyze
analyze {table}

-- name: role_settings
select format('alter role %I in database %I set %s = off', current_user, current_database(), name)
from unnest(array['jit', 'enable_seqscan']) as name

-- name: distribute_spaces
select create_distributed_table('spaces', 'id', shard_count => $1)

-- name: distribute
select create_distributed_table($1::text::regclass, 'space', colocate_with => 'spaces')

-- name: replicate
select create_reference_table($1::text::regclass)

-- name: enlist
-- Citus commits in two phases only if it knows that a transaction also wrote to the coordinator.
select citus_add_local_table_to_metadata('unique_names')

-- name: drop_local_rows
-- Distributing copies a table's rows to the workers, and leaves the coordinator's.
select truncate_local_data_after_distributing_table($1::text::regclass)
