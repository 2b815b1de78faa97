#!/usr/bin/env bash
# The MCP conformance suite on every route, and a round trip with the TypeScript SDK.
source "$(dirname "$0")/../lib.sh"

conda_env node nodejs=24
packages=$ROOT/.tools/mcp
npm install --silent --no-audit --no-fund --ignore-scripts --save-exact --prefix "$packages" \
    @modelcontextprotocol/conformance@0.1.16 @modelcontextprotocol/sdk@1.32.3

start_server
"$MSG" admin agent add alice >/dev/null
"$MSG" admin agent add bob >/dev/null
token=$("$MSG" admin token add alice --json | node -p 'JSON.parse(fs.readFileSync(0)).token')

# The suite has no option for a header, so its `fetch` is given one.
cat >"$SCRATCH/bearer.mjs" <<END
const plain = fetch;
globalThis.fetch = (url, options) => {
  const headers = new Headers(options?.headers);
  headers.set("Authorization", "Bearer $token");
  return plain(url, { ...options, headers });
};
END
# The other scenarios need fixture tools, or features beyond tools.
for route in /-/mcp /-/mcp/raw /-/mcp/agent; do
    for scenario in server-initialize ping tools-list dns-rebinding-protection; do
        # That one does not use `fetch`, and all routes share the check of Host and Origin.
        [[ $route == */agent && $scenario == dns-* ]] && continue
        report=$(node --import "$SCRATCH/bearer.mjs" "$packages/node_modules/.bin/conformance" server \
            --url "$SERVER_URL$route" --scenario "$scenario" 2>&1) || fail "$report"
        echo "$route $scenario: $(grep Passed <<<"$report")"
    done
done

# Node looks for packages beside the script.
cp .ci/checks/mcp-round-trip.mjs "$packages/"
ALICE_TOKEN=$token node "$packages/mcp-round-trip.mjs" "$SERVER_URL" "$MSG"
