-- name: reserve
-- Gives the resource id of the first attempt. $1 to $5 are the request's row.
with pending as (
    insert into requests values ($space, $1, $2, $3, $4, $5, '') on conflict do nothing
)
insert into reservations as held values ($1, $2, $space, $6, $7, $8)
on conflict (space, subject, request_id) do update
set keys = held.keys || excluded.keys, expires_at = greatest(held.expires_at, excluded.expires_at)
returning resource

-- name: end_reservation
-- Discards its blobs unless they are referenced: those in $4 at $5, others when it would expire.
with freed as (
    delete from requests
    where space = $space and subject = $1 and request_id = $2 and result = ''
      and exists (
          select from reservations
          where space = $space and subject = $1 and request_id = $2 and resource = $3
      )
), discarded as (
    insert into discarded_blobs
    select $space, staged.key, min(staged.due) from (
        select unnest(keys) as key, expires_at as due from reservations
        where space = $space and subject = $1 and request_id = $2 and resource = $3
        union all select unnest($4::text[]), $5::timestamptz
    ) staged
    where (select 1 from blob_references where space = $space and key = staged.key limit 1) is null
    group by staged.key
    on conflict do nothing
)
delete from reservations
where space = $space and subject = $1 and request_id = $2 and resource = $3 returning expires_at

-- name: expired_reservations
select space, subject, request_id from reservations where expires_at <= $1
order by expires_at limit $2

-- name: reservation
select resource, expires_at from reservations
where space = $space and subject = $1 and request_id = $2

-- name: due_blobs
select space, key, (
    select 1 from blob_references r where r.space = d.space and r.key = d.key limit 1
) is not null as kept
from discarded_blobs d where due <= $1 order by due limit $2

-- name: forget_blobs
delete from discarded_blobs where space = $space and key = any($1::text[]) and due <= $2
