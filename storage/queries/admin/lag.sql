-- name: consumers
-- The $2 consumers whose oldest pending item is oldest, out of up to $1 that have a backlog.
select *, count(*) over () as behind from (
    select c.space, c.id, c.name, s.handle, oldest.created_at as since,
           (select name from spaces where id = c.space) as space_name
    from consumers c,
    lateral (
        select created_at from deliveries
        where space = c.space and consumer = c.id and counts and stage < 2 order by seq limit 1
    ) oldest,
    lateral (select * from subjects where space = c.space and id = c.subject limit 1) s
    where not c.disabled and s.retired_at is null
    limit $1
) examined
order by since, id limit $2

-- name: pending
-- Counts up to $2.
select count(*) from (
    select from deliveries where space = $space and consumer = $1 and counts and stage < 2
    order by seq limit $2
) counted

-- name: search
-- From the first item that its lane has yet to index.
select coalesce(sum(@items_after(s.id, next.before, s.seq)), 0)::bigint as items,
       min(next.created_at) as since
from (
    select s.id, s.seq, coalesce(notes.seq, 0) as notes, coalesce(mail.seq, 0) as mail
    from spaces s
    left join search_progress notes on notes.space = s.id and notes.lane = 'notes'
    left join search_progress mail on mail.space = s.id and mail.lane = 'mail'
) s,
lateral (
    select seq - 1 as before, created_at from feed
    where space = s.id and seq > least(s.notes, s.mail)
      and (seq > s.notes and @in_search_lane('notes') or seq > s.mail and @in_search_lane('mail'))
    order by seq limit 1
) next
where s.seq > least(s.notes, s.mail)
