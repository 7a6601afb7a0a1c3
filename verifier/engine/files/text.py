"""Turns bytes and strings from untrusted programs into text that is safe to store and show."""

import json
import re
from collections.abc import Sequence

# Control characters other than tab and newline, surrogates, the two characters that XML forbids,
# and the marks that reorder what a reader sees.
_UNSAFE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff\u202a-\u202e\u2066-\u2069]"
)


def encoding_of(data: bytes) -> str:
    """UTF-8, unless the first bytes say otherwise, as in a file from PowerShell's `>`."""
    return json.detect_encoding(data)


def decode(data: bytes, errors: str = "strict") -> str:
    """A user's file as text, less any byte order mark. Raises UnicodeDecodeError."""
    return data.decode(encoding_of(data), errors)


def printable(raw: str | bytes, limit: int | None = None) -> str:
    """Spells out every unsafe character as an escape, and marks the cut past `limit` characters."""
    text = raw.decode("utf-8", "backslashreplace") if isinstance(raw, bytes) else raw
    if limit is not None and len(text) > limit:
        text = f"{text[:limit]}… [cut: {len(text) - limit:,} more characters]"
    return _UNSAFE.sub(lambda match: ascii(match.group())[1:-1], text.replace("\r\n", "\n"))


def counted(number: int, noun: str) -> str:
    """`1 case`, `2 cases`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def with_causes(summary: str, causes: Sequence[tuple[str, str]]) -> str:
    """Names each task with its cause: the first whole, and the others on a line each."""
    (first, cause), *others = causes
    lines = (f"{task}: {printable(' '.join(text.split()), 300)}" for task, text in others)
    return "\n".join([f"{summary} {first}: {cause}", *lines])
