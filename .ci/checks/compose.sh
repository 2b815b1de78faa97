#!/usr/bin/env bash
# docker-compose.yml is valid, has no default secret and publishes nothing beyond loopback.
# No container is run.
source "$(dirname "$0")/../lib.sh"
conda_env docker-compose docker-compose=5.5

config() { docker-compose --env-file /dev/null config "$@"; }
export POSTGRES_PASSWORD=first

config --format json >"$SCRATCH/compose.json"
.venv/bin/python - "$SCRATCH/compose.json" <<'PYTHON'
import json, pathlib, sys

services = json.loads(pathlib.Path(sys.argv[1]).read_text())["services"]
published = [(name, port["host_ip"]) for name, s in services.items() for port in s.get("ports", ())]
assert published == [("server", "127.0.0.1")], published
assert all("healthcheck" in service for service in services.values())
PYTHON

if (unset POSTGRES_PASSWORD && config --quiet 2>/dev/null); then
    fail "docker-compose.yml starts without POSTGRES_PASSWORD."
fi
