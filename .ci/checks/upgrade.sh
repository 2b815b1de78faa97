#!/usr/bin/env bash
# A data folder, a PostgreSQL 15 database and a backup that the first release wrote open whole, also
# after a kill in the migration. Arguments go to pytest, as in `-k backup`.
source "$(dirname "$0")/../lib.sh"

# It starts some sixty programs, which need not each compile the sources.
unset PYTHONDONTWRITEBYTECODE
export PYTHONPYCACHEPREFIX=$SCRATCH/bytecode

start_postgres_15
sql <<<"create database restante_restored owner restante encoding 'UTF8' template template0"
MSG_TEST_FIRST_RELEASE=$(.venv/bin/python -m tests.upgrade.installations "$SCRATCH/release")
export MSG_TEST_FIRST_RELEASE MSG_TEST_DATABASE_URL=$POSTGRES_URL/restante

# `python_files` makes pytest explain the assertions of every module that these checks import.
.venv/bin/pytest -q -n 3 --noconftest -o python_files='tests/upgrade/*' -o verbosity_subtests=0 \
    --tb=short --timeout=600 --basetemp "$SCRATCH/tests" tests/upgrade/checks.py "$@"
