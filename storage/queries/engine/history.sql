-- name: item_times
select seq, created_at from feed where space = $space and seq = any($1::bigint[])

-- name: newest_item
select max(head.created_at) from spaces s,
lateral (select created_at from feed where space = s.id and seq = s.seq limit 1) head

-- name: begin_stamping
-- Notes once when item ids and cursors began to carry stamps: from the start in a new database.
insert into server_state values ('stamped_since', to_jsonb(coalesce($1::timestamptz, 'epoch')))
on conflict do nothing

-- name: stamped_since
select (value #>> '{}')::timestamptz from server_state where name = 'stamped_since'
