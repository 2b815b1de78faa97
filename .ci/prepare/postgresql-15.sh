#!/usr/bin/env bash
# The oldest PostgreSQL that is supported. tests/admin/test_restore.py restores a backup into it.
source "$(dirname "$0")/../lib.sh"

[[ -x /usr/lib/postgresql/15/bin/postgres ]] || conda_env postgresql-15 'postgresql=15'
