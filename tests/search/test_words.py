"""What counts as a match, and that no text can stall a search or its indexer."""

import random
import unicodedata
from itertools import groupby

import pytest

from restante.resolvers.search import documents, letters, store
from restante.resolvers.search.positions import LexemePositions
from restante.resolvers.search.terms import Term, lexemes_sought
from tests.search.test_lexical import SEARCH, limit, names, search

# What is asked, a text that it finds, and one that it does not.
TERMS = [
    ("10.0.0.1", "at 10.0.0.1:80", "10.0.0.12 answered in 1 s"),
    ("1.2.3", "version 1.2.3", "version 1.23, step 2 of 3"),
    ('"not able"', "not\nable", "It is notable, not very able"),
    ('"the art"', "the _ arts", "The artist likes art"),
    ("userIds", "getUserId", "user avoids id"),
    ("PullRequests", "pullrequest", "request a pull"),
    ("pull-requests", "one PullRequest", "pull a request"),
    ("PR", "three PRs", "prose"),
    ("VMs", "one vm", "vim"),
    ("cpu", "idleCPUs", "cup"),
    ("cpus", "two CPUs", "cups"),
    ("http", "HTTP", "https"),
    ("base64", "base64URL", "base32URL"),
    ("url", "base64URL", "curl"),
    ("lodz", "Łódź", "odz"),
    ("soren aero", "Søren på Ærø", "soren"),
    ("da nang", "Đà Nẵng", "nang"),
    ("كتب", "كَتَبَ", "كاتب"),
    ("שלום", "שָׁלוֹם", "שלם"),
    ("note", "note¹²", "note12"),
    ("co2", "CO₂", "co"),
    ("acme", "ACME™", "acmetm"),
    ("strasse", "Straße", "trasse"),
    ("die", "dying", "diet"),
    ("sky", "skies", "ski"),
    ("getusername", "get_user_name", "get user name"),
    ("数据库", "大数据库", "数据。据库"),
    ('"数据 sql"', "大数据SQL", "数据库SQL"),
    ("한국어", unicodedata.normalize("NFD", "한국어를"), "한국"),
    ("=>", "a=>b", "a = > b"),
    ("z" * 80 + "b", "z" * 80 + "b", "z" * 80 + "c"),
]
EXACT = [
    ("10.0.0.1", "(10.0.0.1)", "110.0.0.1 and 10.0.0.12"),
    ("cat(x)", "concat(x) Cat(x)y", "cat concat(x) x"),
    ("a note", "a\n note¹", "a notes"),
    ("数据", "大数据库", "据数"),
]


@pytest.mark.parametrize("filler", ["filler text here. ", "ﬁller\u0301 téxt…\n\n  ﷺ "])
async def test_a_match_is_of_whole_words_and_its_hit_shows_it(alice, filler):
    cases = [("terms", *case) for case in TERMS] + [("exact", *case) for case in EXACT]
    for number, (argument, asked, found, missed) in enumerate(cases):
        kind = f"k{'x' * number}"
        for title, text in (("found", found), ("missed", missed)):
            await alice.send(alice, f"{filler * 40}{text} {filler * 40}", title=title, kind=kind)
        page = await alice.call(SEARCH, kind=kind, explain=True, **{argument: asked})
        shown = [(hit["title"], hit["matched_in"]) for hit in page["items"]]
        assert shown == [("found", ["body"])], asked
        assert " ".join(found.split()) in page["items"][0]["snippet"], asked
        if argument == "terms" and asked not in ("soren aero", "da nang"):
            assert await names(alice, kind=kind, not_terms=asked) == ["missed"], asked


def test_a_phrase_is_found_just_where_its_words_follow_one_another():
    chance, words = random.Random(1), ["ox", "oxo", "box", "o", "x"]
    for _ in range(2000):
        text, phrase = (chance.choices(words, k=chance.randint(1, most)) for most in (20, 3))
        term, gap = Term(" ".join(phrase)), chance.choice(" ._—")
        positions = LexemePositions(gap.join(text), lexemes_sought([term]))
        places = [i for i in range(len(text)) if text[i : i + len(phrase)] == phrase]
        expected = [sum(len(word) + 1 for word in text[:i]) for i in places]
        assert list(positions.offsets(term.starts(positions))) == expected


@pytest.mark.parametrize("marks", ["\u0316\u0301", "\u0e48\u0e38", "\u0f73", "\uff9e\u094d\u093c"])
def test_no_long_run_of_marks_is_ever_sorted(monkeypatch, marks):
    normalize, runs = unicodedata.normalize, [0]

    def measured(form, text):
        combining = (bool(unicodedata.combining(c)) for c in normalize("NFKD", text))
        runs.extend(len(list(run)) for is_mark, run in groupby(combining) if is_mark)
        return normalize(form, text)

    monkeypatch.setattr(unicodedata, "normalize", measured)
    assert letters.normalise(f"a{marks * 500} é").endswith(" e")
    assert max(runs) <= 30


@pytest.mark.parametrize("step", ["load", "entry", "put"])
async def test_a_document_that_cannot_be_indexed_stops_no_other(alice, monkeypatch, caplog, step):
    load, entry = documents._document, store.entries

    def failing_load(resource, row):
        if row["title"] == "bad":
            raise RecursionError
        return load(resource, row)

    def failing_entry(document, *rest):
        [made] = entry(document, *rest)
        if document.title == "bad" and step == "entry":
            raise ValueError
        return [made._replace(tiers="no array") if document.title == "bad" else made]

    if step == "load":
        monkeypatch.setattr(documents, "_document", failing_load)
    else:
        monkeypatch.setattr(store, "entries", failing_entry)
    sent = [await alice.send(alice, "wren", title=title) for title in ("one", "bad", "two")]
    assert sorted(await names(alice, "wren")) == ["one", "two"]
    assert (await search(alice, "wren"))["index_behind"] == 0
    assert f"Search leaves out {sent[1]['id']}" in caplog.text
    said = (await alice.call("search.query", terms="wren"))["not_indexed"]
    assert step == "load" or [item["reason"] for item in said] == ["failed"]
    caplog.clear()


async def test_a_page_of_long_texts_ends_at_the_deadline(alice, monkeypatch):
    for _ in range(6):
        await alice.send(alice, "-" * 250_000 + " lark")
    monkeypatch.setattr("restante.resolvers.search.walk.SEARCH_MILLISECONDS", limit(0))
    first = await search(alice, "lark")
    rest = await alice.call(SEARCH, cursor=first["cursor"])
    assert first["cut_short"] and not rest["has_more"]
    assert [hit["snippet"][-4:] for hit in first["items"] + rest["items"]] == ["lark"] * 6
