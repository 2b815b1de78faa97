-- name: stored
-- What the space stores, by kind, subject and place. The rows of the kind `counted` are the
-- counters of its quotas, from the same snapshot.
select kind, subject, place, sum(bytes)::bigint as bytes from (
    select case when recipients is null then 'posts' else 'mail' end as kind, author as subject,
           case when recipients is null then (
               select parent from resources where space = $space and id = v.resource
           ) end as place,
           size + coalesce(octet_length(title), 0) + coalesce(octet_length(metadata), 0) as bytes
    from revisions v where space = $space and content is null
    union all
    select case holder.type when 'message' then 'mail' when 'post' then 'posts'
               when 'collection' then 'memory' else 'files' end,
           first.author,
           case when file.state = 'deleted' then file.id when holder.type = 'post' then holder.parent
               when holder.type <> 'message' then holder.id end,
           first.size
    from (
        select distinct on (content) author, resource, size from revisions
        where space = $space and content is not null order by content, seq
    ) first,
    lateral (select * from resources where space = $space and id = first.resource limit 1) file,
    lateral (select * from resources where space = $space and id = file.parent limit 1) holder
    union all
    select 'files', t.subject, null, part.size from transfers t,
    lateral (select size from extents where space = $space and content = t.id offset 0) part
    where t.space = $space and t.sweep_at is not null and t.state = 'open'
    union all
    select case when v.replaced then 'memory_history' else 'memory' end, made.author, collection,
           v.bytes
    from (
        select collection, revision, replaced, sum(bytes) as bytes from (
            select collection, revision, bytes,
                   revision < max(base) over (partition by collection, path) as replaced
            from (
                select collection, path, revision, coalesce(base, revision) as base,
                       coalesce(octet_length(body), 0) + coalesce(octet_length(metadata), 0) as bytes
                from memory_versions where space = $space offset 0
            ) sized
        ) versions group by 1, 2, 3
    ) v
    left join lateral (
        select author from memory_revisions
        where space = $space and collection = v.collection and revision = v.revision limit 1
    ) made on true
    union all
    select 'git', r.owner, g.id, g.size + g.lfs_size from git_repositories g,
    lateral (select owner from resources where space = $space and id = g.id limit 1) r
    where g.space = $space
    union all
    select 'counted', holder, null, used from quotas where space = $space
) parts group by 1, 2, 3

-- name: tables
select relname as name, pg_total_relation_size(oid) as bytes from pg_class
where relkind = 'r' and relnamespace = current_schema()::regnamespace order by 2 desc, 1
