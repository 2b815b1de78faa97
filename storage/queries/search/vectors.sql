-- name: spaces
-- Those whose lane $1 lacks vectors of the model $2, unless another was chosen after $3.
select p.space from search_progress p
left join search_embedded e on e.space = p.space and e.lane = p.lane
where p.lane = $1 and not isempty(@unembedded(p, e, $2))
  and (e.model is null or e.model = $2 or e.chosen_at <= $3)

-- name: hold
-- Takes the lane $1 for the model $2, chosen at $3, from $4 until $5. No row if another server
-- holds it. A new model starts afresh, and its vectors replace the old ones as it goes.
with held as (
    insert into search_embedded as e (space, lane, model, chosen_at, numbers, held_until)
    values ($space, $1, $2, $3, int8multirange(), $5)
    on conflict (space, lane) do update
    set numbers = case when e.model = $2 then e.numbers else excluded.numbers end,
        model = $2, chosen_at = greatest(e.chosen_at, $3), held_until = $5
    where case when e.model = $2 then e.held_until <= $4 else e.chosen_at <= $3 end
    returning model, numbers
)
select @unembedded(p, held, $2) as waiting
from held, search_progress p where p.space = $space and p.lane = $1

-- name: release
update search_embedded set numbers = numbers + int8multirange($3::int8range), held_until = '-infinity'
where space = $space and lane = $1 and model = $2

-- name: next_passages
select number, context, @passage_text(e) as text from search_entries e
where space = $space and number > 0 and number >= $1 and number < $2 and start is not null
order by number desc limit $3

-- name: put
-- For those of the entries $1 that are still there, if the lane $5 still has the model $6.
insert into search_vectors (space, number, dated_at, signs, labels, vector)
select $space, new.number, e.dated_at, new.signs, e.labels || ' ' || $4, new.vector
from unnest($1::bigint[], $2::varbit[], $3::bytea[]) as new (number, signs, vector),
lateral (
    select dated_at, labels from search_entries
    where space = $space and number > 0 and number = new.number limit 1
) e
where exists (select from search_embedded where space = $space and lane = $5 and model = $6)
on conflict (space, number) where number > 0 do update
set signs = excluded.signs, labels = excluded.labels, vector = excluded.vector

-- name: scan
-- Of the vectors that meet any of the tsqueries $1 and are dated from $2 and before $3, the $5
-- whose signs differ least from $4.
select number, vector from search_vectors
where space = $space and number > 0 and number = any(array(
    select number from search_vectors
    where space = $space and @dated_within($2, $3)
      and search_vector(labels, '', '') @@ any((select $1::text[]::tsquery[])::tsquery[])
    order by bit_count(signs # $4::varbit), number desc
    limit $5
))

-- name: among
-- The same, of those numbered $6 or within $7. `is true` keeps the index of labels out of the plan.
select number, vector, bit_count(signs # $4::varbit) as distance from (
    select * from search_vectors
    where space = $space and number > 0 and number = any($6::bigint[]) and not number <@ $7::int8multirange
    union all
    select new.* from unnest($7::int8multirange) as numbers, lateral (
        select * from search_vectors
        where space = $space and number > 0 and number >= lower(numbers) and number < upper(numbers)
        offset 0
    ) new
) found
where @dated_within($2, $3)
  and (search_vector(labels, '', '') @@ any((select $1::text[]::tsquery[])::tsquery[])) is true
order by distance, number desc
limit $5

-- name: lacking
-- All numbers that have no vector of the model $1 yet, also those that are not given out.
select int8multirange(int8range(1, 1::bigint << 62)) - coalesce(range_agg(numbers), int8multirange())
from search_embedded where space = $space and model = $1

-- name: signs
-- The last of the next $2 numbers after $1, and those of them that have the label $3, with signs.
select max(number),
       string_agg(int8send(number) || varbit_send(signs), '') filter (where strpos(labels, $3) > 0)
from (
    select number, signs, labels from search_vectors
    where space = $space and number > 0 and number > $1 order by number limit $2
) next
