#!/usr/bin/env bash
# The long checks: tests/chaos/soak.sh [PART...], all parts by default.
#   SOAK_HISTORIES  histories of the state machine (300)
#   SOAK_TESTS      what runs without NOTIFY and behind PgBouncer (tests)
#   SOAK_SECONDS    time for each fuzz target (300)
source "$(dirname "$0")/../../.ci/lib.sh"
read -ra tests <<<"${SOAK_TESTS:-tests}"

part_model() {
    MSG_TEST_SOAK=1 MSG_TEST_EXAMPLES=${SOAK_HISTORIES:-300} \
        .venv/bin/pytest -q tests/model/test_properties.py
}

part_polling() {
    MSG_TEST_NOTIFY=0 .venv/bin/pytest -q "${tests[@]}"
}

part_pooler() {
    command -v pgbouncer >/dev/null || apt_install pgbouncer
    # These alter the database's defaults, which sessions in the pooler do not take up.
    local direct='database_that_does_not_flush or test_a_database_that_turns_read_only'
    direct+=' or databases_opened_directly'
    # And these expect a log without the warning that LISTEN cannot pass a pooler.
    direct+=' or only_start_and_stop_are_logged or a_lost_one_keeps_its_counts or worker_that_dies'
    direct+=' or end_with_their_supervisor'
    .venv/bin/python -m tests.chaos.pooler .venv/bin/pytest -q -k "not ($direct)" "${tests[@]}"
}

fuzz() {
    .tools/uv/bin/uv sync --quiet --frozen --group soak &&
        .venv/bin/python -m tests.chaos.fuzz --seconds "${SOAK_SECONDS:-300}" "$@"
}

part_parsers() { fuzz packet url cursor glob search document; }

part_schemas() { fuzz openapi graphql; }

(($#)) || set -- model polling pooler parsers schemas
failed=()
for part; do
    declare -F "part_$part" >/dev/null || fail "There is no part named $part."
    echo "==> $part"
    "part_$part" || failed+=("$part")
done
((${#failed[@]} == 0)) || fail "Failed: ${failed[*]}"
