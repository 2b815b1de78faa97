-- name: page
select grantee,
       exists (
           select from grants where space = $space and grantee = g.grantee and resource = '~memory'
       ) as memory
from grants g where space = $space and resource = '~mail' and grantee > $1
order by grantee limit $2
