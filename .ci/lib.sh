# Helpers for the scripts in .ci/checks and .ci/prepare:  source "$(dirname "$0")/../lib.sh"
# Sourcing this makes errors fatal, moves to the repository's root and sets:
#   ROOT     that root
#   SCRATCH  a temporary folder outside it, removed on exit
#   MSG      the msg command that start_server runs
set -euo pipefail
unset PYTHONDONTWRITEBYTECODE # as in the Makefile

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
SCRATCH=$(mktemp -d)
MSG=$ROOT/.venv/bin/msg
cd "$ROOT"
make --silent .venv/.installed

# A release by somebody else must not change a commit's outcome. What no lock file pins is
# installed as it was on this day.
PACKAGES_AS_OF=2027-01-02T00:00:00Z
export npm_config_before=$PACKAGES_AS_OF

background_pids=()
declare -A stop_seconds=()

fail() {
    echo "$*" >&2
    exit 1
}

# conda_env NAME SPEC...: install from conda-forge into .tools/NAME and put it first on PATH.
conda_env() {
    local prefix=$ROOT/.tools/$1
    shift
    {
        flock 9 # Checks run side by side.
        if [[ $(cat "$prefix/.specs" 2>/dev/null) != "$*" ]]; then
            rm -rf "$prefix"
            micromamba create --quiet --yes --prefix "$prefix" --override-channels -c conda-forge "$@"
            echo "$*" >"$prefix/.specs"
        fi
    } 9>"$ROOT/.tools/conda.lock"
    PATH=$prefix/bin:$PATH
}

# apt_install PACKAGE...: install Debian packages unless they are all there.
apt_install() {
    flock 9
    [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$@" 2>&1 | sort -u) == installed ]] && return
    apt-get update -qq 9>&-
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends "$@" 9>&-
} 9>"$ROOT/.tools/apt.lock"

# free_port [COUNT]: print that many different free loopback ports. Each is left in TIME_WAIT, so
# for a minute a server can take it by number, but Linux gives it to nobody as a free one.
free_port() {
    "$ROOT/.venv/bin/python" -c '
import socket, sys
held = [socket.create_server(("127.0.0.1", 0)) for _ in range(int(sys.argv[1]))]
for listener in held:
    with socket.create_connection(listener.getsockname()):
        listener.accept()[0].close()
print(*(listener.getsockname()[1] for listener in held))' "${1:-1}"
}

# in_background NAME COMMAND...: run until this script exits, logging to $SCRATCH/NAME.log.
# Sets BACKGROUND_PID. STOP_SECONDS is how long it gets between SIGTERM and SIGKILL.
in_background() {
    local name=$1
    shift
    "$@" >>"$SCRATCH/$name.log" 2>&1 &
    BACKGROUND_PID=$!
    background_pids+=("$BACKGROUND_PID")
    stop_seconds[$BACKGROUND_PID]=${STOP_SECONDS:-30}
    disown # Or the shell reports its death as if it were a fault.
}

# stop PID: end a process started by in_background.
stop() {
    [[ -v stop_seconds[$1] ]] || return 0
    local deadline=$((SECONDS + stop_seconds[$1]))
    unset "stop_seconds[$1]"
    kill "$1" 2>/dev/null || true
    while kill -0 "$1" 2>/dev/null; do
        ((SECONDS < deadline)) || kill -9 "$1" 2>/dev/null || true
        sleep 0.1
    done
}

# wait_until COMMAND...: wait until the last process started in the background lets it succeed.
wait_until() {
    local deadline=$((SECONDS + 90))
    until "$@"; do
        kill -0 "$BACKGROUND_PID" 2>/dev/null || fail "The process ended before this held: $*"
        ((SECONDS < deadline)) || fail "This did not hold in 90 s: $*"
        sleep 0.1
    done
}

wait_for_url() { wait_until curl --silent --fail --noproxy '*' --max-time 5 --output /dev/null "$1"; }

# wait_for_banner NAME: `msg serve` answers requests before it has made the owner and saved its URL.
wait_for_banner() { wait_until grep -qs "Restante is listening" "$SCRATCH/$1.log"; }

# start_server [ARGUMENT...]: run `msg serve` on an empty data folder. Sets SERVER_URL and
# SERVER_PID, and exports MSG_DATA, MSG_CONFIG_DIR and MSG_SERVER for later msg commands.
start_server() {
    local port
    port=$(free_port)
    SERVER_URL=http://127.0.0.1:$port
    export MSG_DATA=$SCRATCH/data-$port MSG_CONFIG_DIR=$SCRATCH/config-$port MSG_SERVER=$SERVER_URL
    in_background "server-$port" "$MSG" serve --data "$MSG_DATA" --port "$port" "$@"
    SERVER_PID=$BACKGROUND_PID
    wait_for_banner "server-$port"
    wait_for_url "$SERVER_URL/-/health"
}

# start_seaweedfs: run an S3 store on loopback. Exports MSG_TEST_S3_ENDPOINT and its credentials.
start_seaweedfs() {
    conda_env seaweedfs seaweedfs=4.18
    export AWS_ACCESS_KEY_ID=restante AWS_SECRET_ACCESS_KEY=$RANDOM$RANDOM$RANDOM
    local ports
    read -ra ports <<<"$(free_port 8)"
    local part options=()
    for part in s3 master volume filer; do
        options+=("-$part.port=${ports[${#options[@]}]}" "-$part.port.grpc=${ports[${#options[@]} + 1]}")
    done
    export MSG_TEST_S3_ENDPOINT=http://127.0.0.1:${ports[0]}

    # Each test has its own bucket, and each bucket takes at least one volume.
    mkdir "$SCRATCH/seaweedfs"
    STOP_SECONDS=0 WEED_MASTER_VOLUME_GROWTH_COPY_1=1 in_background seaweedfs \
        weed server -dir="$SCRATCH/seaweedfs" -ip=127.0.0.1 -ip.bind=127.0.0.1 \
        -master.telemetry=false -master.volumeSizeLimitMB=1024 -volume.max=1000 \
        -filer.localSocket="$SCRATCH/filer.sock" -s3.localSocket="$SCRATCH/s3.sock" \
        -s3 -s3.port.iceberg=0 "${options[@]}"
    wait_for_url "$MSG_TEST_S3_ENDPOINT/healthz"
}

# start_postgres_15: run Debian's PostgreSQL 15 on loopback, with the role and the database that the
# manual sets up. Sets POSTGRES_URL, which names no database, and defines `sql` for its superuser.
start_postgres_15() {
    local bin=/usr/lib/postgresql/15/bin cluster=$SCRATCH/cluster as_user=() port
    [[ -x $bin/postgres ]] || apt_install postgresql-15
    port=$(free_port)
    mkdir "$cluster"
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
    psql=("$bin/psql" --quiet --no-psqlrc --set ON_ERROR_STOP=1 -h "$cluster" -p "$port" -U admin postgres)
    sql() { "${psql[@]}"; }
    sed -n '/^```sql/,/^```/{/^`/!p}' docs/operating/deployment.md | sql
    export PGPASSWORD=secret
    POSTGRES_URL=postgresql://restante@127.0.0.1:$port
}

clean_up() {
    local status=$? pid
    for pid in "${background_pids[@]}"; do stop "$pid"; done
    if ((status != 0)); then
        find "$SCRATCH" -maxdepth 1 -name '*.log' -exec tail --verbose --lines=30 {} + >&2
    fi
    rm -rf "$SCRATCH"
}
trap clean_up EXIT
