-- name: consumers
-- The $2 consumers whose oldest pending item is oldest, each with up to $3 of them counted.
-- It hops through the pending index, a probe for each of up to $1 consumers that have a backlog.
with recursive behind (consumer, since, hops) as (
    select 0::bigint, null::timestamptz, 0
    union all
    select next.consumer, next.created_at, hops + 1 from behind,
    lateral (
        select consumer, created_at from deliveries
        where consumer > behind.consumer and counts and stage < 2
        order by consumer, seq limit 1
    ) next
    where hops < $1
), worst as (
    select b.consumer, b.since, c.name, s.handle, s.space, count(*) over () as behind
    from behind b,
    lateral (select * from consumers where id = b.consumer limit 1) c,
    lateral (select * from subjects where id = c.subject limit 1) s
    where not c.disabled and s.retired_at is null
    order by b.since, b.consumer limit $2
)
select (select name from spaces where id = worst.space) as space, handle, name, since, behind,
       (
           select count(*) from (
               select from deliveries where consumer = worst.consumer and counts and stage < 2
               order by seq limit $3
           ) counted
       ) as pending
from worst

-- name: search
select coalesce(sum(feed_items_after(s.id, coalesce(p.seq, 0))), 0)::bigint as items,
       min(next.created_at) as since
from spaces s left join search_progress p on p.space = s.id,
lateral (
    select created_at from feed where space = s.id and seq > coalesce(p.seq, 0) order by seq limit 1
) next
where s.seq > coalesce(p.seq, 0)
