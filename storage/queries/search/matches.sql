-- name: blocks
-- Those that begin after $1 and up to $2, and whose times reach into the bounds. Newest first.
select distinct start from search_blocks
where space = $space and start > $1 and start <= $2
  and ($3::timestamptz is null or last_created >= $3)
  and ($4::timestamptz is null or first_created < $4)
  and ($5::timestamptz is null or last_modified >= $5)
  and ($6::timestamptz is null or first_modified < $6)
order by start desc

-- name: few
select count(*) <= $2 from (
    select from search_entries where space = $space and @entry_matches($1) limit $2::bigint + 1
) matches

-- name: matches
-- The first $6 documents of the feed items $4 to $5 in the order $3, after the rank ($7 … $10).
-- A score, for the lexemes $2, depends on its document alone, so it tells nothing of the others.
-- A huge text's rarest words add nothing to it.
with asked as materialized (
    select ' ^' || lexeme || ' ' as in_name, ' #' || lexeme || ' ' as in_metadata,
           ' ' || lexeme || ' ' as stated
    from unnest($2::text[]) as lexeme
)
select number, seq, resource, item, version, weight, score, label, merit
from (
    select number, seq, resource, item, version, weight, created_at,
           case when $3 <> 'name' then '' when name = '' then resource  -- it is named for its id
                else lower(left(name, 200) collate "default") end collate "C" as label,
           coalesce((
               select sum(
                   (strpos(marked, in_name) > 0)::integer * 1200
                   + (strpos(marked, in_metadata) > 0)::integer * 240
                   + coalesce(impacts[width_bucket(strpos(spaced, stated), tiers)], 0)
               ) from asked
           ), 0) / ln(weight + 8.0::float8) / 1200 as score
    from (
        select number, seq, resource, item, version, weight, created_at, name, tiers, impacts,
               ' ' || left(marked, 32000) || ' ' as marked, ' ' || left(words, 32000) || ' ' as spaced
        from search_entries
        where space = $space and @entry_matches($1) and seq between $4 and $5
          and ($11::timestamptz is null or created_at >= $11)
          and ($12::timestamptz is null or created_at < $12)
          and ($13::timestamptz is null or modified_at >= $13)
          and ($14::timestamptz is null or modified_at < $14)
          and coalesce(@dated_within($15, $16), true)
        offset 0
    ) found
    offset 0
) scored,
lateral (
    select case $3 when 'relevance' then score * 1e6
           when 'created' then extract(epoch from created_at)::float8 * 1e6 else 0 end::bigint as merit
) m
where $7::text is null or (label, -merit, -seq, -number) > ($7, $8::bigint, $9::bigint, $10::bigint)
order by label, merit desc, seq desc, number desc
limit $6

-- name: file_texts
select number, text from search_entries
where space = $space and number > 0 and number = any($1::bigint[])
