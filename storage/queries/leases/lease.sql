-- name: live
-- Up to $5 leases after the fence $3, of the holder $4 where given.
select * from leases
where space = $1 and expires_at > $2 and fence > $3 and ($4::text is null or holder = $4)
order by fence limit $5

-- name: add
-- A trigger adds the space's offset to the feed number $7. That makes the fence at least $10, and
-- the offset never shrinks, even if the clock goes back.
with ended as (delete from leases where space = $2 and expires_at <= $9),
lifted as (
    insert into fence_offsets values ($2, greatest($10::bigint - $7::bigint, 0))
    on conflict (space) do update set amount = greatest(fence_offsets.amount, excluded.amount)
    returning space
)
insert into leases select $1, space, $3, $4, $5, $6, $7, $8 from lifted returning *

-- name: get
select * from leases where id = $2 and space + 0 = $1 and expires_at > $3

-- name: renew
update leases set expires_at = $2 where id = $1 returning *

-- name: release
delete from leases where id = $1
