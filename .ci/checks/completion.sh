#!/usr/bin/env bash
# The start-up lines in docs/guides/cli.md make Tab work in real bash, zsh and fish.
source "$(dirname "$0")/../lib.sh"
apt_install zsh fish
.venv/bin/python .ci/checks/completion.py "$SCRATCH"
