"""Turns a reader's words into a person, dates and slots, or refuses to."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date

from availability.chat import Message
from availability.claims import AVAILABLE, CANCELLED, STATUSES, Claim, Unreadable
from availability.dates import PART_OF_TODAY, read_dates
from availability.hours import read_hours
from availability.roster import Roster

_SENDER = ("", "i", "me", "myself")


@dataclass(frozen=True)
class Entry:
    """What one claim would write in the table."""

    person: str
    day: str  # ISO
    slots: tuple[int, ...]
    status: str
    condition: str
    quote: str
    assumptions: tuple[str, ...]
    doubts: tuple[str, ...] = ()  # guesses too large to go in without a person's say

    @property
    def effect(self) -> tuple[str, str, tuple[int, ...], bool]:
        """What two readers must agree on. To be unavailable and to cancel come to the same."""
        return self.person, self.day, self.slots, self.status == AVAILABLE


def says(message: Message, words: str) -> bool:
    return words.casefold().strip(" .!") in message.text.casefold()


def is_quoted(claim: Claim, message: Message) -> bool:
    return any(map(str.isalnum, claim.quote)) and says(message, claim.quote)


def resolve(
    claim: Claim, message: Message, roster: Roster, earlier: Sequence[Entry]
) -> list[Entry]:
    """An entry for each date. Raises Unreadable. `earlier` is what this reader found so far."""
    named = "" if claim.person.casefold() in (*_SENDER, message.sender.casefold()) else claim.person
    # A true quote must not carry an invented day or name in with it.
    for words in (named, claim.date_text, claim.time_text, claim.condition):
        if not says(message, words):
            raise Unreadable(f'The message does not say "{words}".')
    # Without its "next", a day would silently fall a week early.
    said_once = message.text.casefold().count(claim.date_text.casefold()) == 1
    if said_once and says(message, f"next {claim.date_text}"):
        claim = replace(claim, date_text=f"next {claim.date_text}")
    person = roster.find(named or message.sender)
    if claim.status == CANCELLED and not claim.date_text and not claim.time_text:
        return [_latest_offer_cancelled(person, claim, earlier)]
    return entries(person, claim, message.day)


def entries(person: str, claim: Claim, sent: date) -> list[Entry]:
    if claim.status not in STATUSES:
        raise Unreadable(f'It mentions "{claim.date_text}", but not whether someone can come.')
    days, about_days = read_dates(claim.date_text, sent)
    part = re.fullmatch(PART_OF_TODAY, claim.date_text, re.IGNORECASE)
    time_text = claim.time_text or (part[0].split()[-1] if part else "")
    slots, about_slots = read_hours(time_text, offered=claim.status == AVAILABLE)
    details = (tuple(slots), claim.status, claim.condition, claim.quote)
    return [Entry(person, str(day), *details, (*about_days, *about_slots)) for day in days]


def _latest_offer_cancelled(person: str, claim: Claim, earlier: Sequence[Entry]) -> Entry:
    for offer in reversed(earlier):
        if offer.person == person and offer.status == AVAILABLE:
            doubt = f'It names no day. Their latest offer was "{offer.quote}".'
            assumed = ("a cancellation without a day is of the latest offer",)
            return Entry(
                person, offer.day, offer.slots, CANCELLED, "", claim.quote, assumed, (doubt,)
            )
    raise Unreadable("It cancels, but names no day, and I have no earlier offer of theirs.")
