#!/usr/bin/env bash
# The tests that `make test` leaves out to stay quick: state machines, restores and server restarts.
source "$(dirname "$0")/../lib.sh"
.venv/bin/pytest -q -m slow "$@"
