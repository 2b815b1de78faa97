#!/usr/bin/env bash
# The nginx and Caddy configurations in docs/operating/deployment.md carry everything over TLS, and log no URL.
# Only names, ports and the certificate differ. POLL_SECONDS=50 tries the longest poll.
source "$(dirname "$0")/../lib.sh"
conda_env proxies nginx=1.31 caddy=2.11

read -r port < <(free_port)
public=https://localhost:$port
.venv/bin/python -m trustme --quiet --dir "$SCRATCH" --identities localhost
export SSL_CERT_FILE=$SCRATCH/client.pem CURL_CA_BUNDLE=$SCRATCH/client.pem
export GIT_SSL_CAINFO=$SSL_CERT_FILE
export XDG_DATA_HOME=$SCRATCH XDG_CONFIG_HOME=$SCRATCH # Caddy keeps files in both.

start_server --public-url "$public" --trusted-proxies 127.0.0.1 --workers 2
"$MSG" admin agent add alice >/dev/null

from_docs() {
    sed -n "/^\`\`\`$1/,/^\`\`\`/{/^\`/!p}" docs/operating/deployment.md |
        sed "s|127.0.0.1:8787|${SERVER_URL#http://}|"
}

cat >"$SCRATCH/nginx.conf" <<CONF
daemon off;
user $(id -un) $(id -gn);
master_process off;
pid $SCRATCH/nginx.pid;
events {}
http {
$(printf "%s_temp_path $SCRATCH/nginx;\n" client_body proxy fastcgi scgi uwsgi)
access_log /dev/stderr;
$(from_docs nginx | sed "s|listen 443|listen 127.0.0.1:$port|; s|mail.example.com|localhost|
    s|/etc/restante/certificate.pem|$SCRATCH/server.pem|; s|/etc/restante/key.pem|$SCRATCH/server.key|")
}
CONF
from_docs caddyfile | sed "1a admin off\nauto_https off\nocsp_stapling off\ndefault_bind 127.0.0.1
    s|^mail.example.com {|$public {\ntls $SCRATCH/server.pem $SCRATCH/server.key|" >"$SCRATCH/Caddyfile"

start_nginx() { in_background nginx nginx -e stderr -p "$SCRATCH" -c "$SCRATCH/nginx.conf"; }
start_caddy() { in_background caddy caddy run --config "$SCRATCH/Caddyfile"; }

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
