-- name: revisions
select seq, title, media_type, content, size, digest
from revisions where space = $space and seq = any($1::bigint[])

-- name: add_extents
insert into extents select * from unnest($1::extents[])

-- name: extents
-- Up to $4 extents of content $1 that hold bytes of [$2, $3).
select * from extents
where space = $space and content = $1 and start < $3 and start >= coalesce(
    (
        select start from extents where space = $space and content = $1 and start <= $2
        order by start desc limit 1
    ), 0
) and start + size > $2
order by start limit $4

-- name: add_attached
insert into attached_files
select $space, reader, original, attachment
from unnest($1::text[]) as reader, unnest($2::text[], $3::text[]) as pair (original, attachment)

-- name: attached
select attachment from attached_files where space = $space and reader = $1 and original = $2
order by attachment desc limit 100

-- name: add_source
insert into sources values ($space, $1, $2, $3) on conflict do nothing

-- name: in_folder
select * from resources
where space = $space and parent = $1 and seq > $2 and type = 'file' and state = 'active'
order by seq limit $3
