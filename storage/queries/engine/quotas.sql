-- name: standing
select holder, quota, used from quotas where space = $space and holder = any($1::text[])

-- name: charging
-- Takes the place of `returning id)` in the statement `flush`, whose head it ends.
-- resolvers/engine/transaction.py fills in the braces. A writer without the lock has checked no quota.
    and ($8::bigint is null or not exists (
        select from unnest({holders}::text[], {bytes}::bigint[]) as charge (holder, bytes), lateral (
            select from quotas
            where space = $space and holder = charge.holder and used + charge.bytes > quota limit 1
        ) passed
    ))
    returning id
),
charged as (
    update quotas set used = used + ({bytes}::bigint[])[array_position({holders}::text[], holder)]
    where space = $space and exists (table head) and holder = any({holders}::text[])
)

-- name: recount_soon
update quotas
set removals = removals + 1, recount_at = least(recount_at, greatest($1::timestamptz, rest_until))
where space = $space

-- name: of_revision
-- The bytes that a memory revision has added.
select sum(coalesce(octet_length(body), 0) + coalesce(octet_length(metadata), 0))::bigint
from memory_versions where space = $space and collection = $1 and revision = $2
