-- name: flush
with stages as (
    update deliveries d set stage = changed.stage
    from (
        select found.ctid as place, max(wanted.stage) as stage
        from unnest($1::stage_change[]) wanted, lateral (
            select ctid from deliveries
            where space = $space and consumer = wanted.consumer and seq = any(wanted.seqs) offset 0
        ) found
        group by place
    ) changed
    where d.space = $space and d.ctid = changed.place
),
claimed as (
    insert into claims select * from unnest($3::claims[])
    on conflict (space, consumer, seq) do update
    set attempt = excluded.attempt, nonce = excluded.nonce, until = excluded.until
)
insert into checkpoints
select space, consumer, scope, max(seq) from unnest($2::checkpoints[]) group by 1, 2, 3
on conflict (space, consumer, scope) do update set seq = greatest(checkpoints.seq, excluded.seq)
