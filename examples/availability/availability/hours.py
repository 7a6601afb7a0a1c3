"""Turns words such as "after 3" into slots. A slot is an hour, named by its start."""

import math
import re

from availability.claims import Unreadable

OPENS, CLOSES = 8, 21
_PARTS = {
    "morning": (OPENS, 12),
    "afternoon": (12, 17),
    "evening": (17, CLOSES),
    "night": (17, CLOSES),
    "tonight": (17, CLOSES),
    "all day": (OPENS, CLOSES),
}

_CLOCK = r"(?:\d{1,2}(?:[:.]\d\d)?(?: ?[ap]m)?|noon|midday)"
_RANGE = rf"(?:(?:from|between) )?({_CLOCK}) ?(?:-|–|to|until|till|and) ?({_CLOCK})"
_AFTER = rf"(?:(?:after|from) {_CLOCK}(?: onwards?)?|{_CLOCK} onwards?)"
_BEFORE = rf"(?:before|until|till) {_CLOCK}"
_PART = "|".join(_PARTS)
TIME = rf"\b(?:{_RANGE}|{_AFTER}|{_BEFORE}|{_PART})\b"
_FILLER = r"\b(?:and|or|in|the|only)\b|[,&/.]"


def read_hours(text: str, offered: bool) -> tuple[list[int], list[str]]:
    """The slots, and each assumption made.

    An offer covers only whole slots, and an absence any slot that it touches, so that rounding
    never counts on someone who is not there.
    """
    text = text.lower()
    if not text:
        return list(range(OPENS, CLOSES)), [f"no time means the whole day, {span(OPENS, CLOSES)}"]
    if re.sub(f"{TIME}|{_FILLER}", "", text).strip():
        raise Unreadable(f'"{text}" is not a time that I can read.')
    slots: set[int] = set()
    assumptions: list[str] = []
    for match in re.finditer(TIME, text):
        start, end = _bounds(match[0], assumptions)
        first = max(OPENS, math.ceil(start) if offered else math.floor(start))
        last = min(CLOSES, math.floor(end) if offered else math.ceil(end))
        if first < last and (first, last) != (start, end):
            assumptions.append(f"it counts as the slots {span(first, last)}")
        slots.update(range(first, last))
    if not slots:
        raise Unreadable(f'"{text}" holds no whole slot between {span(OPENS, CLOSES)}.')
    return sorted(slots), assumptions


def span(start: float, end: float) -> str:
    return f"{_written(start)}-{_written(end)}"


def runs(slots: list[int]) -> list[tuple[int, int]]:
    """[9, 10, 14] gives (9, 11) and (14, 15)."""
    starts = [slot for slot in slots if slot - 1 not in slots]
    return list(zip(starts, [slot + 1 for slot in slots if slot + 1 not in slots], strict=True))


def _written(hour: float) -> str:
    return f"{int(hour):02}:{round(hour % 1 * 60):02}"


def _bounds(phrase: str, assumptions: list[str]) -> tuple[float, float]:
    if phrase in _PARTS:
        assumptions.append(f'"{phrase}" means {span(*_PARTS[phrase])}')
        return _PARTS[phrase]
    if match := re.fullmatch(_RANGE, phrase):
        start = _hour(match[1], assumptions)
        return start, _hour(match[2], assumptions, after=start)
    hour = _hour(re.findall(_CLOCK, phrase)[0], assumptions)
    if re.fullmatch(_AFTER, phrase):
        assumptions.append(f"an open end means the end of the day, {_written(CLOSES)}")
        return hour, CLOSES
    assumptions.append(f"an open start means the start of the day, {_written(OPENS)}")
    return OPENS, hour


def _hour(clock: str, assumptions: list[str], after: float = OPENS - 0.5) -> float:
    if clock in ("noon", "midday"):
        return 12
    whole, minutes = [*map(int, re.findall(r"\d+", clock)), 0][:2]
    if whole > 24 or minutes > 59:
        raise Unreadable(f'"{clock}" is not a time of day.')
    hour = whole + minutes / 60
    if clock.endswith("m"):
        return hour % 12 + 12 * clock.endswith("pm")
    if hour <= after and whole < 12 and not clock.startswith("0"):
        hour += 12
        assumptions.append(f'"{clock}" means {_written(hour)}')
    return hour
