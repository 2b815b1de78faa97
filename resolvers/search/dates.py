"""Dates as texts write them, and periods as questions name them. All are in UTC."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, timedelta
from typing import NamedTuple

MONTHS = (
    "january", "february", "march", "april", "may", "june", "july", "august", "september",
    "october", "november", "december",
)  # fmt: skip
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_NUMBERS = {
    "a": 1, "one": 1, "two": 2, "a couple of": 2, "three": 3, "few": 3, "a few": 3, "four": 4,
    "five": 5, "six": 6, "seven": 7, "eight": 8, "nine": 9, "ten": 10, "twelve": 12,
}  # fmt: skip
_DAYS_IN = {"hour": 1 / 24, "day": 1, "week": 7, "month": 30.5, "year": 365.25}
_DAY = timedelta(1)

_MONTH_NUMBERS = {name[:3]: number for number, name in enumerate(MONTHS, 1)}
_MONTH = rf"(?P<month>{'|'.join([*MONTHS, *_MONTH_NUMBERS])}|sept)\b\.?"
_NTH = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_HAS_YEAR = re.compile(_YEAR)
# 01/02/2024 is left out: it is another day on each side of the Atlantic.
_WITH_YEAR = [
    re.compile(rf"(?<![0-9A-Za-z]){pattern}(?!\d)", re.IGNORECASE)
    for pattern in (
        rf"{_YEAR}[-/._年년] ?(?P<month>\d\d?)[-/._月월] ?(?P<day>\d\d?)[日일]?",
        rf"(?P<day>\d\d?)\.(?P<month>\d\d?)\.{_YEAR}",
        rf"{_NTH}[ -](?:of )?{_MONTH}(?:, ?|[ -]){_YEAR}",
        rf"{_MONTH} {_NTH}(?:, ?| ){_YEAR}",
        rf"{_MONTH},? (?:of )?{_YEAR}",
    )
]
_WITHOUT_YEAR = [
    re.compile(rf"\b{pattern}\b", re.IGNORECASE)
    for pattern in (rf"{_NTH} (?:of )?{_MONTH}", rf"{_MONTH} {_NTH}")
]
_COUNT = rf"(?P<count>\d{{1,3}}|{'|'.join(_NUMBERS)})"
_UNIT = rf"(?P<unit>{'|'.join(_DAYS_IN)})s?"
_RELATIVE = [
    re.compile(rf"\b{pattern}\b", re.IGNORECASE)
    for pattern in (
        r"(?P<earlier>the day before yesterday)",
        r"(?P<yesterday>yesterday|last night)",
        r"(?:today|tonight|this (?:morning|afternoon|evening))",
        rf"{_COUNT} {_UNIT} (?P<ago>ago)",
        rf"(?:last|past) {_COUNT} {_UNIT}",
        rf"(?:the last|past) {_UNIT}(?! of| before)",
        r"(?P<which>this|last|previous) (?P<calendar>weekend|week|month|year)(?! of| before)",
        rf"(?:last |on |(?<=since ))(?P<weekday>{'|'.join(_WEEKDAYS)})",
    )
]
_OPEN_END = re.compile(r"\b(since|after|before|until) (?:the )?$", re.IGNORECASE)


class Period(NamedTuple):
    first: date
    last: date

    def days_from(self, other: "Period") -> int:
        """0 if they overlap."""
        return max((self.first - other.last).days, (other.first - self.last).days, 0)


class Mention(NamedTuple):
    start: int
    end: int
    period: Period


def _month_of(day: date) -> Period:
    following = (day.replace(day=28) + 4 * _DAY).replace(day=1)
    return Period(day.replace(day=1), following - _DAY)


def _written(match: re.Match[str], year: int) -> Period:
    month, day = match["month"], match.groupdict().get("day")
    number = _MONTH_NUMBERS.get(month[:3].casefold()) or int(month)
    first = date(year, number, int(day or 1))
    return Period(first, first) if day else _month_of(first)


def dates_in(text: str) -> list[Mention]:
    """The days and months that are written with their year, in the text's order."""
    found: list[Mention] = []
    for year in _HAS_YEAR.finditer(text):
        start = max(year.start() - 24, found[-1].end if found else 0)
        for pattern in _WITH_YEAR:
            match = pattern.search(text, start, year.end() + 10)
            if match and match.start("year") == year.start():
                with suppress(ValueError):  # no such day
                    found.append(Mention(*match.span(), _written(match, int(year[0]))))
                    break
    return found


def _calendar(unit: str, today: date, current: bool) -> Period:
    if unit == "year":
        year = today.year - (not current)
        return Period(date(year, 1, 1), date(year, 12, 31))
    if unit == "month":
        return _month_of(today if current else today.replace(day=1) - _DAY)
    monday = today - timedelta(today.weekday() + 7 * (not current))
    return Period(monday + 5 * _DAY * (unit == "weekend"), monday + 6 * _DAY)


def _relative(match: re.Match[str], today: date) -> Period:
    said = {name: words.casefold() for name, words in match.groupdict().items() if words}
    if "calendar" in said:
        return _calendar(said["calendar"], today, said["which"] == "this")
    if "unit" in said:
        unit, count = _DAYS_IN[said["unit"]], said.get("count", "1")
        then = today - timedelta(round(unit * (_NUMBERS.get(count) or int(count))))
        leeway = timedelta(int(unit / 2))
        return Period(then - leeway, then + leeway) if "ago" in said else Period(then, today)
    back = 2 if "earlier" in said else int("yesterday" in said)
    if "weekday" in said:
        back = (today.weekday() - _WEEKDAYS.index(said["weekday"])) % 7 or 7
    return Period(today - back * _DAY, today - back * _DAY)


def _periods(question: str, today: date) -> Iterator[Mention]:
    if written := dates_in(question):
        days = sorted(day for mention in written for day in mention.period)
        yield Mention(written[0].start, written[0].end, Period(days[0], days[-1]))
    for pattern in _WITHOUT_YEAR:
        if match := pattern.search(question):
            with suppress(ValueError):
                nearest = (_written(match, today.year + years) for years in (0, -1))
                yield Mention(*match.span(), min(nearest, key=Period(today, today).days_from))
    for pattern in _RELATIVE:
        if match := pattern.search(question):
            with suppress(KeyError, ValueError):  # letters that only look like these
                yield Mention(*match.span(), _relative(match, today))


def period_asked(question: str, today: date) -> Mention | None:
    """As in "on 8 May 2023", "last week", "three days ago" or "since Monday"."""
    mention = next(_periods(question, today), None)
    if mention and (word := _OPEN_END.search(question, 0, mention.start)):
        first, last = mention.period
        first, last = {
            "since": (first, max(last, today)),
            "after": (last + _DAY, max(last + _DAY, today)),
            "before": (date.min, first - _DAY),
        }.get(word[1].casefold(), (date.min, last))
        return Mention(word.start(), mention.end, Period(first, last))
    return mention
