-- name: item_times
select seq, created_at from feed where space = $1 and seq = any($2::bigint[])

-- name: begin_stamping
-- Notes once when item ids and cursors began to carry stamps: from the start in a new database.
insert into server_state
select 'stamped_since', to_jsonb(
    case when max(head.created_at) is null then 'epoch' else greatest(max(head.created_at), $1) end
)
from spaces s,
lateral (select created_at from feed where space = s.id and seq = s.seq limit 1) head
having not exists (select from server_state where name = 'stamped_since')
on conflict do nothing

-- name: stamped_since
select (value #>> '{}')::timestamptz from server_state where name = 'stamped_since'
