-- name: policy
select mode, patterns, personal, ignored from secret_policies where space = $space

-- name: first_policy
insert into secret_policies values ($1, 'refuse', '[]', '{}', '{}')

-- name: set_policy
insert into secret_policies values ($space, $1, $2, $3, $4)
on conflict (space) do update set mode = $1, patterns = $2, personal = $3, ignored = $4

-- name: add_finding
insert into secret_findings values ($space, $1, $2, $3, $4, $5, $6, $7)

-- name: drop_old_findings
-- For each subject, so that nobody can push out the entries of another.
delete from secret_findings
where space = $space and subject = $1 and id <= (
    select id from secret_findings where space = $space and subject = $1
    order by id desc offset $2 limit 1
)

-- name: findings
select * from secret_findings where space = $space and id < $1 order by id desc limit $2
