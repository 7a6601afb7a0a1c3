"""Reads a chat: `2026-03-02 09:14 Name: text` on each line, or a WhatsApp export."""

import re
from dataclasses import dataclass, replace
from datetime import date, time
from pathlib import Path

from availability.files import Problem, plain, read_text

_STAMPED = re.compile(
    r"\[?(?P<a>\d{1,4})[-/.](?P<b>\d{1,2})[-/.](?P<c>\d{1,4}),?[ T]"
    r"(?P<hour>\d{1,2})[:.](?P<minute>\d\d)(?::\d\d)? ?(?P<half>[ap]\.?m\.?(?!\w))?\]?(?: -)? "
    r"(?:(?P<sender>[^:]{1,60}): ?)?(?P<text>.*)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Message:
    day: date
    clock: time
    sender: str
    text: str

    @property
    def stamp(self) -> str:
        return f"{self.day} {self.clock:%H:%M}"


def read_chat(path: Path, order: str | None = None) -> list[Message]:
    """`order` is "dmy" or "mdy", for dates such as 02/03/2026."""
    lines = [
        (number, text, _STAMPED.fullmatch(text))
        for number, line in enumerate(read_text(path).split("\n"), 1)
        if (text := plain(line))
    ]
    order = order or _order(path, [(number, match) for number, _, match in lines if match])
    messages: list[Message] = []
    for number, text, match in lines:
        if match:
            try:
                when = _day(match, order), _clock(match)
            except ValueError:
                raise Problem(
                    f"{path}, line {number}: there is no such date or time. Correct it."
                ) from None
            messages.append(Message(*when, match["sender"] or "", match["text"]))
        elif messages:  # a further line of the message above
            gap = " " if messages[-1].text.endswith((".", "!", "?", ",", ":")) else ". "
            messages[-1] = replace(messages[-1], text=f"{messages[-1].text}{gap}{text}")
    # One without a sender is the app's own, such as "Ada joined".
    if not (spoken := [message for message in messages if message.sender]):
        raise Problem(f"{path} has no line like `2026-03-02 09:14 Name: text`. Export it again.")
    return spoken


def _order(path: Path, stamped: list[tuple[int, re.Match[str]]]) -> str:
    short = [(number, match) for number, match in stamped if len(match["a"]) < 4]
    if any(int(match["b"]) > 12 for _, match in short):
        return "mdy"
    if not short or any(int(match["a"]) > 12 for _, match in short):
        return "dmy"
    number, match = short[0]
    raise Problem(
        f"{path}, line {number}: {match['a']}/{match['b']} could have the day or the month first. "
        "Say which with `--date-order dmy` or `--date-order mdy`."
    )


def _day(match: re.Match[str], order: str) -> date:
    a, b, c = (int(match[part]) for part in "abc")
    if len(match["a"]) == 4:
        return date(a, b, c)
    year = c if c >= 100 else 2000 + c
    return date(year, b, a) if order == "dmy" else date(year, a, b)


def _clock(match: re.Match[str]) -> time:
    hour = int(match["hour"])
    if match["half"]:
        hour = hour % 12 + 12 * (match["half"][0].lower() == "p")
    return time(hour, int(match["minute"]))
