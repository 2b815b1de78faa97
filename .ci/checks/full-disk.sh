#!/usr/bin/env bash
# PostgreSQL and the blob folder on a disk that really fills up. Mounting it needs root.
source "$(dirname "$0")/../lib.sh"
mkdir "$SCRATCH/disk"
(($#)) || set -- --seed 1

# The mount is private to this command, and ends with it.
unshare --mount bash -ec '
    mount -t tmpfs -o size=256m tmpfs "$0"
    exec .venv/bin/python -m tests.chaos --disk "$0" "$@"' "$SCRATCH/disk" "$@"
