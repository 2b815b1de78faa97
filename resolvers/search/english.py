"""What search knows of English, beyond its stemmer."""

import re

from restante.resolvers.search.text import stems

LATEST = re.compile(
    r"\b(now|nowadays|current(ly)?|presently|latest|newest|recent(ly)?|still|any ?more|today"
    r"|these days|at (present|the moment)|last time)\b",
    re.IGNORECASE,
)
PAST = re.compile(
    r"\b(did|was|were|had|used to|first|former(ly)?|original(ly)?|previous(ly)?|before|old)\b",
    re.IGNORECASE,
)
CHANGE = re.compile(
    r"\b(now|no longer|any ?more|instead|new|left|quit|joined|sold|bought|became|took over"
    r"|(mov|relocat|chang|updat|upgrad|downgrad|migrat|replac|renam|reschedul|postpon|promot|rais"
    r"|increas|decreas|reduc|switch|lower|extend|renew|start|stopp|cancell?|correct|revert)ed)\b",
    re.IGNORECASE,
)

_STOP_WORDS = frozenset(
    """
    a about am an and any anything are as at be been being both but by can could current currently
    did do does doing for from had happen happened has have having he her hers him his how i if in
    into is it its kind kinds many me might much my now of on or our ours shall she should so some
    something than that the their theirs them then there these they this those to us was we were
    what when where which while who whom whose why will with would you your yours
    """.split()  # noqa: SIM905
)

# Forms of one word that the stemmer does not bring together.
_IRREGULAR = """
    become became, begin began begun, break broke broken, bring brought, build built, buy bought,
    catch caught, child children, choose chose chosen, come came, draw drew drawn, drink drank,
    drive drove driven, eat ate eaten, fall fell fallen, feed fed, feel felt, fight fought,
    find found, fly flew flown, foot feet, forget forgot forgotten, freeze froze frozen, get got,
    give gave given, go goes went gone, grow grew grown, hear heard, hide hid hidden, hold held,
    index indices, keep kept, know knew known, lead led, leave left, lend lent, lose lost,
    make made, man men, mean meant, meet met, mouse mice, pay paid, person people, ride rode,
    run ran, say said, see saw seen, sell sold, send sent, shoot shot, show shown, sing sang sung,
    sit sat, sleep slept, speak spoke spoken, spend spent, stand stood, steal stole stolen,
    swim swam, take took taken, teach taught, tell told, think thought, throw threw thrown,
    tooth teeth, understand understood, wake woke, wear wore worn, win won, woman women,
    write wrote written
"""
_GROUPS = [[stems(word)[0] for word in group.split()] for group in _IRREGULAR.split(",")]
_FORMS = {form: group for group in _GROUPS for form in group}


def is_stop_word(word: str) -> bool:
    """`US` and `IT` are none."""
    return word.casefold() in _STOP_WORDS and not (word.isupper() and len(word) > 1)


def other_forms(word: str) -> list[str]:
    return _FORMS.get(stems(word)[0], [])
