#!/usr/bin/env bash
# Runs the tutorial's `sh` blocks in one shell. They must print the lines of its `text` blocks, in
# that order, where `…` stands for anything.
source "$(dirname "$0")/../lib.sh"
blocks() { sed -n "/^\`\`\`$1\$/,/^\`\`\`/{/^\`\`\`/!p}" docs/tutorial.md; }

start_server # in place of `make serve`, which readme.sh runs
output=$(TMPDIR=$SCRATCH bash -e <(blocks sh) 2>&1) || fail "$output"
rest=$output$'\n'
while IFS= read -r expected; do
    found=
    while [[ -z $found && -n $rest ]]; do
        # shellcheck disable=SC2053 # It is a pattern.
        [[ ${rest%%$'\n'*} == ${expected//…/*} ]] && found=yes
        rest=${rest#*$'\n'}
    done
    [[ -n $found ]] || fail "The tutorial's commands did not print \"$expected\" in its place:"$'\n'"$output"
done < <(blocks text)

curl --silent --fail --noproxy '*' --output /dev/null "$SERVER_URL/-/p/session.open" \
    --json "{\"request_id\": \"tutorial-$RANDOM$RANDOM$RANDOM\", \"arguments\": {\"code\": \"$(grep ^con_ <<<"$output")\"}}" ||
    fail "The console's code opens no session."
