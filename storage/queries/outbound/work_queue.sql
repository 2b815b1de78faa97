-- name: add
insert into tasks (id, space, lane, due) values ($1, $2, $3, $4)

-- name: nudge
update tasks
set nudged = $2,
    due = case state when 'leased' then due else $2 end,
    state = case state when 'leased' then state else 'waiting' end
where id = $1

-- name: dequeue
-- Takes until $2 what is due at $1. $3 has each kind's slots a lane, $4 each lane's busy slots.
with recursive lanes (lane) as (
    select min(lane) from tasks
    union all
    select (select min(lane) from tasks where lane > lanes.lane) from lanes where lane is not null
)
update tasks set state = 'leased', due = $2, nudged = null,
    -- By the clock, so that a worker from before a failover never holds the new fence.
    fence = greatest(fence + 1, (extract(epoch from clock_timestamp()) * 1e6)::bigint)
where id = any(array(
    select free.id from lanes, lateral (
        select id from tasks where lane = lanes.lane and due <= $1
        order by due
        limit coalesce(($3::jsonb ->> split_part(lanes.lane, ' ', 1))::integer, 0)
            - coalesce(($4::jsonb ->> lanes.lane)::integer, 0)
        for update skip locked
    ) free
))
returning id, space, lane, fence
