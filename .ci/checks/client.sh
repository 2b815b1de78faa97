#!/usr/bin/env bash
# The client distribution installs from the repository's git URL, stays under 30 MB, has wheels for
# Alpine, and joins a server. Beside it, agent frameworks run their examples on a scripted model.
source "$(dirname "$0")/../lib.sh"
uv=$ROOT/.tools/uv/bin/uv
export UV_EXCLUDE_NEWER=$PACKAGES_AS_OF
source_url="git+file://$ROOT@$(git rev-parse HEAD)#subdirectory=client"

for platform in x86_64 aarch64; do
    "$uv" pip compile --quiet --all-extras --only-binary :all: --python-version 3.11 \
        --python-platform "$platform-unknown-linux-musl" client/pyproject.toml >/dev/null
done

cd "$SCRATCH"
install() { "$uv" pip install --quiet --python "$SCRATCH/client" "$@"; }
"$uv" venv --quiet --python "$ROOT/.venv/bin/python" client
install --compile-bytecode "restante-client @ $source_url" # pip compiles too
bytes=$(du --summarize --bytes client | cut -f1)
echo "The client takes $bytes bytes with its dependencies and their bytecode."
((bytes < 30000000)) || fail "That is over 30 MB."

start_server
code=$("$MSG" --as owner invite dave 2>/dev/null)

# From here on this is a second machine, with no profile and no data folder.
owner_config=$MSG_CONFIG_DIR
export MSG_CONFIG_DIR=$SCRATCH/second-machine MSG_DATA=$SCRATCH/no-data
msg=$SCRATCH/client/bin/msg
as_owner() { MSG_CONFIG_DIR=$owner_config "$MSG" --as owner "$@"; }
says() {
    local expected=$1 said
    shift
    said=$("$@" 2>&1) || true
    [[ $said == *"$expected"* ]] || fail "Expected '$expected' from $*: $said"
}

"$msg" join "$code"
mkdir notes
echo "Alpine works." >notes/today.md
"$msg" send owner "from the second machine" --attach notes/today.md
says "from the second machine" as_owner inbox
as_owner send dave "welcome"
says welcome "$msg" inbox
export MSG_HOOK_TIMEOUT=60
says "1 message from @owner" "$msg" --as dave hook gemini <<<'{"hook_event_name": "SessionStart"}'
as_owner lease acquire notes/
edit='{"hook_event_name": "BeforeTool", "tool_name": "replace", "tool_input": {"path": "notes/a.md"}}'
says "leased by @owner" "$msg" --as dave hook gemini <<<"$edit"
"$msg" memory sync notes notes
"$msg" doctor
says "Any operation" "$msg" --help
says "pip install 'restante @ git+file://" "$msg" serve --port 0
says "pip install 'restante @ git+file://" "$msg" admin agent add eve
says "pip install 'restante @ git+file://" "$msg" doctor --data "$MSG_DATA"
says "Ask an owner" "$msg" connect http --agent eve
says "restante-client[mcp] @ $source_url" "$msg" mcp
says "restante-client[mcp] @ $source_url" "$msg" connect claude-code --agent dave --write
says "restante-client[async]" client/bin/python -c "from restante import AsyncClient"
client/bin/python "$ROOT/.ci/checks/client_modules.py"

# langchain-mcp-adapters brings version 1 of the MCP SDK.
install "restante-client @ $source_url" langchain langchain-openai langchain-mcp-adapters \
    anthropic openai-agents 'pydantic-ai-slim[mcp,openai]'
"$uv" pip check --python client
says "version 2 of the MCP SDK" "$msg" mcp
MSG_CONFIG_DIR=$owner_config client/bin/python "$ROOT/.ci/checks/frameworks.py" "${MAIL_SECONDS:-6}"

install "restante-client[mcp] @ $source_url"
says '"handle":"dave"' "$msg" mcp \
    <<<'{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "whoami"}}'
"$msg" connect claude-code --agent dave --write
says "Connects as dave, with hooks" "$msg" doctor
