-- name: backlog
-- The consumers after ($1, $2), each with its pending items counted up to $4.
select page.subject, page.handle, page.name, pending.* from (
    select c.id, c.subject, s.handle, c.name from subjects s,
    lateral (
        select * from consumers where space = $space and subject = s.id and not disabled offset 0
    ) c
    where s.space = $space and s.retired_at is null and s.handle >= $1
      and (s.handle, c.name) > ($1, $2)
    order by s.handle, c.name limit $3
) page,
lateral (
    select count(*), min(created_at) as oldest_at from (
        select created_at from deliveries
        where space = $space and consumer = page.id and counts and stage < 2
        order by seq limit $4
    ) counted
) pending
order by page.handle, page.name

-- name: subject_backlog
-- How many items are pending for each subject of $1, from up to $2 of each of its consumers.
select wanted.subject, count(distinct pending.seq) from unnest($1::text[]) as wanted (subject),
lateral (
    select id from consumers
    where space = $space and subject = wanted.subject and not disabled offset 0
) c,
lateral (
    select seq from deliveries
    where space = $space and consumer = c.id and counts and stage < 2 order by seq limit $2
) pending
group by wanted.subject

-- name: total_backlog
select count(*) from subjects s,
lateral (
    select id from consumers where space = $space and subject = s.id and not disabled offset 0
) c,
lateral (
    select from deliveries
    where space = $space and consumer = c.id and counts and stage < 2 order by seq limit $1
) pending
where s.space = $space and s.retired_at is null

-- name: uncounted
-- Each space with news: how far it is counted, where its next $1 items end, and its head.
select s.id, coalesce(p.seq, 0) as counted, coalesce((
    select seq from feed where space = s.id and seq > coalesce(p.seq, 0)
    order by seq offset $1::integer - 1 limit 1
), s.seq) as last, s.seq
from spaces s left join traffic_progress p on p.space = s.id
where s.seq > coalesce(p.seq, 0)

-- name: count
-- Adds the feed items in ($1, $2], unless another server has just done so.
with moved as (
    insert into traffic_progress values ($space, $2)
    on conflict (space) do update set seq = $2 where traffic_progress.seq = $1
    returning space
), counted as materialized @traffic_between($1, $2)
insert into traffic select counted.* from moved, counted
on conflict (space, minute) do update set
    messages = traffic.messages + excluded.messages,
    posts = traffic.posts + excluded.posts,
    revisions = traffic.revisions + excluded.revisions,
    processed = traffic.processed + excluded.processed

-- name: sample
insert into traffic (space, minute, backlog)
values ($space, date_bin('1 minute', $1::timestamptz, timestamptz 'epoch'), $2)
on conflict (space, minute) do update set backlog = excluded.backlog

-- name: traffic
-- From $1 on, in buckets of $2. Of the feed up to $3 that is not yet counted, the newest $4 items
-- are counted here. One statement, so that no item is counted twice.
select date_bin($2::interval, minute, $1::timestamptz) as start,
       sum(messages) as messages, sum(posts) as posts, sum(revisions) as revisions,
       sum(processed) as processed,
       (array_agg(backlog order by minute desc) filter (where backlog is not null))[1] as backlog
from (
    select * from traffic where space = $space and minute >= $1
    union all
    select newest.*
    from (select coalesce(max(seq), 0) as seq from traffic_progress where space = $space) counted,
    lateral (
        select coalesce((
            select seq from feed where space = $space and seq > counted.seq and seq <= $3
            order by seq desc offset $4 limit 1
        ), counted.seq) as seq
    ) start,
    lateral @traffic_between(start.seq, $3) newest
    where minute >= $1
) minutes
group by 1

-- name: backlog_before
select backlog from traffic where space = $space and minute < $1 and backlog is not null
order by minute desc limit 1

-- name: webhooks
-- Each with its last attempt. With $3, only those that fail and have not ended by $4.
select page.*, attempt.problem, attempt.started_at from (
    select found.* from subjects s,
    lateral (
        select * from webhooks
        where space = $space and subject = s.id and id < $1
          and (not $3 or failures > 0 and state <> 'stopped' and expires_at > $4)
        order by id desc limit $2
    ) found
    where s.space = $space
    order by found.id desc limit $2
) page
left join lateral (
    select problem, started_at from webhook_attempts
    where space = $space and webhook = page.id and number = page.attempts limit 1
) attempt on true
order by page.id desc

-- name: jobs
select found.* from subjects s,
lateral (
    select id, subject, tool, tool_name, state, attempts, status, error, created_at, finished_at
    from jobs where space = $space and subject = s.id and id < $1 order by id desc limit $2
) found
where s.space = $space
order by found.id desc limit $2
