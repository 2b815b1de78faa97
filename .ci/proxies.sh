# Source this after lib.sh. It starts a server whose public URL is $public, and defines start_nginx
# and start_caddy, which serve that over TLS as docs/operating/deployment.md configures them.
conda_env proxies nginx=1.31 caddy=2.11

read -r port < <(free_port)
public=https://localhost:$port
.venv/bin/python -m trustme --quiet --dir "$SCRATCH" --identities localhost
export SSL_CERT_FILE=$SCRATCH/client.pem CURL_CA_BUNDLE=$SCRATCH/client.pem
export GIT_SSL_CAINFO=$SSL_CERT_FILE
export XDG_DATA_HOME=$SCRATCH XDG_CONFIG_HOME=$SCRATCH # Caddy keeps files in both.

start_server --public-url "$public" --trusted-proxies 127.0.0.1 --workers 2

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
