-- name: named
select * from tools where name = $1 for key share

-- name: put
insert into tools values ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)
on conflict (name) do update
set (revision, description, input_schema, url, origin, idempotent, timeout_seconds, secret)
  = ($3, $4, $5, $6, $7, $8, $9, $10)
returning *

-- name: remove
delete from tools where name = $1

-- name: grant
insert into tool_grants values ($space, $1, $2) on conflict do nothing

-- name: ungrant
delete from tool_grants where space = $space and grantee = $1 and tool = $2

-- name: all
select *, octet_length(input_schema) + 16384 as weight from tools
where name > $1 order by name limit $2

-- name: grantees
select '/' || (select name from spaces where id = g.space) || '/' || coalesce(
    (select '@' || handle from subjects where space = g.space and id = g.grantee), '*'
)
from tool_grants g where tool = $1 limit 100

-- name: granted
-- The tool with the id or name $2, if the subject $1 may run it.
select t.*, exists (select from outbound_targets where origin = t.origin) as trusted
from tools t
where (id = $2 or name = $2)
  and exists (
      select from tool_grants where space = $space and grantee in ($1, '*') and tool = t.name
  )

-- name: page
select t.*, octet_length(input_schema) + 8192 as weight
from (
    (select tool from tool_grants where space = $space and grantee = $1 and tool > $2
     order by tool limit $3)
    union
    (select tool from tool_grants where space = $space and grantee = '*' and tool > $2
     order by tool limit $3)
    order by tool limit $3
) mine, lateral (select * from tools where name = mine.tool limit 1) t
order by name
