-- name: standing
select holder, quota, used from quotas where space = $space and holder = any($1::text[])

-- name: recount_soon
update quotas
set removals = removals + 1, recount_at = least(recount_at, greatest($1::timestamptz, rest_until))
where space = $space

-- name: of_revision
-- The bytes that a memory revision has added.
select sum(coalesce(octet_length(body), 0) + coalesce(octet_length(metadata), 0))::bigint
from memory_versions where space = $space and collection = $1 and revision = $2
