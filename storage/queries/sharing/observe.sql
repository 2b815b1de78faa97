-- name: page
select grantee,
       exists (
           select from grants where space = $1 and grantee = g.grantee and resource = '~memory'
       ) as memory
from grants g where space = $1 and resource = '~mail' and grantee > $2
order by grantee limit $3
