-- resolvers/engine/result_format.py describes the header that these go by.

-- name: remove
-- Up to $3 results whose headers are from $1 on and before $2.
delete from requests gone using (
    select ctid as place from requests
    where space = $space and octet_length(result) > 0
      and substring(result from 1 for 4) >= $1 and substring(result from 1 for 4) < $2
    order by substring(result from 1 for 4) limit $3
) due
where gone.space = $space and gone.ctid = due.place
returning subject, request_id, fingerprint

-- name: runs
-- The run to which each of the hashes $1 belongs.
select coalesce(run.first, ''), coalesce(run.entries, '')
from unnest($1::bytea[]) with ordinality as wanted (hash, place)
left join lateral (
    select first, entries from spent_requests where space = $space and first <= wanted.hash
    order by first desc limit 1
) run on true
order by wanted.place

-- name: put_runs
insert into spent_requests select $space, * from unnest($1::bytea[], $2::bytea[])
on conflict (space, first) do update set entries = excluded.entries

-- name: plain
select * from requests
where space = $space and octet_length(result) > 0 and substring(result from 1 for 4) >= $1
order by substring(result from 1 for 4) limit $2

-- name: rewrite
update requests r set result = changed.result
from (
    select found.ctid as place, wanted.result
    from unnest($1::text[], $2::text[], $3::bytea[]) as wanted (subject, request_id, result),
    lateral (
        select ctid from requests
        where space = $space and subject = wanted.subject and request_id = wanted.request_id limit 1
    ) found
) changed
where r.space = $space and r.ctid = changed.place
