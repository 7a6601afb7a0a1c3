import re
from datetime import timedelta

_DURATION = re.compile(
    r"""
    (?:(?P<days>\d+)d)? \s*
    (?:(?P<hours>\d+)h)? \s*
    (?:(?P<minutes>\d+)m)? \s*
    (?:(?P<seconds>\d+)s)?
    """,
    re.VERBOSE,
)


def parse_duration(text):
    """Reads `90`, `2d` or `1h 30m`."""
    trimmed = text.strip()
    match = _DURATION.fullmatch(trimmed + "s" if trimmed.isdecimal() else trimmed)
    if match is None or match.lastgroup is None:
        raise ValueError(f"{text!r} is not a duration such as 90, 2d or 1h30m")
    return timedelta(**{unit: int(number) for unit, number in match.groupdict("0").items()})
