"""Has one reader or both go through a chat, and sets their findings side by side."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from availability.chat import Message
from availability.claims import Claim, Unreadable
from availability.model import NoAnswer
from availability.resolve import Entry, is_quoted, resolve
from availability.roster import Roster

Reader = Callable[[Message], list[Claim]]


@dataclass
class Item:
    """A suggestion or, without an entry, something unresolved. It is open until it is decided."""

    id: str
    stamp: str
    sender: str
    text: str
    entry: Entry | None
    flags: list[str]  # why it waits for a person
    decision: str = ""  # "accepted" or "rejected"


@dataclass
class Reading:
    items: list[Item] = field(default_factory=list)
    dropped: list[str] = field(default_factory=list)  # claims whose quote is not in the message
    unanswered: list[str] = field(default_factory=list)  # for each message that a reader missed


def new_item(stamp: str, sender: str, text: str, entry: Entry | None, flags: list[str]) -> Item:
    """Its id follows from what it says, so a second reading finds the decision already made."""
    essence = repr((stamp, sender, text, entry.effect if entry else flags))
    return Item(
        hashlib.sha256(essence.encode()).hexdigest()[:12], stamp, sender, text, entry, flags
    )


def suggest(messages: Sequence[Message], roster: Roster, readers: Mapping[str, Reader]) -> Reading:
    reading = Reading()
    history: dict[str, list[Entry]] = {name: [] for name in readers}
    for message in messages:
        found: dict[str, list[Entry]] = {}
        problems: list[str] = []
        for name, reader in readers.items():
            found[name] = []
            for claim in _quoted_claims(name, reader, message, reading, problems):
                try:
                    found[name] += resolve(claim, message, roster, history[name])
                except Unreadable as why:
                    problems.append(f"{name}: {why}")
            history[name] += found[name]
        about = (message.stamp, message.sender, message.text)
        reading.items += [new_item(*about, entry, flags) for entry, flags in _compared(found)]
        if problems:
            reading.items.append(new_item(*about, None, list(dict.fromkeys(problems))))
    return reading


def _quoted_claims(
    name: str, reader: Reader, message: Message, reading: Reading, problems: list[str]
) -> list[Claim]:
    try:
        claims = reader(message)
    except NoAnswer as why:
        reading.unanswered.append(f"{message.stamp} {message.sender}: {why}")
        problems.append(f"{name}: Not read, since {why}.")
        return []
    except Unreadable as why:
        problems.append(f"{name}: {why}")
        return []
    reading.dropped += [
        f'{message.stamp} {message.sender}: {name} quoted "{claim.quote}"'
        for claim in claims
        if not is_quoted(claim, message)
    ]
    return [claim for claim in claims if is_quoted(claim, message)]


def _compared(found: Mapping[str, list[Entry]]) -> Iterator[tuple[Entry, list[str]]]:
    """Each distinct entry once, flagged unless every reader found it."""
    everything = [entry for entries in found.values() for entry in entries]
    for effect in dict.fromkeys(entry.effect for entry in everything):
        alike = [entry for entry in everything if entry.effect == effect]
        entry = max(alike, key=lambda each: bool(each.condition))
        flags = list(dict.fromkeys(doubt for each in alike for doubt in each.doubts))
        for name, entries in found.items():
            if effect not in [each.effect for each in entries]:
                flags.append(f"The readers disagree: {name} did not find this.")
        if len({bool(each.condition) for each in alike}) > 1:
            flags.append("The readers disagree on whether there is a condition.")
        yield entry, flags
