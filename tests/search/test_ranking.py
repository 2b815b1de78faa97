"""Which passages a question finds, and in what order: by words alone and with the real models."""

from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from restante.resolvers.search.candidates import Candidate, lexeme_weights
from restante.resolvers.search.lexemes import passage_lexemes
from restante.resolvers.search.models.loader import Models
from restante.resolvers.search.models.sources import DEFAULT_EMBEDDER, DEFAULT_RERANKER
from restante.resolvers.search.passages import model_text, split
from restante.resolvers.search.question import parse_question
from restante.resolvers.search.ranking import rank
from tests.support.embeddings import (
    MULTILINGUAL_EMBEDDER,
    MULTILINGUAL_RERANKER,
    require,
    running_models,
)

NOW = datetime(2026, 5, 13, 12, tzinfo=UTC)
OTHERS = ["The cat needs her vaccination.", "Lunch is at noon.", "Tom lives in Munich."]


@pytest.fixture(scope="module")
async def real():
    require(DEFAULT_EMBEDDER, DEFAULT_RERANKER)
    async with running_models(embedding_model=DEFAULT_EMBEDDER) as models:
        assert models.status is None
        yield models


@pytest.fixture(params=["words", "models"])
def either(request):
    return request.getfixturevalue("real") if request.param == "models" else Models()


async def ask(models, typed, notes, unembedded=()):
    """The texts found. Each note is a text or a name and a text, a second later than the last."""
    question, candidates = parse_question(typed, NOW), []
    asked = models.embedder and await models.embedder.embed_question(question.text)
    for number, note in enumerate(notes):
        name, body = note if isinstance(note, tuple) else ("", note)
        for position, (_, text, context, dated) in enumerate(split(body, name).passages):
            meaning = ()
            if models.embedder and text not in unembedded:
                [vector] = await models.embedder.embed([model_text(context, text)])
                meaning = float(vector @ asked), vector
            dated = dated or NOW + timedelta(seconds=number)
            candidates.append(Candidate(number, position, context, text, dated, *meaning))
    counts = Counter(x for c in candidates for x in passage_lexemes(c.context, c.text, c.date))
    if not models.embedder:  # as the index would
        candidates = [
            c for c in candidates
            if question.lexemes.keys() & passage_lexemes(c.context, c.text, c.date).keys()
        ]  # fmt: skip
    weights = lexeme_weights(question, len(notes), counts)
    hits = await rank(question, weights, candidates, models, len(notes))
    scores = [score for score, _ in hits]
    assert scores == sorted(scores, reverse=True) and all(0 < score < 1 for score in scores)
    return [candidate.text for _, candidate in hits]


# What is typed, the text that comes first, and a later one that is like it.
TYPED = [
    ("when does my passport expire?", "Passport expires on 2027-08-19", "When does my train go?"),
    ("2.7.1", "We run v2.7.1", "We run 2.7.10, step 1"),
    ("v2.7", "We run 2.7.1", "We run 7.2"),
    ("10.0.0.1", "The host is 10.0.0.1:80", "The host is 10.0.0.12"),
    ("oauth", "We use OAuth2", "We use an oath"),
    ("oauth2", "We use OAuth 2", "We use 2 keys"),
    ("email", "Send an e-mail", "Send a mail"),
    ("e-mail", "Send an email", "Mail plan E"),
    ("log in", "The login fails", "The logo is in"),
    ("nodejs", "It runs on Node.js", "It runs on a node"),
    ("C++", "It is written in C++.", "Plan C"),
    ("C#", "It is written in C#", "It is written in C++"),
    ("C", "It is written in C", "It is written in C++"),
    ("getUser", "Call getUserById", "Get a coffee"),
    ("max_retries", "Set maxRetries", "The max is 3"),
    ("eab8743", "Commit eab874312f0c55d1 broke it", "Commit eab89999 broke it"),
    ("PROJ-123", "See PROJ-123", "See PROJ-1234"),
    ("kube", "Kubernetes is down", "The cube is down"),
    ("postgres", "PostgreSQL is up", "The post is up"),
    ("512", "It has 512MB", "It has 5120 rows"),
    ("IT", "Ask IT", "Ask HR"),
    ("the who", "The Who played", "A band played"),
    ("what did Ann buy?", "Ann bought a bike", "Ann has a bike"),
    ("Nummer", "Die Reisepassnummer fehlt", "Der Sommer bleibt"),
    ("Wann läuft mein Reisepass ab?", "Ablauf des Reisepasses: August", "Der Zug ist spät"),
    ("cafe", "Das Café ist zu", "Der Kaffee ist kalt"),
    ("дом", "Он сидит дома", "Он видит дым"),
    ("我的护照什么时候过期", "护照在八月过期", "我的猫很可爱"),
    ("東京の天気", "明日の東京は天気が悪い", "京都の電車"),
    ("서울에서", "서울은 춥다", "부산은 덥다"),
    ("집에", "집은 크다", "차는 작다"),
]


@pytest.mark.parametrize(("typed", "meant", "other"), TYPED, ids=[row[0] for row in TYPED])
async def test_words_as_people_type_them(either, typed, meant, other):
    assert (await ask(either, typed, [meant, other, OTHERS[0]]))[:1] == [meant]


@pytest.mark.parametrize(
    "typed", ["xqzvbn", "flibber jabberwock snorkle", "what is the capital of Mongolia?", "catalog"]
)
async def test_nothing_fits(either, typed):
    assert await ask(either, typed, [*OTHERS, "Build 9f8e7d6c is a catastrophe."]) == []


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("who takes my pet to the vet for shots?", OTHERS[0]), ("what time do we eat?", OTHERS[1])],
)
async def test_meaning_finds_what_shares_no_word(real, typed, meant):
    assert await ask(Models(), typed, OTHERS) == []
    assert await ask(real, typed, OTHERS) == [meant]


async def test_a_word_in_common_is_no_answer_if_the_rest_is_nowhere_among_many(either):
    notes = [
        "The point of the meeting was the budget.",
        *(f"Order {n} shipped." for n in range(99)),
    ]
    assert await ask(either, "what is the boiling point of tungsten?", notes) == []
    assert await ask(either, "what was the point of the gathering?", notes) == notes[:1]
    assert await ask(either, "how large can the budget get?", notes[:3]) == notes[:1]


async def test_a_model_knows_which_words_are_akin(real):
    dog, *others = real.embedder.word_vectors(["dog", "puppies", "invoice", "kubernetes"])
    assert others[0] @ dog > 0.2 > max(others[1] @ dog, others[2] @ dog)


async def test_a_note_without_its_vector_is_found_by_words(real):
    new = "The wifi password is in the safe."
    assert (await ask(real, "wifi password", [*OTHERS, new], [new]))[0] == new


# A question, the old fact, the new one, and a still later note that changes nothing.
CHANGES = [
    (
        "where does Dana live now?",
        "Dana lives in Berlin.",
        "Dana moved to Hamburg.",
        "Dana likes pizza.",
    ),
    (
        "where does Sam work now?",
        "Sam works at Google.",
        "Sam left Google and joined Stripe.",
        "Sam has a dog.",
    ),
    (
        "what is the current rate limit?",
        "The rate limit is 100.",
        "The rate limit is 500.",
        "The rate of errors fell.",
    ),
    (
        "who leads the payments team now?",
        "Priya leads the payments team.",
        "Marco took over the payments team.",
        "The payments team shipped refunds.",
    ),
]


@pytest.mark.parametrize(("typed", "old", "new", "aside"), CHANGES, ids=range(len(CHANGES)))
async def test_the_later_fact_comes_first(either, typed, old, new, aside):
    assert (await ask(either, typed, [old, new, aside, *OTHERS]))[:2] == [new, old]


async def test_which_fact_is_later(real):
    _, berlin, hamburg, _ = CHANGES[0]
    assert (await ask(real, "where does Dana live?", [berlin, hamburg]))[0] == hamburg
    assert (await ask(real, "where did Dana live before?", [berlin, hamburg]))[0] == berlin
    assert (await ask(real, "where does Dana live now?", [hamburg, berlin]))[0] == berlin
    dated = [("2026-01-05.md", hamburg), ("2024-01-05.md", berlin)]
    assert (await ask(real, "where does Dana live now?", dated))[0] == hamburg


async def test_a_period_puts_its_passages_first(either):
    notes = [
        ("2026-04-02.md", "The deploy failed."),
        ("2026-05-06.md", "Our deploy of the shop failed twice."),
        ("2026-05-12.md", "A deploy failed."),
        "On 3 March 2026 the deploy failed.",
    ]
    assert (await ask(either, "which deploy failed last week?", notes))[0] == notes[1][1]
    assert (await ask(either, "failed deploy in March 2026", notes))[0] == notes[3]
    assert await ask(either, "what happened yesterday?", notes) == [notes[2][1]]


async def test_status_reports_do_not_bury_the_note_on_the_subject(either):
    note = ("deploy.md", "# Deploy\n\nBuild the image, push it, then restart the service.")
    reports = [f"deploy status {number}: ok" for number in range(60)]
    assert (await ask(either, "deploy", [note, *reports]))[0] == note[1]


async def test_copies_do_not_fill_the_page(either):
    other = "The backup of the shop runs on Sundays."
    assert other in (await ask(either, "backup runs", [other, *["The backup runs."] * 12]))[:3]


async def test_english_models_do_not_guess_at_other_scripts(real):
    assert await ask(real, "明天天气怎么样", ["护照在八月过期", "Он сидит дома"]) == []
    assert await ask(real, "где паспорт", ["护照在八月过期", "Он сидит дома"]) == []


@pytest.mark.slow
async def test_multilingual_models_answer_across_languages():
    require(MULTILINGUAL_EMBEDDER, MULTILINGUAL_RERANKER)
    notes = ["Mein Reisepass läuft im August ab.", "猫は毎朝魚を食べます。", *OTHERS[1:]]
    chosen = {"embedding_model": MULTILINGUAL_EMBEDDER, "reranking_model": MULTILINGUAL_RERANKER}
    async with running_models(**chosen) as models:
        assert models.status is None
        for models.reranker in (models.reranker, None):  # noqa: B020
            assert (await ask(models, "when does my passport expire?", notes))[0] == notes[0]
            assert (await ask(models, "Что ест кошка?", notes))[0] == notes[1]
            assert await ask(models, "what is the capital of Mongolia?", notes) == []


WORDS = [
    "c++",
    "_",
    "#",
    "v1.2",
    "-",
    "字+",
    "ſept 2026",
    "since",
    "last week",
    "'s",
    " ",
    "²",
    "İ",
]


@settings(max_examples=150)
@given(st.lists(st.sampled_from(WORDS) | st.text(max_size=4), max_size=9).map("".join))
def test_any_text_gives_lexemes_that_are_safe_in_a_tsquery(text):
    for lexeme in [*parse_question(text, NOW).lexemes, *passage_lexemes(text, text, NOW)]:
        assert 0 < len(lexeme) <= 80 and not set(lexeme) & set(" \t\n'\"\\:&|!()*<>\0")


def test_a_long_question_has_a_bounded_number_of_lexemes():
    assert 50 < len(parse_question(" ".join(f"word{n}" for n in range(500)), NOW).lexemes) <= 64
