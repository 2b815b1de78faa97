-- name: changes
select seq, type, event, resource from feed
where space = $space and seq > $1 and seq <= $2 order by seq limit $3

-- name: has_older_child
select exists (select from resources where space = $space and parent = $1 and seq <= $2)

-- name: checkpoint
select version, position from sync_checkpoints where space = $space and id = $1 and expires_at > $2

-- name: make_room
delete from sync_checkpoints where space = $space and id = any(array(
    select id from sync_checkpoints where space = $space and subject = $1 and reach = $2
    order by expires_at desc offset $3
) || array(select id from sync_checkpoints
where space = $space and subject = $1 and expires_at <= $4))

-- name: save
insert into sync_checkpoints values ($space, $1, $2, $3, $4, $5, $6)
on conflict (space, id) do update set version = $3, expires_at = $4, position = $5
