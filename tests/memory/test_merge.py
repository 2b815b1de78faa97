import random
from codecs import BOM_UTF8
from collections import Counter
from functools import partial
from itertools import combinations, product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from restante.app.client.sync.alignment import kept_lines
from restante.app.client.sync.merge import merge_file

merge = partial(merge_file, "code.py")
line_ends = st.sampled_from([b"\n", b"\r\n"])
texts = st.lists(st.sampled_from([b"a\n", b"b\n", b"c\r\n", b"\n", b"\xe9"]), max_size=8).map(
    b"".join
)


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "merged"),
    [
        ("a b c ", "A b c ", "a B c ", "A B c "),
        ("a b c ", "b c ", "a b c d ", "b c d "),
        ("a b c ", "A B c ", "a B c ", "A B c "),
        ("a b c", "A b c", "a b C", "A b C"),
        ("a ", "a ours ", "a theirs ", "a theirs ours "),
        ("a ", "a x y ", "a x ", "a x y "),
        ("a b c ", "a X c ", "a Y c ", None),
        ("a b c ", "a c ", "a B c ", None),
        ("a b ", "a x b ", "a y b ", None),
        ("a b c ", "a x b c ", "a x B c ", None),
        ("a b ", "a b c ", "a B", "a B c"),
        ("a b", "a b ours", "a b theirs", "a b theirs ours"),
        ("a b", "a b ", "a b c", "a b c "),
        ("a ", "a", "a  ", "a  "),
        ("a b", "a bc ", "a bd ", None),
        # Lines that repeat, blank ones among them
        ("h x x y ", "H x y ", "h x Y ", None),
        ("h   y ", "H  y ", "h  Y ", None),
        ("h x x y ", "H x y ", "h x x Y ", "H x Y "),
        ("x a b x ", "a b x ", "x a b ", None),
        ("a  b  c ", "a  c ", "A  b  C ", "A  C "),
        ("a  b  c  d  e ", "a  c  d  e ", "a  b  c  e ", "a  c  e "),
        ("a  ", "a  ours  ", "a  theirs  ", "a  theirs  ours  "),
        ("h a ok ", "H a ok b ok ", "h a ok c ok ", "H a ok c ok b ok "),
        # Lines that move
        ("a b c ", "b a c ", "a B c ", None),
        ("b a ", "b a b ", "a b ", None),
        ("a b c d e ", "b c a d e ", "b c d e a ", None),
        ("a b c d ", "b c d a ", "a b C d ", "b C d a "),
        ("a \0 c ", "A \0 c ", "a \0 C ", None),
    ],
)
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_cases(base, ours, theirs, merged, end):
    def text(words):
        return words and words.replace(" ", end).encode()

    assert merge(text(base), text(ours), text(theirs)) == text(merged)


@given(texts, texts)
def test_an_edit_by_one_side_or_the_same_by_both_is_the_result(base, edited):
    assert merge(base, edited, base) == merge(base, base, edited) == edited
    assert merge(base, edited, edited) == edited


@given(st.lists(st.tuples(st.sampled_from(["ours", "theirs", None]), st.integers(0, 2))), line_ends)
def test_edits_to_different_lines_all_apply(edits, end):
    def text(*sides):
        return b"".join(
            (b"new %d%s" % (number, end)) * count if side in sides else b"old %d%s" % (number, end)
            for number, (side, count) in enumerate(edits)
        )

    assert merge(text(), text("ours"), text("theirs")) == text("ours", "theirs")


@given(texts, texts, texts)
def test_a_merge_drops_no_new_line_and_invents_none(base, ours, theirs):
    if (merged := merge(base, ours, theirs)) is not None:
        old, mine, others, result = (set(t.splitlines()) for t in (base, ours, theirs, merged))
        assert (mine | others) - old <= result <= mine | others


def shortest_edits(old, new):
    """Every longest way to pair equal lines in order, found by trying them all."""
    for size in reversed(range(min(len(old), len(new)) + 1)):
        picks = product(combinations(range(len(old)), size), combinations(range(len(new)), size))
        pairings = (dict(zip(*pick, strict=True)) for pick in picks)
        if found := [p for p in pairings if all(old[i] == new[j] for i, j in p.items())]:
            break
    return found


def random_edits(seed, count):
    """A base and two edits of it, as strings with a letter for each line."""
    rng = random.Random(seed)

    def edited(base):
        lines = list(base)
        for _ in range(rng.randint(1, 2)):
            at = rng.randint(0, len(lines))
            lines[at : at + rng.randint(0, 1)] = rng.choices("abcXY", k=rng.randint(0, 1))
        return "".join(lines)

    for _ in range(count):
        base = "".join(rng.choices("abcd"[: rng.randint(2, 4)], k=rng.randint(1, 6)))
        yield base, edited(base), edited(base)


def saved(letters, end=b"\n", mark=b"", open_ended=False):
    data = mark + b"".join(letter.encode() + end for letter in letters)
    return data.removesuffix(end) if open_ended else data


def merged_letters(*sides):
    merged = merge(*map(saved, sides))
    return None if merged is None else merged.decode().replace("\n", "")


def holds_in_order(letters, wanted):
    rest = iter(letters)
    return all(letter in rest for letter in wanted)


def test_the_kept_lines_are_those_that_every_shortest_edit_keeps():
    for _, old, new in random_edits(1, 1500):
        certain = set.intersection(*(set(edit.items()) for edit in shortest_edits(old, new)))
        assert kept_lines(old, new) == sorted(certain), (old, new)


def test_however_the_edits_are_read_no_line_is_lost_invented_or_doubled():
    merges = 0
    for case in random_edits(2, 4000):
        base, ours, theirs = case
        merged, mirrored = merged_letters(*case), merged_letters(base, theirs, ours)
        assert (merged is None) == (mirrored is None), case
        if merged is None or len(set(case)) < 3:
            continue
        merges += 1
        if merged != mirrored:  # only what both appended has an order that depends on the side
            assert Counter(merged) == Counter(mirrored), case
            assert all(
                any(len(side) - 1 not in edit.values() for edit in shortest_edits(base, side))
                for side in (ours, theirs)
            ), case
        assert set(ours) & set(theirs) <= set(merged), case
        for letter in merged:
            old, mine, others = (side.count(letter) for side in case)
            assert merged.count(letter) <= max(mine, others, mine + others - old), case
        for mine, others in product(shortest_edits(base, ours), shortest_edits(base, theirs)):
            assert holds_in_order(merged, [base[i] for i in mine if i in others]), case
            for side, kept in ((ours, mine), (theirs, others)):
                new = [letter for j, letter in enumerate(side) if j not in kept.values()]
                assert holds_in_order(merged, new), case
    assert merges > 500


def test_how_each_side_saves_the_file_merges_apart_from_its_lines():
    rng = random.Random(3)
    for case in random_edits(3, 2000):
        if min(map(len, case)) < 2 or len(set(case)) < 3:
            continue
        styles, expected = [{}, {}, {}], {}
        for name, values in [
            ("end", [b"\n", b"\r\n", b"\r"]),
            ("mark", [b"", BOM_UTF8]),
            ("open_ended", [False, True]),
        ]:
            old, new = rng.sample(values, 2)
            chosen = old, rng.choice([old, new]), rng.choice([old, new])
            expected[name] = new if new in chosen else old
            for style, value in zip(styles, chosen, strict=True):
                style[name] = value
        clean = merged_letters(*case)
        merged = merge(*(saved(side, **style) for side, style in zip(case, styles, strict=True)))
        assert merged == (None if clean is None else saved(clean, **expected)), (case, styles)


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "merged"),
    [
        (b"a\nb\n", BOM_UTF8 + b"a\nb\n", b"new\na\nb\n", BOM_UTF8 + b"new\na\nb\n"),
        (b"a\nb\n", b"a\r\nb\r\n", b"a\nb\nc\n", b"a\r\nb\r\nc\r\n"),
        (b"a\nb\n", b"a\r\nb\r\n", b"a\rb\r", None),
        (b"a\r\nb\nc\n", b"A\r\nb\nc\n", b"a\r\nb\nC\r\n", b"A\r\nb\nC\r\n"),
        (b"a\r\nb\n", b"a\nb\n", b"a\r\nb\r\n", None),
        (b"a\nb\n", b"A\rb\n", b"a\n\n", None),
        (b"\xe9\nb\n", b"\xe9!\nb\n", b"\xe9\nb\n\xe8\n", b"\xe9!\nb\n\xe8\n"),
        (b"\xe9\nb\n", "é\nb\n".encode(), b"\xe9\nb\n\xe8\n", None),
        (b"a\n", BOM_UTF8 + b"a\n", b"a\n\xe8\n", None),
        (*(text.encode("utf-16") for text in ("日上日", "月上日", "日上月")), None),
    ],
)
def test_marks_line_ends_and_encodings(base, ours, theirs, merged):
    assert merge(base, ours, theirs) == merge(base, theirs, ours) == merged


def test_a_long_text_merges_as_a_short_one_does():
    base = b"".join(b"line %d\n\n" % number for number in range(20_000))
    edits = [(b"line %d\n\n" % number, b"") for number in (5, 7, 9_000, 9_002, 19_990, 19_992)]

    def edited(edits):
        text = base
        for old, new in edits:
            text = text.replace(old, new)
        return text

    assert merge(base, edited(edits[::2]), edited(edits[1::2])) == edited(edits)
    assert merge(base, edited(edits), edited([(b"line 9000\n", b"changed\n")])) is None


def test_many_repeated_lines_cost_no_quadratic_search():
    middle = b"".join(b"%d\n" % (number % 200) for number in range(200_000))
    base = b"first\n" + middle + b"last\nend\nof it\n"
    ours = base.replace(b"first", b"FIRST").replace(b"last", b"LAST")
    assert merge(base, ours, base.replace(b"of it", b"!")) == ours.replace(b"of it", b"!")
