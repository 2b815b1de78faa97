-- name: backlog
-- The consumers after ($2, $3), each with its pending items counted up to $5.
select page.subject, page.handle, page.name, pending.* from (
    select c.id, c.subject, s.handle, c.name from subjects s,
    lateral (select * from consumers where subject = s.id and not disabled offset 0) c
    where s.space = $1 and s.retired_at is null and s.handle >= $2 and (s.handle, c.name) > ($2, $3)
    order by s.handle, c.name limit $4
) page,
lateral (
    select count(*), min(created_at) as oldest_at from (
        select created_at from deliveries where consumer = page.id and counts and stage < 2
        order by seq limit $5
    ) counted
) pending
order by page.handle, page.name

-- name: total_backlog
select count(*) from subjects s,
lateral (select id from consumers where subject = s.id and not disabled offset 0) c,
lateral (
    select from deliveries where consumer = c.id and counts and stage < 2 order by seq limit $2
) pending
where s.space = $1 and s.retired_at is null

-- name: uncounted
-- Each space with news: how far it is counted, where its next $1 items end, and its head.
select s.id, coalesce(p.seq, 0) as counted, coalesce((
    select seq from feed where space = s.id and seq > coalesce(p.seq, 0)
    order by seq offset $1::integer - 1 limit 1
), s.seq) as last, s.seq
from spaces s left join traffic_progress p on p.space = s.id
where s.seq > coalesce(p.seq, 0)

-- name: count
-- Adds the feed items in ($2, $3], unless another server has just done so.
with moved as (
    insert into traffic_progress values ($1, $3)
    on conflict (space) do update set seq = $3 where traffic_progress.seq = $2
    returning space
)
insert into traffic select counted.* from moved, count_traffic($1, $2, $3) counted
on conflict (space, minute) do update set
    messages = traffic.messages + excluded.messages,
    posts = traffic.posts + excluded.posts,
    revisions = traffic.revisions + excluded.revisions,
    processed = traffic.processed + excluded.processed

-- name: sample
insert into traffic (space, minute, backlog)
values ($1, date_bin('1 minute', $2::timestamptz, timestamptz 'epoch'), $3)
on conflict (space, minute) do update set backlog = excluded.backlog

-- name: traffic
-- From $2 on, in buckets of $3. Of the feed up to $4 that is not yet counted, the newest $5 items
-- are counted here. One statement, so that no item is counted twice.
select date_bin($3::interval, minute, $2::timestamptz) as start,
       sum(messages) as messages, sum(posts) as posts, sum(revisions) as revisions,
       sum(processed) as processed,
       (array_agg(backlog order by minute desc) filter (where backlog is not null))[1] as backlog
from (
    select * from traffic where space = $1 and minute >= $2
    union all
    select newest.*
    from (select coalesce(max(seq), 0) as seq from traffic_progress where space = $1) counted,
    count_traffic($1, coalesce((
        select seq from feed where space = $1 and seq > counted.seq and seq <= $4
        order by seq desc offset $5 limit 1
    ), counted.seq), $4) newest
    where minute >= $2
) minutes
group by 1

-- name: backlog_before
select backlog from traffic where space = $1 and minute < $2 and backlog is not null
order by minute desc limit 1

-- name: webhooks
select found.* from subjects s,
lateral (select * from webhooks where subject = s.id and id < $2 order by id desc limit $3) found
where s.space = $1
order by found.id desc limit $3

-- name: jobs
select found.* from subjects s,
lateral (
    select id, subject, tool, tool_name, state, attempts, status, error, created_at, finished_at
    from jobs where subject = s.id and id < $2 order by id desc limit $3
) found
where s.space = $1
order by found.id desc limit $3
