#!/usr/bin/env bash
# An everyday journey through the console in Firefox, behind nginx with TLS, with files on S3.
source "$(dirname "$0")/../lib.sh"
apt_install libgtk-3-0 libasound2 libx11-xcb1
conda_env firefox firefox=157.0 geckodriver=0.37.1
.tools/uv/bin/uv pip install --quiet --python .venv --target "$SCRATCH/selenium" \
    --exclude-newer "$PACKAGES_AS_OF" selenium==4.51.0

start_seaweedfs
export MSG_S3_ENDPOINT=$MSG_TEST_S3_ENDPOINT MSG_S3_BUCKET=restante MSG_EMBEDDING_MODEL=none
source "$ROOT/.ci/proxies.sh"
"$MSG" admin agent add alice >/dev/null
start_nginx
wait_for_url "$public/-/health"

MSG_SERVER=$public PYTHONPATH=$SCRATCH/selenium .venv/bin/python .ci/checks/console_firefox.py "$SCRATCH"
