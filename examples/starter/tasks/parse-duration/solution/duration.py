import re
from datetime import timedelta

_PARTS = re.compile(r"(?:(\d+)d)? *(?:(\d+)h)? *(?:(\d+)m)? *(?:(\d+)s)?")


def parse_duration(text):
    text = text.strip()
    if text.isdecimal():
        return timedelta(seconds=int(text))
    match = _PARTS.fullmatch(text)
    if not text or not match:
        raise ValueError(f"not a duration: {text!r}")
    days, hours, minutes, seconds = (int(part or 0) for part in match.groups())
    return timedelta(days=days, hours=hours, minutes=minutes, seconds=seconds)
