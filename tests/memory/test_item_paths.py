import tracemalloc
from itertools import combinations

from hypothesis import given
from hypothesis import strategies as st

from restante.schema.operations.memory.item_paths import collisions, fold

NAMES = st.sampled_from(["a", "A", "b", "\u00e9", "e\u0301"])
PATHS = st.sets(st.lists(NAMES, min_size=1, max_size=4).map("/".join), max_size=8)


def collide(a, b):
    for x, y in zip(a.split("/"), b.split("/"), strict=False):
        if x != y:
            return fold(x) == fold(y)
    return True  # one is a folder of the other


@given(PATHS)
def test_collisions_are_those_of_each_pair(paths):
    found = collisions(paths)
    assert set(found) == {
        path for pair in combinations(paths, 2) if collide(*pair) for path in pair
    }
    assert all(path != other and collide(path, other) for path, other in found.items())


def test_deep_paths_take_no_more_memory_than_their_text():
    paths = [f"{number}/{'a/' * 500}{name}" for number in range(100) for name in "fg"]
    tracemalloc.start()
    try:
        assert collisions(paths) == {}
        assert tracemalloc.get_traced_memory()[1] < sum(map(len, paths))
    finally:
        tracemalloc.stop()
