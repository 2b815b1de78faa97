"""Where a scrub has found its text."""

from collections import Counter
from typing import NamedTuple

from restante.resolvers.admin.scrub.secret import Secret
from restante.resolvers.engine.context import Context


class Place(NamedTuple):
    what: str
    id: str = ""  # of the resource, subject or job that it belongs to
    item: str = ""  # a path or an object within that
    left: str = ""  # why it cannot be rewritten, and what to do


async def describe(
    context: Context, secret: Secret, places: Counter[Place]
) -> list[dict[str, object]]:
    """For people. A path may itself hold the text, so it is shown as it will be."""
    found = await context.find_ids({place.id for place in places})
    described: list[dict[str, object]] = []
    for place, count in places.items():
        holder = found[place.id].path if place.id in found else f"/{context.space.name} {place.id}"
        path = secret.name(f"{holder}/{place.item}" if place.item else holder.strip())
        facts = {
            "id": secret.name(place.id) or None,
            "what": secret.name(place.what),
            "count": count,
        }
        described.append({"path": path, **facts, "left": place.left or None})
    return sorted(described, key=lambda each: str(each["path"]))
