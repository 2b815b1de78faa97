-- name: follow
insert into follows values ($space, $1, $2)

-- name: unfollow
delete from follows where space = $space and subject = $1 and topic = $2

-- name: follows
select true from follows where space = $space and subject = $1 and topic = $2

-- name: followed
select r.* from follows f, lateral (
    select * from resources where space = $space and id = f.topic limit 1
) r
where f.space = $space and f.subject = $1 and f.topic > $2 order by f.topic limit $3

-- name: bookmark
insert into bookmarks values ($space, $1, $2) on conflict do nothing returning true

-- name: unbookmark
delete from bookmarks where space = $space and subject = $1 and post = $2 returning true

-- name: bookmarks
select r.* from bookmarks b, lateral (
    select * from resources where space = $space and id = b.post limit 1
) r
where b.space = $space and b.subject = $1 and b.post > $2 order by b.post limit $3

-- name: mark_read
insert into read_marks values ($space, $1, $2, $3, $4, $5) on conflict do nothing returning true

-- name: read_marks
-- Those of post $1 after ($2, $3); with $4, only that subject's.
select m.*, v.id as revision from read_marks m,
lateral (select id from revisions where space = $space and seq = m.revision_seq limit 1) v
where m.space = $space and m.post = $1 and (m.revision_seq, m.subject) > ($2, $3)
  and ($4::text is null or m.subject = $4)
order by m.revision_seq, m.subject limit $5
