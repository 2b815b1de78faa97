#!/usr/bin/env bash
# Two servers under real crashes, each fault once. `make chaos` runs it at full size.
source "$(dirname "$0")/../lib.sh"
start_seaweedfs
(($#)) || set -- --seed 1

.venv/bin/python -m tests.chaos --s3-port "${MSG_TEST_S3_ENDPOINT##*:}" "$@"
