"""The suite `passages` at 1,000,000.

For pgvector's index, set MSG_TEST_PGVECTOR=1 and MSG_TEST_DATABASE_URL to a PostgreSQL that has it.
"""

from tests.bench.lab import Lab
from tests.bench.suites import passages

SLOW = True


async def run(lab: Lab) -> None:
    await passages.run(lab, 1_000_000)
