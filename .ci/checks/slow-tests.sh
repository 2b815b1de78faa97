#!/usr/bin/env bash
# The tests that `make test` leaves out to stay quick, such as the state machines.
source "$(dirname "$0")/../lib.sh"
.venv/bin/pytest -q -m slow "$@"
