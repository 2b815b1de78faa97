"""The bytes that a day's work puts before a model, beside those of the whole result envelopes."""

from collections import defaultdict

from tests.bench.lab import Lab
from tests.support.tool_day import Step, size, work_a_day


async def run(lab: Lab) -> None:
    server, days = await lab.server(), []
    for space, meta in ("whole", {"msg/whole_envelope": True}), ("brief", None):
        await server.root("root.space_add", name=space)
        agents = [await server.agent(handle, space) for handle in ("alice", "bob")]
        days.append(await work_a_day(server.url, agents[0], agents[1], meta))
    by_tool: dict[str, list[tuple[Step, Step]]] = defaultdict(list)
    for whole, brief in zip(*days, strict=True):
        by_tool[brief.label.partition(",")[0]].append((whole, brief))
    by_tool["All"] = [pair for pairs in by_tool.values() for pair in pairs]
    print("| Mean bytes | Calls | Whole envelope | Structured | Text | Most for an item |")
    print("|---" * 6 + "|")
    for tool, pairs in by_tool.items():
        sizes = [(size(w.structured), size(b.structured), len(b.text.encode())) for w, b in pairs]
        means = " | ".join(str(sum(column) // len(pairs)) for column in zip(*sizes, strict=True))
        largest = max(brief.largest_item for _, brief in pairs)
        print(f"| {tool} | {len(pairs)} | {means} | {largest or ''} |")
