#!/usr/bin/env bash
# The oldest PostgreSQL that is supported serves an ordinary role, set up as docs/operating/deployment.md says.
# Arguments are further tests to run on it.
source "$(dirname "$0")/../lib.sh"
start_postgres_15
url=$POSTGRES_URL
start_server --database-url "$url/restante" --workers 2
"$MSG" doctor --database-url "$url/restante"
not_owned=$("$MSG" doctor --database-url "$url/postgres" || true)
[[ $not_owned == *"FAILED   database"*"OWNER TO"* ]] || fail "Not noticed: $not_owned"
stop "$SERVER_PID"

sql <<<"alter role restante createdb" # Each test server makes a database.
MSG_TEST_DATABASE_URL=$url/restante .venv/bin/pytest -q tests/mail/test_mailbox.py tests/server/test_metrics.py::test_lag "$@"
