-- name: facts
select split_part(current_setting('server_version'), ' ', 1) as version,
       current_setting('transaction_read_only') = 'on' as read_only,
       coalesce(has_schema_privilege(current_schema(), 'create'), false) as may_create,
       to_regclass('migrations') is not null as migrated

-- name: migrations
select name from migrations
