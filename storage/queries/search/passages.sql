-- In the first two, $1 are tsqueries for what the caller may see, and $2 and $3 bound the date.

-- name: counts
-- How many of those passages meet each tsquery of $4. The label $5 is on one passage in $6, and
-- where at least $7 of these meet it, the count is estimated from them.
select case when sampled >= $7 then sampled * $6 else (
    select count(*) from search_entries
    where space = $space and @entry_matches(queries) and @dated_within($2, $3)
) end
from unnest($4::text[]) with ordinality as asked (wording, place),
lateral (
    select array_agg(query || '&' || wording) as queries,
           array_agg(query || '&' || wording || '&' || $5) as of_sample
    from unnest($1::text[]) as query
) narrowed,
lateral (
    select count(*) as sampled from search_entries
    where space = $space and @entry_matches(of_sample) and @dated_within($2, $3)
) sample
order by place

-- name: best
-- The $4 that score highest for the lexemes $6, which are forms of the terms $5 and weigh $7.
with asked as materialized (
    select term, ' ' || lexeme || ' ' as form, weight
    from unnest($5::integer[], $6::text[], $7::float8[]) as given (term, lexeme, weight)
    order by term
)
select number from (
    select number, seq, dated_at, tiers, impacts, @passage_words() from search_entries
    where space = $space and @entry_matches($1) and @dated_within($2, $3)
    offset 0
) found
order by @passage_score() desc nulls last, dated_at desc, seq desc, number desc
limit $4

-- name: passages
-- Those numbered $1, with their vectors if they are of the model whose label is $2.
select resource, item, version, number, passage, start, context, dated_at,
       @passage_text(e) as text, (
           select vector from search_vectors v
           where v.space = $space and v.number > 0 and v.number = e.number
             and strpos(v.labels, $2) > 0
       ) as vector
from search_entries e
where space = $space and number > 0 and number = any($1::bigint[])
order by seq desc, number

-- name: best_of_documents
-- For each document ($1, $2), its passage that has the text $4 or else most of the lexemes $3.
-- Under a bound on the date, $5 and $6, a passage of several must have one of them.
with asked as materialized (
    select lexeme as term, ' ' || lexeme || ' ' as form, 1 as weight
    from unnest($3::text[]) as lexeme
)
select best.*
from unnest($1::text[], $2::text[]) with ordinality as wanted (resource, item, place),
lateral (
    select resource, item, version, start, context, dated_at, text
    from (
        select resource, item, version, passage, start, context, dated_at, tiers, impacts,
               @passage_text(e) as text, @passage_words()
        from search_entries e
        where space = $space and resource = wanted.resource and item = wanted.item
          and resource <> '' and start is not null and @dated_within($5, $6)
        offset 0
    ) passages,
    lateral (select @passage_score() as score, strpos(lower(text), lower($4)) > 0 as has_text) fit
    where coalesce($5, $6) is null or passage = 0 or has_text or score is not null
    order by has_text desc, score desc nulls last, passage
    limit 1
) best
order by place

-- name: unembedded
-- How many of the entries that meet any of $1 have a number in $2. At most $3.
select count(*) from (
    select from search_entries
    where space = $space and @entry_matches($1) and number <@ $2::int8multirange limit $3
) waiting

-- name: incomplete
-- The newest $2 of the entries that meet any of $1, unread ones last, and how many are unread.
select resource, item, version, omission, count(*) filter (where omission = 'unread') over () as unread
from search_entries where space = $space and @entry_matches($1)
order by omission = 'unread', seq desc, number
limit $2
