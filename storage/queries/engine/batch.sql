-- name: stored_requests
select found.*
from unnest($1::text[], $2::text[]) as wanted (subject, request_id),
lateral (
    select * from requests
    where space = $space and subject = wanted.subject and request_id = wanted.request_id
    union all select * from @spent($space, wanted.subject, wanted.request_id) used
    limit 1
) found
