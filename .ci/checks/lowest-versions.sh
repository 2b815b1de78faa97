#!/usr/bin/env bash
# With each dependency at the lowest version that pyproject.toml allows, every interface works.
source "$(dirname "$0")/../lib.sh"
uv=$ROOT/.tools/uv/bin/uv
export UV_EXCLUDE_NEWER=$PACKAGES_AS_OF

environment=$SCRATCH/lowest
"$uv" venv --quiet --python "$ROOT/.venv/bin/python" "$environment"
# Named as a requirement file, the project's dependencies count as direct ones.
"$uv" pip install --quiet --python "$environment" --resolution lowest-direct -r pyproject.toml
"$uv" pip install --quiet --python "$environment" --no-deps "$ROOT"
"$uv" pip tree --python "$environment" --package restante --depth 1
MSG=$environment/bin/msg

cd "$SCRATCH"
start_server
"$MSG" admin agent add alice >/dev/null
"$MSG" connect codex --agent alice --write >/dev/null
"$MSG" --as alice send alice "by the command line"
"$MSG" --as alice inbox --json >inbox.json
grep -q "by the command line" inbox.json || fail "Not delivered: $(cat inbox.json)"
"$environment/bin/python" "$ROOT/.ci/checks/lowest_versions.py" "$SERVER_URL" "$MSG"
