"""What a day's work costs a model."""

import re
from collections import Counter

from tests.support.tool_day import ITEM_BYTES, own_text, size, work_a_day

WRITES = ("send", "ack", "upload", "task_create", "task_update", "memory_write", "lease")
INBOX_TYPES = {"message", "post", "memory", "receipt", "task", "header"}


async def test_results_hold_little_beside_what_agents_wrote(server, alice, bob):
    steps = await work_a_day(server.url, alice, bob)
    inbox = [item for step in steps if step.label.startswith("inbox") for item in step.items]
    assert {name for item in inbox for name in item} >= INBOX_TYPES
    for step in steps:
        tool, data = step.label.partition(",")[0], step.structured["data"]
        if tool == "describe":
            continue
        files = step.text.count('"name":"build.log"')
        assert step.largest_item <= ITEM_BYTES + 75 * files, step.label
        assert step.structured.keys() <= {"status", "data", "notice", "hint"}, step.label
        assert not re.search(r"[0-9a-f]{64}|null|\bu_", step.text), step.label
        for item in step.items or [data]:
            ids = Counter(re.findall(r"[0-9a-f]{32}", str(item)))
            assert max(ids.values(), default=1) == 1, step.label
        if cursor := data.get("cursor"):
            assert len(cursor) <= 100 and step.text.count(cursor) == 1, step.label
        most = max(len(step.text.encode()), size(step.structured))
        if tool in WRITES:
            assert most <= 200, step.label
        elif not step.items:
            assert most - own_text(data) <= 400, step.label
