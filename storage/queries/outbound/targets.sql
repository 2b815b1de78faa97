-- name: allow
insert into outbound_targets values ($1) on conflict do nothing

-- name: forbid
delete from outbound_targets where origin = $1 returning origin

-- name: allowed
select true from outbound_targets where origin = $1

-- name: page
select origin from outbound_targets where origin > $1 order by origin limit $2
