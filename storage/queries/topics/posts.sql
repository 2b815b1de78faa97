-- name: shown
-- A post `r` at its revision `v`. resolvers/topics/post_read.py puts this in the braces below.
select r.id, r.seq, r.parent, r.name, r.owner, r.thread, r.reply_to, r.state, r.tags, r.generation,
       r.created_at, case when r.generation > 1 then r.modified_at end as changed_at,
       v.id as revision, v.id = r.revision as latest, v.author, v.title, v.body, v.digest,
       v.attachments

-- name: at_revisions
-- Each post of $2 at the revision of $3, or at its newest where that is null.
{shown}
from unnest($2::text[], $3::bigint[]) with ordinality as wanted (id, seq, place),
lateral (select * from resources where id = wanted.id limit 1) r,
lateral (
    select * from revisions
    where space = $1 and seq = coalesce(wanted.seq, r.revision_seq) limit 1
) v
order by place

-- name: page
-- For each of $2, its posts or replies in state $3 beyond feed number $4; $8 picks the listing.
-- Up to $5 fit, within a weight of $6, counting $7 for each place in the tree.
-- A row that does not fit has no body, and tells that more follow.
{shown}
from unnest($2::text[]) as wanted (id),
lateral (
    select found.post, v.id, v.author, v.title, v.digest, v.attachments,
           case when row_number() over so_far = 1
                  or row_number() over so_far <= $5::integer
                 and sum(v.weight + $7) over so_far <= $6 then v.body end as body
    from (
        (
            select p as post, seq as place from resources p
            where $8 = 'oldest' and type = 'post' and parent = wanted.id and state = $3 and seq > $4
            order by seq limit $5 + 1
        ) union all (
            select p, -seq from resources p
            where $8 = 'newest' and type = 'post' and parent = wanted.id and state = $3 and seq < $4
            order by seq desc limit $5 + 1
        ) union all (
            select p, seq from resources p
            where $8 = 'replies' and type = 'post' and reply_to = wanted.id and state = $3
              and seq > $4
            order by seq limit $5 + 1
        )
    ) found,
    lateral (
        select * from revisions where space = $1 and seq = (found.post).revision_seq limit 1
    ) v
    window so_far as (order by found.place rows unbounded preceding)
) v,
lateral (select (v.post).*) r

-- name: revision
select seq, digest from revisions where resource = $1 and id = $2 and recipients is null

-- name: attachments
select attachments from revisions where space = $1 and seq = $2

-- name: revisions
-- For each post of $1, its revisions before feed number $2, newest first.
select page.*, s.key_id, s.public_key, s.value, s.statement
from unnest($1::text[]) as wanted (id),
lateral (
    select space, resource, seq, id, author, created_at, title, digest, size from revisions
    where resource = wanted.id and recipients is null and seq < $2
    order by seq desc limit $3
) page
left join lateral (
    select * from revision_signatures where space = page.space and seq = page.seq limit 1
) s on true
order by page.seq desc

-- name: revise
update resources
set revision = $2, revision_seq = $3, generation = generation + 1, modified_at = $4
where id = $1

-- name: id_in_use
select true from resources where id = $1

-- name: signing_key
select public_key from credentials
where id = $1 and subject = $2 and public_key is not null and revoked_at is null
  and (expires_at is null or expires_at > $3)

-- name: add_signature
insert into revision_signatures values ($1, $2, $3, $4, $5, $6)
