"""A long note is a file, of which `memory.read` gives a part. Offsets in it count bytes."""

from restante.app.mcp.briefs import Brief
from restante.app.mcp.shorten import Cut
from restante.schema.operations.memory.collections import MemoryItem, MemoryItemPage


def with_cuts_of_parts(shown: Brief, path: str, cuts: list[Cut]) -> list[Cut]:
    """The cuts of a shown record, where those of parts tell the place in the whole file."""
    records = {path: shown}
    if isinstance(shown.record, MemoryItemPage):
        first = next((cut.offset for cut in cuts if cut.path == "items"), 0)
        records = {f"items.{index}.": item for index, item in enumerate(shown["items"], first)}
    parts = {}
    for prefix, item in records.items():
        if isinstance(item.record, MemoryItem) and (start := item.record.text_offset) is not None:
            end, field = start + len(item["text"].encode()), f"{prefix}text"
            parts[field] = Cut(item, "text", field, "bytes", item.record.size, start, end)
    others = [cut for cut in cuts if cut.path not in parts]
    return others + [cut for cut in parts.values() if cut.offset or cut.end < cut.size]
