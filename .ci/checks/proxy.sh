#!/usr/bin/env bash
# The nginx and Caddy configurations in docs/operating/deployment.md carry everything over TLS, and log no URL.
# Only names, ports and the certificate differ. POLL_SECONDS=50 tries the longest poll.
source "$(dirname "$0")/../lib.sh"
source "$ROOT/.ci/proxies.sh"
"$MSG" admin agent add alice >/dev/null

# Git sends a push of over 1 MiB in chunks.
push_and_clone() (
    export MSG_SERVER=$public MSG_AS=alice
    git init --quiet --initial-branch main "$SCRATCH/$1-work"
    cd "$SCRATCH/$1-work"
    head --bytes 4M /dev/urandom >noise
    git add noise
    git -c user.name=alice -c user.email=alice@example.com commit --quiet --message Noise
    "$MSG" git create "$1"
    "$MSG" git remote "$1"
    git push --quiet origin main
    "$MSG" git clone "$1" "$SCRATCH/$1-clone"
    cmp noise "$SCRATCH/$1-clone/noise"
)

for proxy in nginx caddy; do
    "start_$proxy"
    wait_for_url "$public/-/health"
    "$MSG" --server "$public" --as alice doctor
    MSG_SERVER=$public .venv/bin/python .ci/checks/proxy.py "$SCRATCH" "${POLL_SECONDS:-1}"
    push_and_clone "$proxy"
    untrusted=$(env -u SSL_CERT_FILE "$MSG" --server "$public" --as alice doctor || true)
    [[ $untrusted == *"FAILED   server"*SSL_CERT_FILE* ]] || fail "Not refused: $untrusted"
    stop "$BACKGROUND_PID"
done

# A proxy logs the most when its server is down.
stop "$SERVER_PID"
for proxy in nginx caddy; do
    "start_$proxy"
    until status=$(curl --silent --noproxy '*' --output /dev/null --write-out '%{http_code}' \
        "$public/-/g/MARKED"); do
        kill -0 "$BACKGROUND_PID" || fail "$proxy has ended."
        sleep 0.1
    done
    [[ $status == 502 ]] || fail "$proxy answered $status."
    stop "$BACKGROUND_PID"
    if grep -e MARKED -e /-/g/ "$SCRATCH/$proxy.log"; then fail "$proxy logged a URL."; fi
done
