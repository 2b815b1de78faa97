-- name: add
-- The items $3 of the resource $1, for just the consumers $2.
with item as (
    insert into broadcasts (space, resource, seq, weight, actor, created_at)
    select $space, $1::text, * from unnest($3::bigint[], $4::integer[], $5::text[], $6::timestamptz[])
), gone as (
    update listeners set until = ($3::bigint[])[1]
    where space = $space and resource = $1 and until is null
      and consumer not in (select unnest($2::bigint[]))
)
insert into listeners (space, resource, since, consumer)
select $space, $1, ($3::bigint[])[1], consumer from (
    select unnest($2::bigint[])
    except select consumer from listeners where space = $space and resource = $1 and until is null
) new (consumer)

-- name: deliver
-- Gives the consumer $1 rows of its own for those of the items $2 that are broadcasts.
insert into deliveries
select item.* from (select distinct unnest($2::bigint[])) wanted (number),
lateral @broadcasts_to($1, number - 1, number, null, asc, 1) item
