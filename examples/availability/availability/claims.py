"""All that a reader may say. It extracts words; code decides what they mean."""

from dataclasses import dataclass

AVAILABLE, UNAVAILABLE, CANCELLED = STATUSES = ("available", "unavailable", "cancelled")


class Unreadable(Exception):
    """Why some words could not be turned into a person, a date or a time."""


@dataclass(frozen=True)
class Claim:
    person: str  # empty for the sender
    date_text: str
    time_text: str
    status: str  # one of STATUSES, or empty if the reader could not tell
    condition: str
    quote: str
