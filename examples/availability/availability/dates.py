"""Turns words such as "next Thursday" into dates, counting from the day of the message."""

import re
from datetime import date, timedelta

from availability.claims import Unreadable

_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")

WEEKDAY = r"(?:(?:mon|tues|wednes|thurs|fri|satur|sun)day|mon|tues?|weds?|thu(?:rs?)?|fri|sat|sun)"
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_NTH = r"\d{1,2}(?:st|nd|rd|th)"
_CALENDAR = (
    rf"(?:{WEEKDAY},? )?(?:the )?(?:(?:{_NTH}|\d{{1,2}})(?: of)? {_MONTH}"
    rf"|{_MONTH} (?:{_NTH}|\d{{1,2}})|{_NTH})"
)
_DAY = rf"(?:(?:this|next) )?{WEEKDAY}"
_RANGE = rf"{_DAY} ?(?:-|–|to|through) ?{WEEKDAY}"
_WORDS = r"(?:(?:the|this|next|all) )?weekend|(?:all )?(?:this|next|all) week"
# Days that carry their own time.
PART_OF_TODAY = r"tonight|this (?:morning|afternoon|evening)"
_RELATIVE = rf"today|tomorrow|{PART_OF_TODAY}"
DATE = rf"\b(?:\d{{4}}-\d\d-\d\d|{_CALENDAR}|{_RANGE}|{_DAY}|{_RELATIVE}|{_WORDS})\b"
_FILLER = r"\b(?:and|or|on|for|both|all day)\b|[,&/.]"


def read_dates(text: str, sent: date) -> tuple[list[date], list[str]]:
    """The dates, and each assumption made. Words that it does not know make it refuse."""
    text = text.lower()
    phrases = re.findall(DATE, text)
    if not phrases or re.sub(f"{DATE}|{_FILLER}", "", text).strip():
        raise Unreadable(f'"{text}" is not a date that I can read.' if text else "It has no date.")
    days: list[date] = []
    assumptions: list[str] = []
    for phrase in phrases:
        found = _phrase(phrase, sent)
        days += found
        if not re.fullmatch(_RELATIVE, phrase) and not phrase[:4].isdigit():
            span = " to ".join(f"{day:%a} {day}" for day in dict.fromkeys((found[0], found[-1])))
            assumptions.append(f'"{phrase}" means {span}')
    return sorted(set(days)), assumptions


def _phrase(phrase: str, sent: date) -> list[date]:
    if re.fullmatch(_RELATIVE, phrase):
        return [sent + timedelta(phrase == "tomorrow")]
    if re.search(r"\d", phrase):
        return [_calendar(phrase, sent)]
    # "Next" is the calendar week after this one. A bare day is the first one to come.
    start = sent + timedelta(7 - sent.weekday()) if "next" in phrase else sent
    if phrase.endswith("weekend"):
        weekdays = [6] if start.weekday() == 6 else [5, 6]
    elif phrase.endswith("week"):
        weekdays = [start.weekday(), 6]
    else:
        weekdays = [_WEEKDAYS.index(name[:3]) for name in re.findall(WEEKDAY, phrase)]
    first = start + timedelta((weekdays[0] - start.weekday()) % 7)
    return [first + timedelta(n) for n in range((weekdays[-1] - weekdays[0]) % 7 + 1)]


def _calendar(phrase: str, sent: date) -> date:
    if phrase[:4].isdigit():
        try:
            return date.fromisoformat(phrase)
        except ValueError:
            raise Unreadable(f"There is no {phrase}.") from None
    number = int(re.findall(r"\d+", phrase)[0])
    month = re.search(rf"\b{_MONTH}\b", phrase)
    for day in (sent + timedelta(n) for n in range(366)):
        if day.day == number and (not month or _MONTHS[day.month - 1] == month[0][:3]):
            weekday = re.match(WEEKDAY, phrase)
            if weekday and _WEEKDAYS[day.weekday()] != weekday[0][:3]:
                raise Unreadable(f'"{phrase}" does not add up: {day} is a {day:%A}.')
            return day
    raise Unreadable(f'There is no "{phrase}" in the coming year.')
