#!/usr/bin/env bash
# The authorization scenarios of the MCP conformance suite. The owner consents with `msg call`.
source "$(dirname "$0")/../lib.sh"

conda_env node nodejs=24
packages=$ROOT/.tools/oauth
npm install --silent --no-audit --no-fund --ignore-scripts --save-exact --prefix "$packages" \
    @modelcontextprotocol/conformance@0.2.0-alpha.12

get() { curl --silent --show-error --fail --noproxy '*' --max-time 120 "$@"; }
field() { node -p "JSON.parse(fs.readFileSync(0)).$1"; }

start_server
client=$(get "$SERVER_URL/-/oauth/register" --header 'Content-Type: application/json' \
    --data '{"redirect_uris": ["http://127.0.0.1/callback"], "token_endpoint_auth_method": "none"}' |
    field client_id)
log=$SCRATCH/conformance.log
timeout 300 "$packages/node_modules/.bin/conformance" authorization --url "$SERVER_URL" \
    --client-id "$client" --resource "$SERVER_URL/-/mcp/agent" --port "$(free_port)" \
    --output-dir "$SCRATCH/results" >"$log" 2>&1 &
BACKGROUND_PID=$!
background_pids+=("$BACKGROUND_PID")
stop_seconds[$BACKGROUND_PID]=5
wait_until grep -qs "Waiting up to" "$log"

request=$(get "$(grep "^$SERVER_URL/-/oauth/authorize" "$log")" | grep -o 'oar_[A-Za-z0-9_-]*')
approval="{\"request\": \"$request\", \"handle\": \"conformance\", \"create\": true}"
get --output /dev/null "$("$MSG" --as owner call oauth.approve "$approval" --json | field data.redirect)"
wait "$BACKGROUND_PID"

# The suite also exits with 0 where it skipped a scenario.
outcomes=$(cat "$SCRATCH"/results/*/checks.json | grep -o '"status": "[A-Z]*"' | sort | uniq -c)
echo "$outcomes"
grep -q '"id": "authorization-code-grant"' "$SCRATCH"/results/*/checks.json || fail "No grant was run."
if grep -v SUCCESS <<<"$outcomes"; then fail "Not every check passed."; fi
