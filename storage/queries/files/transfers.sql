-- name: open
insert into transfers select * from unnest($1::transfers[])

-- name: transfer
select * from transfers where space = $space and id = $1

-- name: start_stream
update transfers set latest_stream = $2 where space = $space and id = $1

-- name: part_at
select * from extents where space = $space and content = $1 and start = $2

-- name: accepted_keys
select key from extents where space = $space and key = any($1::text[])

-- name: add_part
with part as (insert into extents values ($1, $2, $3, $4, $5, $6))
update transfers
set received = received + int8multirange(int8range($2, $2 + $3)), generation = generation + 1
where space = $space and id = $1

-- name: seal
update transfers
set state = 'sealed', size = $2, digest = $3, output = $4, generation = generation + 1,
    sweep_at = null
where space = $space and id = $1

-- name: cancel
update transfers set state = 'cancelled', generation = generation + 1, sweep_at = $2
where space = $space and id = $1 and state = 'open'

-- name: to_sweep
select space, id from transfers where sweep_at <= $1 order by sweep_at limit $2

-- name: sweep
-- Closes a transfer that is due at $2, and discards up to $3 of its parts.
with due as (select id from transfers where space = $space and id = $1 and sweep_at <= $2),
parts as (
    delete from extents
    where space = $space and key = any(array(
        select key from extents where space = $space and content = (
            select id from due
        ) order by start limit $3::integer
    ))
    returning key
),
discarded as (insert into discarded_blobs select $space, key, $2 from parts on conflict do nothing)
update transfers
set state = case state when 'open' then 'expired' else state end, received = '{}',
    sweep_at = case when (select count(*) from parts) = $3 then sweep_at end
where space = $space and id = (select id from due)
