#!/usr/bin/env bash
# The oldest PostgreSQL that is supported serves an ordinary role, set up as docs/operating/deployment.md says.
# Arguments are further tests to run on it.
source "$(dirname "$0")/../lib.sh"
bin=/usr/lib/postgresql/15/bin
[[ -x $bin/postgres ]] || apt_install postgresql-15

port=$(free_port)
cluster=$SCRATCH/cluster
mkdir "$cluster"
as_user=()
if ((EUID == 0)); then
    chmod 711 "$SCRATCH"
    chown nobody "$cluster"
    as_user=(setpriv --reuid=nobody --regid=nogroup --clear-groups)
fi
as_user+=(env --chdir=/)
"${as_user[@]}" "$bin/initdb" --no-sync --username=admin --auth-local=trust \
    --auth-host=scram-sha-256 "$cluster" >/dev/null
in_background postgres "${as_user[@]}" "$bin/postgres" -D "$cluster" -h 127.0.0.1 -p "$port" -k "$cluster"
wait_until "$bin/pg_isready" --quiet --host "$cluster" --port "$port"
sql() { "$bin/psql" --quiet --no-psqlrc --set ON_ERROR_STOP=1 -h "$cluster" -p "$port" -U admin postgres; }
sed -n '/^```sql/,/^```/{/^`/!p}' docs/operating/deployment.md | sql

export PGPASSWORD=secret
url=postgresql://restante@127.0.0.1:$port
start_server --database-url "$url/restante" --workers 2
"$MSG" doctor --database-url "$url/restante"
not_owned=$("$MSG" doctor --database-url "$url/postgres" || true)
[[ $not_owned == *"FAILED   database"*"OWNER TO"* ]] || fail "Not noticed: $not_owned"
stop "$SERVER_PID"

sql <<<"alter role restante createdb" # Each test server makes a database.
MSG_TEST_DATABASE_URL=$url/restante .venv/bin/pytest -q tests/mail/test_mailbox.py tests/server/test_metrics.py::test_lag "$@"
