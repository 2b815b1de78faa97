-- name: shown
-- A post `r` at its revision `v`. resolvers/topics/post_read.py puts this in the braces below.
select r.id, r.seq, r.parent, r.name, r.owner, r.thread, r.reply_to, r.state, r.tags, r.generation,
       r.created_at, case when r.generation > 1 then r.modified_at end as changed_at,
       v.id as revision, v.id = r.revision as latest, v.author, v.title, v.body, v.digest,
       v.attachments

-- name: at_revisions
-- Each post of $1 at the revision of $2, or at its newest where that is null.
{shown}
from unnest($1::text[], $2::bigint[]) with ordinality as wanted (id, seq, place),
lateral (select * from resources where space = $space and id = wanted.id limit 1) r,
lateral (
    select * from revisions
    where space = $space and seq = coalesce(wanted.seq, r.revision_seq) limit 1
) v
order by place

-- name: page
-- For each of $1, its posts or replies in state $2 beyond feed number $3; $7 picks the listing.
-- With $8, a topic's are only the replies in that discussion. `is not distinct from` keeps
-- those to the index of threads.
-- Up to $4 fit, within a weight of $5, counting $6 for each place in the tree.
-- A row that does not fit has no body, and tells that more follow.
{shown}
from unnest($1::text[]) as wanted (id),
lateral (
    select found.post, v.id, v.author, v.title, v.digest, v.attachments,
           case when row_number() over so_far = 1
                  or row_number() over so_far <= $4::integer
                 and sum(v.weight + $6) over so_far <= $5 then v.body end as body
    from (
        (
            select p as post, seq as place from resources p
            where space = $space and $7 = 'oldest' and type = 'post' and parent = wanted.id
              and state = $2 and seq > $3 and $8::text is null
            order by seq limit $4 + 1
        ) union all (
            select p, -seq from resources p
            where space = $space and $7 = 'newest' and type = 'post' and parent = wanted.id
              and state = $2 and seq < $3 and $8 is null
            order by seq desc limit $4 + 1
        ) union all (
            select p, seq from resources p
            where space = $space and $7 = 'oldest' and thread = $8 and seq > $3
              and (type, parent, state) is not distinct from ('post', wanted.id, $2)
            order by seq limit $4 + 1
        ) union all (
            select p, -seq from resources p
            where space = $space and $7 = 'newest' and thread = $8 and seq < $3
              and (type, parent, state) is not distinct from ('post', wanted.id, $2)
            order by seq desc limit $4 + 1
        ) union all (
            select p, seq from resources p
            where space = $space and $7 = 'replies' and type = 'post' and reply_to = wanted.id
              and state = $2
              and seq > $3
            order by seq limit $4 + 1
        )
    ) found,
    lateral (
        select * from revisions where space = $space and seq = (found.post).revision_seq limit 1
    ) v
    window so_far as (order by found.place rows unbounded preceding)
) v,
lateral (select (v.post).*) r

-- name: revision
select seq, digest from revisions
where space = $space and resource = $1 and id = $2 and recipients is null

-- name: attachments
select attachments from revisions where space = $space and seq = $1

-- name: revisions
-- For each post of $1, its revisions before feed number $2, newest first.
select page.*, s.key_id, s.public_key, s.value, s.statement
from unnest($1::text[]) as wanted (id),
lateral (
    select resource, seq, id, author, created_at, title, digest, size from revisions
    where space = $space and resource = wanted.id and recipients is null and seq < $2
    order by seq desc limit $3
) page
left join lateral (
    select * from revision_signatures where space = $space and seq = page.seq limit 1
) s on true
order by page.seq desc

-- name: revise
update resources
set revision = $2, revision_seq = $3, generation = generation + 1, modified_at = $4
where space = $space and id = $1

-- name: signing_key
select public_key from credentials
where space = $space and id = $1 and subject = $2 and public_key is not null and revoked_at is null
  and (expires_at is null or expires_at > $3)

-- name: add_signature
insert into revision_signatures values ($space, $1, $2, $3, $4, $5)
