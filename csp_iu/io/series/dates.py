"""The dates that names stand for, and their order.

A year or a calendar date decides, if every name has one. Otherwise the names must differ in a
number, or in a single letter.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from decimal import Decimal
from itertools import pairwise
from typing import NamedTuple

_YEAR = r"(?P<year>(?:1[6-9]|2[01])\d\d)"
_YEAR_FIRST = rf"{_YEAR}(?P<gap>[-_./]?)(?P<month>\d\d)(?P=gap)(?P<day>\d\d)(?:\d{{4}}|\d{{6}})?"
_LOOSE_YEAR_FIRST = rf"{_YEAR}(?P<gap>[-_./])(?P<month>\d\d?)(?P=gap)(?P<day>\d\d?)"
_DAY_FIRST = rf"(?P<day>\d\d?)(?P<gap>[-_.])(?P<month>\d\d?)(?P=gap){_YEAR}"
_MONTH_FIRST = rf"(?P<month>\d\d?)(?P<gap>[-_.])(?P<day>\d\d?)(?P=gap){_YEAR}"
_PACKED_DAY_FIRST = rf"(?P<day>\d\d)(?P<month>\d\d){_YEAR}"
_PACKED_MONTH_FIRST = rf"(?P<month>\d\d)(?P<day>\d\d){_YEAR}"
_SHORT_DAY_FIRST = r"(?P<day>\d\d)(?P<gap>[-_.]?)(?P<month>\d\d)(?P=gap)(?P<year>\d\d)"
_SHORT_MONTH_FIRST = r"(?P<month>\d\d)(?P<gap>[-_.]?)(?P<day>\d\d)(?P=gap)(?P<year>\d\d)"
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH_ENDINGS = "uary|ruary|ch|il|e|y|ust|t|tember|ober|ember"
_MONTH_NAME = rf"(?i:(?<![a-z])(?P<month>{'|'.join(_MONTHS)})(?:{_MONTH_ENDINGS})?(?![a-z]))"
# The finest first. The forms of one group are rival readings.
_FORMS = (
    (_YEAR_FIRST, _DAY_FIRST, _MONTH_FIRST, _PACKED_DAY_FIRST, _PACKED_MONTH_FIRST),
    (_LOOSE_YEAR_FIRST,),
    (rf"{_YEAR}-(?P<month>\d\d)", rf"(?P<month>\d\d){_YEAR}"),
    (rf"{_YEAR}[-_./ ]?{_MONTH_NAME}", rf"{_MONTH_NAME}[-_. ]?{_YEAR}"),
    (_YEAR,),
    (rf"{_YEAR_FIRST}|(?:1[6-9]|2[01])\d\d",),
)
_TOKEN = re.compile(r"\d+(?:\.\d+(?![.\d]))?|[A-Z]?[a-z]+|[^\W\d_]+")
_MONTH_BEFORE = re.compile(r"(?<![^\W_])\d\d[-_.]$")
_SEPARATORS = "-_. "
_VERSIONS = ("v", "ver", "version", "rev", "copy")
# Numbers of two digits on both sides of these, and none between, look like years of two centuries.
_LATEST_SHORT_YEAR, _EARLIEST_SHORT_YEAR = 35, 70


class Date(NamedTuple):
    """Dates sort by `key`, which is empty where only a position is known."""

    key: tuple[int | Decimal, ...]
    name: str


class OrderError(Exception):
    """The names at these positions cannot be put in order. They may have one `date`."""

    def __init__(self, positions: Sequence[int], date: str | None = None) -> None:
        super().__init__(positions, date)
        self.positions, self.date = positions, date


class _Found(NamedTuple):
    """A calendar date, and where it starts in a name."""

    date: Date
    start: int


def dates_of(names: Sequence[str]) -> list[Date]:
    """A date for each name, no two alike."""
    found = _calendar_dates(names)
    dates = _counted_dates(names) if found is None else _told_apart(names, found)
    _require_distinct(dates)
    return dates


def band_dates(descriptions: Sequence[str], count: int) -> list[Date]:
    """Bands have an order of their own, which only calendar dates overrule."""
    numbered = [Date((), f"band {number}") for number in range(1, count + 1)]
    if len(descriptions) != count or not all(descriptions) or len(set(descriptions)) == 1:
        return numbered
    are_distinct = len(set(descriptions)) == count
    try:
        if _calendar_dates(descriptions) is not None:
            return dates_of(descriptions)
    except OrderError as error:
        if error.date is not None and not are_distinct:
            raise
    parts = _varying_parts(descriptions)
    names = parts if all(parts) and not all(map(str.isdecimal, parts)) else descriptions
    return [Date((), name) for name in names] if are_distinct else numbered


def stated_dates(names: Sequence[str]) -> list[Date] | None:
    """Each name's calendar date, if all have one. Several may have the same."""
    found = _calendar_dates(names)
    return None if found is None else [each.date for each in found]


def order_of(dates: Sequence[Date]) -> list[int]:
    """Their positions, earliest first."""
    return sorted(range(len(dates)), key=lambda at: dates[at].key)


def shared_stem(names: Sequence[str]) -> str:
    """What all names have before their dates or, failing that, after them."""
    first, span = names[0], _varying_spans(names)[0]
    start, stop, _ = span.indices(len(first))
    with suppress(OrderError):
        if found := _calendar_dates(names):
            own = found[0]
            start, stop = min(start, own.start), max(stop, own.start + len(own.date.name))
    return first[:start].strip(_SEPARATORS) or first[stop:].strip(_SEPARATORS)


def _calendar_dates(names: Sequence[str]) -> list[_Found] | None:
    """Of the forms that fit every name, the first in the name whose dates vary."""
    groups = ([found for form in rivals if (found := _read_as(form, names))] for rivals in _FORMS)
    if not (fitting := list(filter(None, groups))):
        return None
    varying = [each for each in fitting if len({found.date.key for found in each[0]}) > 1]
    readings = min(varying, key=lambda each: each[0][0].start, default=fitting[0])
    _require_one_order([[each.date for each in found] for found in readings])
    return readings[0]


def _read_as(form: str, names: Sequence[str]) -> list[_Found] | None:
    """Each name's first date, other than one that all have, such as that of a release."""
    pattern = re.compile(rf"(?<!\d)(?:{form})(?!\d)")
    found = [[*filter(None, map(_valid_date, pattern.finditer(name)))] for name in names]
    if not all(found):
        return None
    while all(len(each) > 1 and each[0].date == found[0][0].date for each in found):
        found = [each[1:] for each in found]
    return [each[0] for each in found]


def _valid_date(match: re.Match[str]) -> _Found | None:
    parts = match.groupdict() | ({} if match["year"] else {"year": match[0]})
    texts = filter(None, map(parts.get, ("year", "month", "day")))
    key = [int(text) if text.isdecimal() else _MONTHS.index(text.lower()) + 1 for text in texts]
    with suppress(ValueError):
        date(max(key[0], 1), *[*key[1:], 1, 1][:2])
        return _Found(Date(tuple(key), match[0]), match.start())
    return None


def _require_one_order(readings: Sequence[Sequence[Date]]) -> None:
    first, *others = map(order_of, readings)
    for other in others:
        if disputed := [ours for ours, theirs in zip(first, other, strict=True) if ours != theirs]:
            raise OrderError(disputed)


def _told_apart(names: Sequence[str], found: list[_Found]) -> list[Date]:
    """Names of one date may count on within it, as `2020_q1` and `2020_q2` do, or `03_2020`."""
    dates = [each.date for each in found]
    if len({each.key for each in dates}) == len(dates):
        return dates
    starts = {
        _MONTH_BEFORE.sub("", name[: at.start]) for name, at in zip(names, found, strict=True)
    }
    if len(starts) > 1 or (numbers := _varying_numbers(names)) is None:
        return dates
    return [
        Date((*own.key, *counts), part or own.name)
        for own, counts, part in zip(dates, numbers, _varying_parts(names), strict=True)
    ]


def _counted_dates(names: Sequence[str]) -> list[Date]:
    parts = _varying_parts(names)
    leads = [_TOKEN.match(part) for part in parts]
    if (keys := _varying_numbers(names)) is None:
        if all(len(part) == 1 and part.isalpha() for part in parts):
            keys = [(Decimal(ord(part.lower())),) for part in parts]
        elif all(lead and lead[0].isdecimal() for lead in leads):  # `1_before` and `2_after`
            keys = [(Decimal(lead[0]),) for lead in leads if lead]
        else:
            raise OrderError(range(len(names)))
    dates = [Date(key, part or name) for key, part, name in zip(keys, parts, names, strict=True)]
    rivals = filter(
        None, (_read_as(form, names) for form in (_SHORT_DAY_FIRST, _SHORT_MONTH_FIRST))
    )
    _require_one_order([dates, *([each.date for each in found] for found in rivals)])
    if _look_like_short_years(parts) or _look_signed(names):
        raise OrderError(range(len(names)))
    return dates


def _look_like_short_years(parts: Sequence[str]) -> bool:
    if not all(len(part) == 2 and part.isdecimal() for part in parts):
        return False
    steps = pairwise(sorted(map(int, parts)))
    return any(low <= _LATEST_SHORT_YEAR and high >= _EARLIEST_SHORT_YEAR for low, high in steps)


def _look_signed(names: Sequence[str]) -> bool:
    """Whether the larger of two numbers may be the earlier one, as in `day-10`, `day-5`, `day0`."""
    starts = [name[: span.start] for name, span in zip(names, _varying_spans(names), strict=True)]
    return any(f"{start}-" in starts for start in set(starts))


def _varying_numbers(names: Sequence[str]) -> list[tuple[Decimal, ...]] | None:
    """The numbers in which names differ, or None if they differ in words or in a version."""
    tokens = [[token.casefold() for token in _TOKEN.findall(name)] for name in names]
    if len(set(map(len, tokens))) > 1:
        return None
    columns = list(zip(*tokens, strict=True))
    varying = [at for at, column in enumerate(columns) if len(set(column)) > 1]
    if not all(token[0].isdecimal() for at in varying for token in columns[at]):
        return None
    if any(at and columns[at - 1][0] in _VERSIONS for at in varying[1:]):
        return None
    return [tuple(Decimal(own[at]) for at in varying) for own in tokens]


def _varying_parts(names: Sequence[str]) -> list[str]:
    return [name[span] for name, span in zip(names, _varying_spans(names), strict=True)]


def _varying_spans(names: Sequence[str]) -> list[slice]:
    """What is left of each name without the words and numbers with which all begin and end."""
    tokens = [list(_TOKEN.finditer(name)) for name in names]
    for end in (0, -1):
        while all(tokens) and len({own[end][0].casefold() for own in tokens}) == 1:
            for own in tokens:
                own.pop(end)
    return [
        slice(own[0].start(), own[-1].end()) if own else slice(len(name), None)
        for name, own in zip(names, tokens, strict=True)
    ]


def _require_distinct(dates: Sequence[Date]) -> None:
    for one, other in pairwise(order_of(dates)):
        if dates[one].key == dates[other].key:
            raise OrderError([one, other], dates[one].name)
