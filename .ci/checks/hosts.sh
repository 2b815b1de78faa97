#!/usr/bin/env bash
# Claude Code, Codex, Gemini CLI and OpenCode, each set up by `msg connect --write`, against a
# scripted model. Name some hosts to run only those.
source "$(dirname "$0")/../lib.sh"

if [[ ! -v HOSTS_ISOLATED ]]; then
    conda_env node nodejs=24
    apt_install iproute2
    packages=$ROOT/.tools/hosts
    npm install --silent --no-audit --no-fund --save-exact --prefix "$packages" \
        @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.4 @google/gemini-cli@0.72.0 \
        opencode-ai@1.19.5
    # In namespaces of their own, the hosts reach nothing but loopback, and leave no daemon behind.
    PATH=$packages/node_modules/.bin:$PATH HOSTS_ISOLATED=1 \
        unshare --net --pid --mount-proc --kill-child .ci/checks/hosts.sh "$@"
    exit
fi

ip link set lo up
[[ $(ip -brief address show up | cut -d' ' -f1) == lo ]] || fail "This namespace has a network."
MSG_EMBEDDING_MODEL=none start_server
.venv/bin/python .ci/checks/hosts.py "$SCRATCH" "$@"
