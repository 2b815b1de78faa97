-- All that needs pgvector. The index is made when a search first misses it, for the width of that
-- search's model, so it is in no migration and no backup.

-- name: is_built
select indisvalid from pg_index where indexrelid = to_regclass('search_vectors_near_{dimensions}')

-- name: has_pgvector
-- The server never creates the extension. That takes a superuser, and the copy that comes with the
-- embedded PostgreSQL crashes it on processors without AVX-512.
select string_to_array(extversion, '.')::integer[] >= array[0, 8] from pg_extension
where extname = 'vector'

-- name: take_building
select pg_try_advisory_lock(hashtext('restante search graph'))

-- name: configure_building
set statement_timeout = 0;
set maintenance_work_mem = '512MB';
set max_parallel_maintenance_workers = 0;  -- they would need as much shared memory, which Docker lacks

-- name: drop
drop index concurrently if exists search_vectors_near_{dimensions}

-- name: build
create index concurrently search_vectors_near_{dimensions} on search_vectors
using hnsw ((signs::bit({dimensions})) bit_hamming_ops) where length(signs) = {dimensions}

-- name: configure_search
set local hnsw.ef_search = 1000;
set local hnsw.iterative_scan = relaxed_order;
set local enable_sort = off;

-- name: nearest
-- As `scan`, but approximate. `is true` keeps the index of labels out of the plan.
select number, vector from search_vectors
where space = $space and length(signs) = {dimensions} and @dated_within($2, $3)
  and (search_vector(labels, '', '') @@ any((select $1::text[]::tsquery[])::tsquery[])) is true
order by signs::bit({dimensions}) <~> $4::varbit::bit({dimensions})
limit $5
