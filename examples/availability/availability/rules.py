"""The keyword reader. It needs no model."""

import re
from collections.abc import Iterator

from availability.chat import Message
from availability.claims import AVAILABLE, CANCELLED, UNAVAILABLE, Claim
from availability.dates import DATE
from availability.hours import TIME

# The first that matches decides, since "can't do" also holds "can".
_STATUSES = {
    CANCELLED: r"cancel\w*|no longer|after all|any ?more|(?:pull|drop)(?:ping)? out|take me off"
    r"|scratch|(?:is|\w+'s) off|instead of",
    UNAVAILABLE: r"can'?t|cannot|won't|not|unavailable|away|busy|no good|except",
    AVAILABLE: r"can|free|available|count me in|put me down|works|would work|happy to|i'll|i'm in"
    r"|good for|yes to|still on|any (?:morning|afternoon|evening|day|time)",
}
_CONDITION = r"\b(?:only )?(?:if|as long as|provided|unless)\b[^,.;!]*"
_SUBJECT = r"\b([A-Z][a-z]+(?: [A-Z][a-z]*)?) (?:can|cannot|is|has|says|will|won't)\b"
_COMPANY = r"\b([A-Z][a-z]+) and I\b"
_CLAUSE_END = r",? but |; |, (?=not )|,? (?=except |instead of )"
_NOT_NAMES = ("it", "that", "this", "there", "we", "he", "she", "they", "something", "sorry")
_DATES = rf"{DATE}(?:(?:,| and| or| &|/) ?{DATE})*"
# In "Tuesday morning and all day Saturday", the second time is Saturday's.
_TIMES = rf"{TIME}(?:(?:,| and| or) {TIME}(?! (?:on )?{DATE}))*"
_WHEN = (
    rf"(?P<dates>{_DATES})(?:,? (?:in the )?(?P<times>{_TIMES}))?"
    rf"|(?P<times_first>{_TIMES}) (?:on )?(?P<dates_last>{_DATES})"
)


def read(message: Message) -> list[Claim]:
    claims: list[Claim] = []
    for sentence in re.split(r"(?<=[.!?]) ", message.text):
        if not sentence.endswith("?"):
            for clause in re.split(_CLAUSE_END, sentence):
                claims += _clause(clause)
    return claims


def _clause(clause: str) -> Iterator[Claim]:
    condition = re.search(_CONDITION, clause, re.IGNORECASE)
    rest = clause.replace(condition[0], "") if condition else clause
    status = next(
        (name for name, words in _STATUSES.items() if re.search(rf"\b(?:{words})\b", rest, re.I)),
        "",
    )
    whens = [
        (match["dates"] or match["dates_last"], match["times"] or match["times_first"] or "")
        for match in re.finditer(_WHEN, rest, re.IGNORECASE)
    ]
    if not whens and status == CANCELLED:
        whens = [("", "")]
    for person in _subjects(rest):
        for dates, times in whens:
            yield Claim(person, dates, times, status, condition[0] if condition else "", clause)


def _subjects(clause: str) -> list[str]:
    """The sender is the empty name."""
    company = re.search(_COMPANY, clause)
    if company and _is_name(company[1]):
        return [company[1], ""]
    match = re.search(_SUBJECT, clause)
    return [match[1] if match and _is_name(match[1]) else ""]


def _is_name(words: str) -> bool:
    is_date = re.search(DATE, words, re.IGNORECASE)
    return not (is_date or words.lower() in _NOT_NAMES or words.endswith(" I"))
