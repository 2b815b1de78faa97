"""The suite `passages` at 1,000,000."""

from tests.bench.lab import Lab
from tests.bench.suites import passages

SLOW = True


async def run(lab: Lab) -> None:
    await passages.run(lab, 1_000_000)
