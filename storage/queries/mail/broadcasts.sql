-- name: add
insert into broadcasts (space, resource, seq, weight, actor, created_at)
select $space, * from unnest($1::text[], $2::bigint[], $3::integer[], $4::text[], $5::timestamptz[])

-- name: listen
-- From the item $3 on, the resource $1 is heard by just the consumers $2.
with gone as (
    update listeners set until = $3
    where space = $space and resource = $1 and until is null
      and consumer not in (select unnest($2::bigint[]))
)
insert into listeners (space, resource, since, consumer)
select $space, $1, $3, consumer from (
    select unnest($2::bigint[])
    except select consumer from listeners where space = $space and resource = $1 and until is null
) new (consumer)

-- name: deliver
-- Gives the consumer $1 rows of its own for those of the items $2 that are broadcasts.
insert into deliveries
select item.* from (select distinct unnest($2::bigint[])) wanted (number),
lateral @broadcasts_to($1, number - 1, number, null, asc, 1) item
