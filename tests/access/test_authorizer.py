"""Lists share verdicts between siblings, which must never differ from asking about each."""

from datetime import UTC, datetime

from hypothesis import given, settings
from hypothesis import strategies as st

from restante.resolvers.access.authorizer import ALL_MAIL, allowed, readable_among, under_ceiling
from restante.resolvers.access.cache import Resource
from restante.resolvers.access.caller import Caller
from restante.schema.operations.identity.whoami import Ceiling
from restante.storage.postgres.rows import ResourceRow

NOW = datetime(2030, 1, 1, tzinfo=UTC)
IDS = [f"r{number}" for number in range(40)]


def grow(random):
    """A tree of any shape, with many siblings and every column varied."""
    tree = []
    for id in IDS:
        parent = random.choice(tree[:4]) if tree else None
        type = random.choice(["topic", "post", "message", "user", "file"]) if tree else "topic"
        row = ResourceRow(
            id, 1, type, parent and parent.id, id, random.choice(["me", "other"]), 0, NOW, NOW,
            thread=random.choice([None, "r1"]),
            readers=random.choice([None, None, None, ["me"], ["other"]]),
            visibility=random.choice([None, None, "private", "public"]),
            state=random.choice(["active", "archived"]),
        )  # fmt: skip
        tree.append(Resource(row, parent))
    return tree


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.randoms(use_true_random=True), st.sampled_from(["member", "owner", "anonymous"]))
def test_a_list_is_authorized_as_its_items_are(random, role):
    tree = grow(random)
    grants = {id: random.choice(["read", "write"]) for id in random.sample([*IDS, ALL_MAIL], 5)}
    named = random.choice([None, random.sample([*IDS, "me"], 8)])
    caller = Caller("me", role, ceiling=Ceiling(resources=named))
    each = [r for r in tree if allowed(caller, grants, r) and under_ceiling(caller, r)]
    assert readable_among(caller, grants, tree) == each
