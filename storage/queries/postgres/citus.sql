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
  and not exists (select from pg_dist_partition where logicalrelid = t.oid and repmodel <> 's')
  and not exists (select from pg_dist_partition where logicalrelid = t.oid and partmethod = 'h')
order by relname <> 'spaces', relname

-- name: begin
-- One connection to each worker, so that types, functions and tables can change together.
set local citus.multi_shard_modify_mode = 'sequential'

-- name: distribute_spaces
select create_distributed_table('spaces', 'id', shard_count => $1)

-- name: distribute
select create_distributed_table($1::text::regclass, 'space', colocate_with => 'spaces')

-- name: replicate
select create_reference_table($1::text::regclass)

-- name: drop_local_rows
-- Distributing copies a table's rows to the workers, and leaves the coordinator's.
select truncate_local_data_after_distributing_table($1::text::regclass)
