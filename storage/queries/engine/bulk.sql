-- name: reserve
-- Makes this the space's only bulk write, and reserves the resource $1 for it. Reading `spaces`
-- has Citus take the locks on the space's worker.
select pg_advisory_xact_lock(hashtext('restante bulk'), id),
       pg_advisory_xact_lock(hashtextextended($1, id))
from spaces where id = $space

-- name: unreserved
select @unreserved($1, id) from spaces where id = $space
