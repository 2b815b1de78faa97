#!/usr/bin/env bash
# docs/examples/apollo generates types from the server's SDL, compiles, and runs against the server.
source "$(dirname "$0")/../lib.sh"
conda_env node nodejs=24

project=$ROOT/.tools/graphql-clients
mkdir -p "$project"
cp docs/examples/apollo/{package.json,*.ts} "$project"
start_server
"$MSG" admin agent add alice >/dev/null
MSG_TOKEN=$("$MSG" admin token add alice 2>/dev/null)
export MSG_TOKEN

cd "$project"
rm -rf generated
npm install --silent --no-audit --no-fund --ignore-scripts
curl --silent --fail --noproxy '*' --remote-name "$SERVER_URL/-/schema.graphql"
printed=$(npm start --silent) || fail "The example failed: $printed"
[[ $printed == "Hello from Apollo." ]] || fail "The example printed: $printed"
