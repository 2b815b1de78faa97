-- name: changes
select seq, type, event, resource from feed
where space = $1 and seq > $2 and seq <= $3 order by seq limit $4

-- name: has_older_child
select exists (select from resources where parent = $1 and seq <= $2)

-- name: checkpoint
select version, position from sync_checkpoints where id = $1 and expires_at > $2

-- name: make_room
delete from sync_checkpoints where id = any(array(
    select id from sync_checkpoints where subject = $1 and reach = $2
    order by expires_at desc offset $3
) || array(select id from sync_checkpoints where subject = $1 and expires_at <= $4))

-- name: save
insert into sync_checkpoints values ($1, $2, $3, $4, $5, $6)
on conflict (id) do update set version = $3, expires_at = $4, position = $5
