#!/usr/bin/env bash
# The console in real Chromium. Any error in a page, or anything its policy blocks, fails a test.
source "$(dirname "$0")/../lib.sh"
.tools/uv/bin/uv sync --quiet --frozen --inexact --group browser
.venv/bin/pytest -q -o python_files="tests/browser/*.py" tests/browser "$@"
