"""Words that the last one typed may be meant for, from names that the caller may read."""

import time
from collections import Counter
from contextlib import aclosing
from dataclasses import replace
from difflib import get_close_matches

from restante.resolvers.engine.context import Context
from restante.resolvers.search.entries import MARKS
from restante.resolvers.search.letters import normalise
from restante.resolvers.search.matches import checked, gather
from restante.resolvers.search.plan import Plan
from restante.resolvers.search.text import WORD, lexemes_of
from restante.schema.operations.search.lexical import SEARCH_MILLISECONDS

_MOST = 10
_OPENING = 3
_LONGEST = 72
_FIRST_STEP = 100
_COMPARED = 300  # comparing two spellings takes quadratic time


def _words(text: str) -> list[str]:
    return WORD.findall(normalise(text).casefold())


async def _words_opening(context: Context, plan: Plan, opening: str, top: int) -> Counter[str]:
    """How many of the newest names within the search's filters have each such word."""
    deadline = time.monotonic() + SEARCH_MILLISECONDS.default / 1000
    plan = replace(
        plan, wording=[f"{MARKS['name']}{opening}:*"], clauses=[], ranking=[], order="updated"
    )
    window, counts = await gather(context, plan, top, 0, None, deadline), Counter[str]()
    async with aclosing(checked(context, plan, window.rows, _FIRST_STEP)) as steps:
        async for _, matches in steps:
            for _, document in matches:
                words = set(_words(document.texts["name"]))
                counts.update(w for w in words if w.startswith(opening) and len(w) <= _LONGEST)
            if time.monotonic() > deadline:
                break
    return counts


async def suggest(context: Context, plan: Plan, terms: str, top: int) -> list[str]:
    """Those that begin with it, the most used first, and then those that are spelt like it."""
    typed = "".join(_words(terms)[-1:])
    stem, opening = "".join(lexemes_of(typed)[:1]), typed[:_OPENING]
    while not stem.startswith(opening):  # the index holds stems, such as `tri` for `try`
        opening = opening[:-1]
    if not opening:
        return []
    counts = await _words_opening(context, plan, opening, top)
    counts.pop(typed, None)
    longer = sorted((w for w in counts if w.startswith(typed)), key=lambda w: (-counts[w], w))
    common = [word for word, _ in counts.most_common(_COMPARED)]
    return list(dict.fromkeys(longer + get_close_matches(typed, common, _MOST, 0.75)))[:_MOST]
