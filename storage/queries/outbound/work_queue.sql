-- name: add
insert into work_queue (id, space, lane, due) values ($1, $space, $2, $3)

-- name: nudge
update work_queue
set nudged = $2,
    due = case when state = 'leased' then due else $2 end,
    state = case when state = 'leased' then state else 'waiting' end
where space = $space and id = $1

-- name: lanes_due
-- Those that have waited longest come first.
select space, lane from work_queue where due <= $1 group by space, lane order by min(due)

-- name: dequeue
-- Takes until $3 up to $4 items of the lane $1 that are due at $2.
update work_queue
set state = 'leased', due = $3, nudged = null,
    -- From the clock, so that a worker from before a failover never has the same fencing token.
    fence = greatest(fence + 1, @clock())
where space = $space and id = any(array(
    select id from work_queue where space = $space and lane = $1 and due <= $2
    order by due limit $4 for update skip locked
))
returning id, space, lane, fence
