#!/usr/bin/env bash
# Runs the README's commands as a new user would. Only the port and the home folder differ.
source "$(dirname "$0")/../lib.sh"

port=$(free_port)
export XDG_DATA_HOME=$SCRATCH/data XDG_CONFIG_HOME=$SCRATCH/config
MSG_PORT=$port in_background server make serve
wait_for_banner server

# Every code block but the first, which is `make serve` and `make test`.
awk -v port="$port" '
    /^```[a-z]/ { language = substr($0, 4); if (++blocks > 1 && language == "python") print "python <<END"; next }
    /^```$/ { if (language == "python") print "END"; language = ""; next }
    language && blocks > 1 { gsub(/8787/, port); print }
' README.md >"$SCRATCH/readme.sh"

ln -s "$ROOT/.venv" "$SCRATCH/.venv"
output=$(cd "$SCRATCH" && bash -e readme.sh)
for expected in "The build is green." processed mcpServers '"body":"Done."' '"status":"ok"' team.md \
    "Bob reviews the parser." working; do
    [[ $output == *"$expected"* ]] || fail "The README's commands never printed $expected:"$'\n'"$output"
done
