"""How a text is split, and which dates are read from texts and questions."""

from datetime import UTC, date, datetime
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from restante.resolvers.search.dates import dates_in, period_asked
from restante.resolvers.search.passages import LENGTH, model_text, split

NOTE = """---
title: Runbook
tags: [ops, "#deploy"]
date: 2026-03-01
---
# Deploy

## Steps

Build the image.

```sh
# no heading
make
```

Rollback
--------
Use the last tag.

## 8 May 2026

It failed.
"""


def day(*numbers):
    return datetime(*numbers, tzinfo=UTC)


def test_a_note_splits_at_its_headings():
    passages, tags = split(NOTE, "ops/web.md")
    about = "ops/web > Runbook > ops, deploy > Deploy"
    assert tags == ["ops", "deploy"]
    assert [(p.text.split("\n")[0], p.context, p.date) for p in passages] == [
        ("# Deploy", f"{about} > Steps", day(2026, 3, 1)),
        ("Rollback", f"{about} > Rollback", day(2026, 3, 1)),
        ("## 8 May 2026", f"{about} > 8 May 2026", day(2026, 5, 8)),
    ]


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("note", [NOTE, NOTE[NOTE.index("# Deploy") :]], ids=["front", "bare"])
def test_line_ends_and_a_byte_order_mark_change_nothing(note, line_end, mark):
    def seen(body):
        passages, tags = split(body)
        return tags, [(p.text.splitlines(), p.context, p.date) for p in passages]

    assert seen(mark + note.replace("\n", line_end)) == seen(note)


@pytest.mark.parametrize(
    ("front", "tags", "dated"),
    [
        ("Tags: a, b\nDate: 2026-03-01T12:00:00+02:00", ["a", "b"], day(2026, 3, 1, 10)),
        (
            "tags:\n- no\n- 1.10\ncreated: 2020-01-01\nupdated: 2 May 2026",
            ["no", "1.10"],
            day(2026, 5, 2),
        ),
        ("tags: {a: b}\ndate: 2026-02-30", [], None),
        ("tags: &a [*a, x]\ndate: 01/02/2026", ["x"], None),
        ('tags: ["a\\0b", "\\ud800c"]', ["a b", "c"], None),
        ("tags: " + "[" * 3000, [], None),
    ],
    ids=range(6),
)
def test_front_matter(front, tags, dated):
    found = split(f"---\n{front}\n---\nText")
    assert (found.tags, found.passages[-1].date) == (tags, dated)
    assert found.passages[-1].text.endswith("Text")


def test_other_fields_of_front_matter_can_be_found():
    passages, _ = split("---\ndescription: Where the keys are\n---\nIn the drawer.")
    assert [p.text for p in passages] == [
        "---\ndescription: Where the keys are\n---",
        "In the drawer.",
    ]


def test_a_name_gives_a_date_and_is_enough_to_be_found():
    assert split("", "log/2026-05-08.md").passages == [(0, "", "log/2026-05-08", day(2026, 5, 8))]


def test_paragraphs_and_sentences_stay_whole():
    paragraphs = [f"Paragraph {n} " + "word " * (n * 7 % 100) + "ends." for n in range(40)]
    texts = [p.text for p in split("\n\n".join(paragraphs)).passages]
    assert [part for text in texts for part in text.split("\n\n")] == paragraphs
    assert all(p.text.endswith("here.") for p in split("One sentence ends here. " * 99).passages)


PIECES = [
    "# ",
    "## Title",
    "\n",
    "\n\n",
    "\r\n",
    "```",
    "- ",
    "===",
    "\0",
    "字" * 350,
    "word. " * 60,
]


@settings(max_examples=80)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=25).map("".join))
def test_passages_hold_all_of_the_text_at_their_offsets(body):
    passages, shown = split(body).passages, body.replace("\0", " ")
    for passage in passages:
        assert shown[passage.offset :].startswith(passage.text) and len(passage.text) <= LENGTH
    assert all(a.offset + len(a.text) <= b.offset for a, b in pairwise(passages))
    kept = "".join(passage.text for passage in passages)
    assert "".join(kept.replace("\ufeff", "").split()) == "".join(
        shown.replace("\ufeff", "").split()
    )


def test_the_end_of_a_huge_note_is_a_passage():
    passages, _ = split("x" * 300_000 + "\n\n# End\nThe needle.")
    assert (passages[-1].text, passages[-1].context) == ("# End\nThe needle.", "End")


def test_a_text_of_headings_gives_few_passages():
    assert len(split("# a\n" * 3000).passages) < 700


def test_a_model_reads_a_names_words_but_not_its_ids():
    assert model_text("people/dana-0173 > 3fa2c1 > OAuth2", "A\n b") == "A b (people dana OAuth2)"
    assert model_text("n42", "Text") == "Text"


@pytest.mark.parametrize(
    "written",
    ["2026-05-08T10:00Z", "2026/5/8", "8.5.2026", "8 May, 2026", "8th of may 2026", "May 8, 2026",
     "08-May-2026", "在2026年5月8日"],
)  # fmt: skip
def test_ways_to_write_a_day(written):
    assert [m.period for m in dates_in(f"On {written}.")] == [(date(2026, 5, 8),) * 2]


def test_what_is_no_date():
    assert dates_in("2026-13-01, 01/02/2026, port 2026, 12026-01-01, v2026.1.2") == []


@pytest.mark.parametrize(
    ("phrase", "first", "last"),
    [
        ("today", "2026-05-13", "2026-05-13"),
        ("Yesterday", "2026-05-12", "2026-05-12"),
        ("the day before yesterday", "2026-05-11", "2026-05-11"),
        ("this week", "2026-05-11", "2026-05-17"),
        ("last week", "2026-05-04", "2026-05-10"),
        ("last weekend", "2026-05-09", "2026-05-10"),
        ("in the past week", "2026-05-06", "2026-05-13"),
        ("in the last 3 days", "2026-05-10", "2026-05-13"),
        ("two weeks ago", "2026-04-26", "2026-05-02"),
        ("last month", "2026-04-01", "2026-04-30"),
        ("last year", "2025-01-01", "2025-12-31"),
        ("last Wednesday", "2026-05-06", "2026-05-06"),
        ("since Monday", "2026-05-11", "2026-05-13"),
        ("in February 2024", "2024-02-01", "2024-02-29"),
        ("on December 24", "2025-12-24", "2025-12-24"),
        ("before 2026-03-01", "0001-01-01", "2026-02-28"),
        ("between 1 May 2026 and 3 May 2026", "2026-05-01", "2026-05-03"),
    ],
)
def test_periods_asked_on_a_wednesday(phrase, first, last):
    period = period_asked(f"what broke {phrase}?", date(2026, 5, 13)).period
    assert tuple(map(str, period)) == (first, last)
