-- name: database
-- What tells this database from its copies. Only the embedded PostgreSQL gives its folder.
select current_database()::text as name, system_identifier::text as cluster,
       (select setting from pg_settings where name = 'data_directory' and exists (
           select from pg_settings where name = 'unix_socket_directories' and setting = '.'
       )) as folder,
       (select oid::bigint from pg_database where datname = current_database()) as oid,
       extract(epoch from pg_postmaster_start_time())::float8 as started_at,
       to_regclass('server_state') is not null as has_state,
       to_regclass('blob_references') is not null as has_blobs
from pg_control_system()

-- name: record
select value->>'id' as id, value->>'place' as place, (value->>'labelled')::boolean as labelled,
       coalesce((value->>'renewed_at')::float8, 0) as renewed_at, value->>'leaving' as leaving,
       extract(epoch from clock_timestamp())::float8 as now
from server_state where name = 'blob_store'

-- name: propose
-- Records the id $1 for the store at $2, unless another process has replaced the id $3 first.
insert into server_state as state
values ('blob_store', jsonb_build_object('id', $1::text, 'place', $2::text, 'labelled', false))
on conflict (name) do update set value = excluded.value where state.value->>'id' = $3

-- name: bind
insert into server_state as state
values ('blob_store', jsonb_build_object('id', $1::text, 'place', $2::text, 'labelled', true))
on conflict (name) do update set value = case
    when state.value->>'id' = $1 then state.value || excluded.value else excluded.value
end

-- name: set_leaving
-- The store that a move has yet to empty.
update server_state set value = value || jsonb_build_object('leaving', $1::text)
where name = 'blob_store'

-- name: renew
update server_state set value = value || jsonb_build_object('renewed_at', greatest(
    (value->>'renewed_at')::float8, extract(epoch from clock_timestamp())::float8
))
where name = 'blob_store' and value->>'id' = $1
returning (value->>'renewed_at')::float8

-- name: some_blobs
-- Keys are random, so the first few are a fair sample.
select key from blob_references order by key limit 20

-- name: has_blobs_in_flight
select exists (select 1 from reservations limit 1) or exists (select 1 from discarded_blobs limit 1)

-- name: knows_any
select exists (select 1 from blob_references where key = any($1::text[]))
    or exists (select 1 from discarded_blobs where key = any($1::text[]))
    or exists (select 1 from reservations where keys && $1::text[])

-- name: referenced
select distinct key from blob_references where key = any($1::text[])

-- name: discarded
select key from discarded_blobs d
where due <= $1
  and not exists (select from blob_references r where (r.space, r.key) = (d.space, d.key))
