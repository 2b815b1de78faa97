import random
from codecs import BOM_UTF8
from collections import Counter

import pytest

from restante.app.client.sync.merge import merge_file

# A slash ends a line.
INSERTIONS = [
    ("- a/- z/", "- a/- x/- z/", "- a/- y/- z/", "- a/- y/- x/- z/"),
    ("- a/- z", "- a/- x/- z", "- a/- y/- z", "- a/- y/- x/- z"),
    ("- a", "- a/- x", "- a/- y", "- a/- y/- x"),
    ("- z/", "- x/- z/", "- y/- z/", "- y/- x/- z/"),
    ("- z/", "- s/- x/- z/", "- y/- s/- z/", "- y/- s/- x/- z/"),
    ("- z/", "- x/  due/- z/", "- y/  due/- z/", "- y/  due/- x/  due/- z/"),
    ("- a/- z/", "- A/- x/- z/", "- a/- x/- z/", "- A/- x/- z/"),
    ("- a/- z/", "- A/- x/- z/", "- a/- y/- z/", "- A/- x/- y/- z/"),
    ("a//z/", "a//x//z/", "a//y//z/", "a//y//x//z/"),
    ("a/z/", "a/Bob/ok/z/", "a/Eve/ok/z/", "a/Eve/ok/Bob/ok/z/"),
    ("a/", "a/---/x/", "a/---/y/", "a/---/y/---/x/"),
    ("- a/", "- a/- x/", "- a//# N/n/", "- a/- x//# N/n/"),
    ("a/", "a//## Mon/- x/", "a//## Mon/- y/", "a//## Mon/- y/- x/"),
    ("a/", "a/# X/## N/x/", "a/# Y/## N/y/", "a/# Y/## N/y/# X/## N/x/"),
    ("a/z/", "a/```/x/```/z/", "a/```/y/```/z/", "a/```/y/```/```/x/```/z/"),
    ("```/a/```/", "```/a/x/```/", "```/a/y/```/", None),
    ("~~~~/~~~/a/~~~~/", "~~~~/~~~/x/a/~~~~/", "~~~~/~~~/y/a/~~~~/", None),
    ("- a/- z/", "- x/- z/", "- y/- z/", None),
    ("- a/- z/", "- z/", "- A/- z/", None),
]
FRONT_MATTER = [
    ("a: 1/", "a: 1/x: 1/", "a: 2/y: 1/", "a: 2/y: 1/x: 1/"),
    ("a: 1/b: 1/", "b: 1/a: 1/", "a: 2/b: 1/", "a: 2/b: 1/"),
    ("a: 1/b: 1/", "b: 1/", "a: 1/b: 2 # why/", "b: 2 # why/"),
    ("a: 1/", "x: 1/a: 1/", "a: 1/x: 1/", "a: 1/x: 1/"),
    ("a: 1/", "x: 1/a: 1/", "a: 1/'x': 2/", None),
    ("a: 1/", "a: 2/", "a: 3/", None),
    ("a: 1/b: 1/", "b: 1/", "a: 2/b: 1/", None),
    ("t: [a, b]/", "t: [a, b, x]/", "t: [b, y]/", "t: [b, y, x]/"),
    ("t: [a]/", 't: [a, "x, z"]/', 't: [a, "y, z"]/', None),
    ("t:/- a/", "t:/- a/- x/", "t:/- a/- y/", "t:/- a/- y/- x/"),
    ("t:/", "t:/- x/", "t:/  - y/", None),
    ("m:/  a: 1/", "m:/  a: 1/  x: 1/", "m:/  a: 1/  y: 1/", "m:/  a: 1/  y: 1/  x: 1/"),
    ("m:/  a: 1/", "m:/  a: 1/  x: 1/", "m:/  a: 1/  x: 2/", None),
]
NEW_FILES = [
    ("# M//- x/", "# M//- y/", "# M//- y/- x/"),
    ("# M/", "# M/- y/", "# M/- y/"),
    ("", "y/", "y/"),
    ("M/=/x/", "M/=/y/", "M/=/y/x/"),
    ("# M//Hi//- x//Bye/", "# M//Hi//- y//Bye/", "# M//Hi//- y/- x//Bye/"),
    ("# M/## A/- x/## B/b/", "# M/## A/- y/## C/c/", "# M/## A/- y/- x/## C/c/## B/b/"),
    ("---/x: 1/---/# M/x/", "---/y: 1/---/# M/y/", "---/y: 1/x: 1/---/# M/y/x/"),
    ("---/x: 1/---/# M/", "---/x: 2/---/# M/", None),
    ("# X/## N/x/", "# Y/## N/y/", None),
    ("x/", "y/", None),
]


@pytest.mark.parametrize(("mark", "end"), [(b"", "\n"), (BOM_UTF8, "\r\n"), (b"", "\r")])
def test_cases(mark, end):
    def saved(text):
        return text and mark + text.replace("/", end).encode()

    fronted = [[side and f"---/{side}---/text/" for side in case] for case in FRONT_MATTER]
    for case in [*INSERTIONS, *fronted, *((None, *case) for case in NEW_FILES)]:
        *sides, merged = (b"" if side == "" else saved(side) for side in case)
        assert merge_file("notes/MEMORY.md", *sides) == merged, case


@pytest.mark.parametrize(
    ("path", "merges"),
    [
        *((path, True) for path in ("a.MD", "a.py/b.txt", "TODO")),
        *((path, False) for path in ("a.py", "a.md/Makefile", "CMakeLists.txt", "a.json")),
    ],
)
def test_code_stays_strict(path, merges):
    assert bool(merge_file(path, b"a\nz\n", b"a\nx\nz\n", b"a\ny\nz\n")) == merges
    assert bool(merge_file(path, None, b"# M\nx\n", b"# M\ny\n")) == merges


def test_new_files_that_were_saved_differently():
    merged = merge_file("a.md", None, BOM_UTF8 + b"# M\r\n- x", b"# M\n- y\n")
    assert merged == BOM_UTF8 + b"# M\n- y\n- x"


def edited(rng, base, name, removing):
    lines = list(base)
    for number in range(rng.randint(1, 3)):
        new, at = f"{name}{number}", rng.randint(1, len(lines))
        shape = rng.choice([[f"- {new}"], [new, ""], ["", new], ["", f"## {new}", f"- {new}."]])
        lines[at : at + (removing and rng.random() < 0.3)] = shape
    return lines


@pytest.mark.parametrize("removing", [False, True])
def test_no_line_is_lost_or_doubled_and_insertions_always_merge(removing):
    rng = random.Random(1)
    for _ in range(1500):
        base = ["# M", *(rng.choice(["", f"- {n}", f"## {n}"]) for n in range(rng.randint(0, 6)))]
        sides = base, edited(rng, base, "x", removing), edited(rng, base, "y", removing)
        merged = merge_file("a.md", *("\n".join([*side, ""]).encode() for side in sides))
        if merged is None:
            assert removing, sides
            continue
        old, mine, others = (set(side) - {""} for side in sides)
        expected = (mine & others) | ((mine | others) - old)
        assert Counter(filter(None, merged.decode().split("\n"))) == Counter(expected), sides
