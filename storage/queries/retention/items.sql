-- name: feed
select seq, type, resource, revision, created_at from feed where space = $space and seq > $1
order by seq limit $2

-- name: deliveries
-- The items from $1 to $2, for each such pair. The key leads with the consumer, so each is asked.
select d.seq, min(d.created_at), array_agg(c.id),
       bool_or(not c.disabled and (d.counts and d.stage < 2 or d.seq > hooked.position)) is true,
       bool_or(not c.disabled and d.stage < 2)
from consumers c
left join (
    select consumer, min(position) as position from webhooks
    where space = $space and state <> 'stopped' group by consumer
) hooked on hooked.consumer = c.id,
unnest($1::bigint[], $2::bigint[]) as span (first, last),
lateral (
    select seq, created_at, counts, stage from deliveries
    where space = $space and consumer = c.id and seq between span.first and span.last
      and type <> 'post'
    offset 0
) d
where c.space = $space
group by d.seq

-- name: remove_deliveries
with claimed as (
    delete from claims gone using (
        select found.ctid as place
        from unnest($1::bigint[], $2::bigint[]) as wanted (consumer, seq), lateral (
            select ctid from claims
            where space = $space and consumer = wanted.consumer and seq = wanted.seq limit 1
        ) found
    ) claim
    where gone.space = $space and gone.ctid = claim.place
)
delete from deliveries gone using (
    select found.ctid as place
    from unnest($1::bigint[], $2::bigint[]) as wanted (consumer, seq), lateral (
        select ctid from deliveries
        where space = $space and consumer = wanted.consumer and seq = wanted.seq limit 1
    ) found
) item
where gone.space = $space and gone.ctid = item.place

-- name: move_horizons
insert into inbox_horizons
select $space, * from unnest($1::bigint[], $2::bigint[], $3::timestamptz[])
on conflict (space, consumer) do update set seq = excluded.seq, created_at = excluded.created_at
where inbox_horizons.seq < excluded.seq

-- name: remove_items
delete from feed where space = $space and seq = any($1::bigint[])

-- name: retain_after
-- A cursor that is marked by the newest item has missed nothing.
update spaces set retained_from = greatest(least($1::bigint + 1, seq), 1)
where id = $space and retained_from <= $1

-- name: existing
select found.id from unnest($1::text[]) as wanted (id),
lateral (select id from resources where space = $space and id = wanted.id limit 1) found
