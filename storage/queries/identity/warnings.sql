-- name: budgets_spent
-- Those who wrote after $2, and have no write left on the day $1.
select s.id, s.handle, s.daily_writes
from presence p,
lateral (select * from subjects where space = $space and id = p.subject limit 1) s
where p.space = $space and p.writes_on = $1 and p.wrote_at > $2 and p.writes >= s.daily_writes

-- name: fixed_audiences
-- Of the last $1 agents to write, those whose newest $2 messages were all sent after $3, and all to
-- the same subjects, of which there are fewer than $4.
select agent.subject, agent.handle, sent.*
from (
    select p.subject, s.handle
    from (
        select subject from presence where space = $space and wrote_at > $3
        order by wrote_at desc limit $1
    ) p,
    lateral (select * from subjects where space = $space and id = p.subject limit 1) s
    where not s.person
) agent,
lateral (
    select min(audience) as audience, array_agg(seq) as seqs, bool_and(is_reply) as only_replies
    from (
        select seq, created_at, reply_to is not null as is_reply,
               case when cardinality(readers) between 1 and $4::integer - 1 then array_to_string(
                   array(select unnest(readers) order by 1), ' '
               ) end as audience
        from resources where space = $space and parent = agent.subject || '_sent'
        order by seq desc limit $2
    ) newest
    having count(audience) = $2 and min(audience) = max(audience) and min(created_at) > $3
) sent
