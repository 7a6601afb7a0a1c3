"""Takes the coordinator through the open items. Each decision is saved as it is made."""

from datetime import date

from availability.claims import STATUSES, Claim, Unreadable
from availability.files import plain
from availability.hours import runs, span
from availability.ledger import ACCEPTED, REJECTED, Ledger
from availability.resolve import Entry, entries
from availability.suggest import Item


def check(ledger: Ledger) -> None:
    if unflagged := ledger.unflagged:
        print("\n".join(_suggestion(item.entry) for item in unflagged if item.entry))
        if _choose(f"Accept these {len(unflagged)} unflagged suggestions?", "yes", "no") == "yes":
            ledger.decide(unflagged, ACCEPTED)
    waiting = ledger.open
    for number, item in enumerate(waiting, 1):
        print(f"\n{number} of {len(waiting)}. {item.stamp} {item.sender}: {item.text}")
        print(_suggestion(item.entry) if item.entry else "Unresolved.")
        for flag in item.flags:
            print(f"    ! {flag}")
        if not _decide(ledger, item):
            return


def _suggestion(entry: Entry) -> str:
    hours = ", ".join(span(*run) for run in runs(list(entry.slots)))
    day = f"{date.fromisoformat(entry.day):%a} {entry.day}"
    lines = [f"{entry.person}, {day} {hours}: {entry.status} {entry.condition}".strip()]
    lines += [f'    from "{entry.quote}"', *(f"    assuming {text}" for text in entry.assumptions)]
    return "\n".join(lines)


def _decide(ledger: Ledger, item: Item) -> bool:
    """False to stop."""
    verbs = ("accept", "reject") if item.entry else ("dismiss",)
    while (choice := _choose("", *verbs, "edit", "skip", "quit")) == "edit":
        try:
            corrected = _ask_entries(ledger, item)
        except Unreadable as why:
            print(why)
            continue
        print("\n".join(map(_suggestion, corrected)))
        if _choose("Enter this instead?", "yes", "no") == "yes":
            ledger.correct(item, corrected)
            return True
    if choice in verbs:
        ledger.decide([item], ACCEPTED if choice == "accept" else REJECTED)
    return choice != "quit"


def _ask_entries(ledger: Ledger, item: Item) -> list[Entry]:
    who = item.entry.person if item.entry else item.sender
    person = ledger.roster.find(plain(input(f"Who? [{who}] ")) or who)
    day = plain(input("Which day, such as Friday or 2026-03-06? "))
    hours = plain(input("When, such as 9-12 or evening? [all day] "))
    status = _choose("They are", *STATUSES)
    condition = plain(input("On what condition? [none] "))
    claim = Claim(person, day, hours, status, condition, item.text)
    return entries(person, claim, date.fromisoformat(item.stamp[:10]))


def _choose(question: str, *options: str) -> str:
    menu = ", ".join(f"[{option[0]}]{option[1:]}" for option in options)
    while True:
        answer = input(f"{question} {menu}: ".lstrip()).strip().lower()
        for option in options:
            if answer and option.startswith(answer):
                return option
