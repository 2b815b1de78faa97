-- name: live
-- Up to $4 leases after the fence $2, of the holder $3 where given.
select * from leases
where space = $space and expires_at > $1 and fence > $2 and ($3::text is null or holder = $3)
order by fence limit $4

-- name: add
-- The fence is at least $8, and above the last one even if the clock goes back.
with ended as (delete from leases where space = $space and expires_at <= $7),
next as (
    update spaces set last_fence = greatest(last_fence + 1, $8) where id = $space
    returning id, last_fence
)
insert into leases select $1, id, $2, $3, $4, $5, last_fence, $6, $9 from next returning *

-- name: get
select * from leases where space = $space and id = $1 and expires_at > $2

-- name: renew
update leases set expires_at = $2 where space = $space and id = $1 returning *

-- name: release
delete from leases where space = $space and id = $1
