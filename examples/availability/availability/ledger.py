"""The suggestions and the coordinator's decisions, saved in one JSON file."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from availability.files import Problem, read_text, write_text
from availability.resolve import Entry
from availability.roster import Roster
from availability.suggest import Item

FORMAT = 1
ACCEPTED, REJECTED = "accepted", "rejected"


@dataclass
class Ledger:
    path: Path
    roster: Roster
    items: list[Item]  # in the order of the chat, so that a later message wins

    @property
    def open(self) -> list[Item]:
        return [item for item in self.items if not item.decision]

    @property
    def unflagged(self) -> list[Item]:
        return [item for item in self.open if not item.flags]

    def take(self, items: list[Item]) -> None:
        """Adds a reading. It replaces what is open of the same messages, and no decision."""
        reread = {(item.stamp, item.text) for item in items}
        kept = {i.id: i for i in self.items if i.decision or (i.stamp, i.text) not in reread}
        merged = {item.id: item for item in items} | kept
        self.items = sorted(merged.values(), key=lambda item: item.stamp)

    def decide(self, items: list[Item], decision: str) -> None:
        for item in items:
            item.decision = decision
        self.save()

    def correct(self, item: Item, entries: list[Entry]) -> None:
        """Rejects `item`, and accepts the coordinator's own entries in its place."""
        own = [
            Item(f"{item.id}+{number}", item.stamp, item.sender, item.text, entry, [], ACCEPTED)
            for number, entry in enumerate(entries, 1)
        ]
        after = self.items.index(item) + 1
        self.items[after:after] = own
        self.decide([item], REJECTED)

    def save(self) -> None:
        items = [asdict(item) for item in self.items]
        record = {"format": FORMAT, "roster": self.roster.aliases, "items": items}
        write_text(self.path, json.dumps(record, indent=1, ensure_ascii=False) + "\n")


def load(path: Path) -> Ledger:
    try:
        record = json.loads(read_text(path))
        if record["format"] != FORMAT:
            raise Problem(f"{path} was written by a newer version of this tool. Use that one.")
        roster = Roster({name: tuple(more) for name, more in record["roster"].items()})
        items = [Item(**item | {"entry": _entry(item["entry"])}) for item in record["items"]]
    except (ValueError, LookupError, TypeError, AttributeError):
        raise Problem(f"{path} is not a ledger. Name the file that `read` wrote.") from None
    return Ledger(path, roster, items)


def _entry(record: dict[str, Any] | None) -> Entry | None:
    if record is None:
        return None
    values: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in record.items()}
    return Entry(**values)
