"""Replaces whatever names an author, and then looks again, harder, for what is left."""

import html
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from urllib.parse import unquote

from review.blinding.known import KNOWN_NAMES, UNVERSIONED, VERSION_TAIL
from review.blinding.names import Name, name_of, squash

# One word for everything, so that a mask says nothing of the kind or length of what it hides.
# It is an identifier, so masked code still highlights as code.
MASK = "MASKED"

_CREDIT = re.compile(
    r"(?:(?:co[-_ ]?authored|signed[-_ ]off|assisted|generated)[-_ ]by[ \t]*:"
    r"|co[-_ ]?authored[-_ ]?by|co[-_ ]?authors?[ \t]*:|🤖[ \t]*generated|generated with \[)[^\n]*",
    re.IGNORECASE,
)
_EMAIL = re.compile(r"\w[\w.+%\[\]-]{0,63}+@[\w-]{1,63}+(?:\.[\w-]{1,63}+)+")
_HOME = re.compile(
    r"""
      (?: \b[a-z]: | /mnt/[a-z] | /var | /usr | (?<![\w.]) )
      (?:/|\\{1,2}) (?:home|users) (?:/|\\{1,2}) \w+ (?:[.-]\w+)*
    | (?<![\w.]) /root (?=/)
    """,
    re.IGNORECASE | re.VERBOSE,
)
# `/users/42` is nearly always a route: the home folders of that name have a capital or a drive.
_ROUTE = "/users/"
_HOME_IN_PATH = re.compile(r"(?:^|(?<=/))(?:home|Users)/[^/]+(?=/)")
_NEIGHBOURS = re.compile(rf"{MASK}(?:[-_. /]?{MASK})+")

_ESCAPE = re.compile(r"\\(?:x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4}))")
_LOOKALIKES = str.maketrans(
    "аеорсухіѕјԁοαινАВЕКМНОРСТХΑΒΕΙΚΜΝΟΡΤ", "aeopcyxisjdoaivABEKMHOPCTXABEIKMNOPT"
)
# Below this length, the author's name inside a longer word is chance.
_TELLING = 4


@dataclass(frozen=True)
class Vocabulary:
    """What a task itself says that would otherwise be masked. Every attempt may repeat it."""

    names: frozenset[str] = frozenset()  # squashed
    words: frozenset[str] = frozenset()  # longer words that hold a name by chance
    literals: frozenset[str] = frozenset()  # addresses and home paths


def vocabulary_of(texts: Iterable[str], participants: Iterable[str]) -> Vocabulary:
    candidates = [name_of(name) for name in (*participants, *KNOWN_NAMES)]
    names: set[str] = set()
    words: set[str] = set()
    literals: set[str] = set()
    for text in texts:
        for name in _present(candidates, text):
            if any(name.find(text)):
                names.add(name.key)
            else:
                words |= _words_holding(name, text)
        literals.update(_HOME.findall(text), _EMAIL.findall(text) if "@" in text else ())
    return Vocabulary(frozenset(names), frozenset(words), frozenset(literals))


class Masker:
    """Masks the names of all participants, not only the author's, so a mask points at nobody."""

    def __init__(
        self, participants: Iterable[str], vocabulary: Vocabulary, also: Iterable[str] = ()
    ) -> None:
        self._vocabulary = vocabulary
        self._also = sorted(also, key=len, reverse=True)
        names = (name_of(name) for name in (*participants, *KNOWN_NAMES))
        self._names = [name for name in names if name.key not in vocabulary.names]

    def mask(self, text: str) -> str:
        """Never adds or removes a line."""
        text = _CREDIT.sub(MASK, unicodedata.normalize("NFC", text))
        for literal in self._also:
            # The first character of a diff's line is its marker, which must stay.
            text = re.sub(rf"(?!^[-+ ]){re.escape(literal)}", MASK, text, flags=re.I | re.M)
        if "@" in text:
            text = _EMAIL.sub(self._mask_literal, text)
        text = _HOME.sub(self._mask_literal, text)
        spans = sorted(span for name in _present(self._names, text) for span in name.find(text))
        pieces, done = [], 0
        for start, end in spans:
            if start >= done:
                pieces += [text[done:start], MASK]
            tail = None if text[start:end].lower() in UNVERSIONED else VERSION_TAIL.match(text, end)
            done = max(done, tail.end() if tail else end)
        return _NEIGHBOURS.sub(MASK, "".join(pieces) + text[done:])

    def mask_new_path(self, path: str) -> str:
        """A path that the author chose, which may repeat their home folder."""
        return self.mask(_HOME_IN_PATH.sub(MASK, path))

    def leftovers(self, masked: str, author: Iterable[str]) -> list[str]:
        """The names that a reader could still make out. `author`: the names of who wrote it."""
        text = _undisguised(masked).replace(MASK, "0")
        found = [name for name in _present(self._names, text) if name.occurs_loosely(text)]
        found += [
            name
            for name in map(name_of, author)
            if len(name.key) >= _TELLING
            and name.key not in self._vocabulary.names
            and _words_holding(name, text) - self._vocabulary.words
        ]
        return sorted({" ".join(name.parts) for name in found})

    def _mask_literal(self, match: re.Match[str]) -> str:
        literal = match.group()
        keep = literal in self._vocabulary.literals or literal.startswith(_ROUTE)
        return literal if keep else MASK


def _present(names: Iterable[Name], text: str) -> list[Name]:
    """A quick first pass, which spares nearly every name its slow pattern."""
    squashed = squash(text)
    return [name for name in names if name.key and name.key in squashed]


def _words_holding(name: Name, text: str) -> set[str]:
    folded = text.casefold()
    if name.key not in folded:
        return set()
    return {word for word in re.findall(r"[^\W_]+", folded) if name.key in word}


def _undisguised(text: str) -> str:
    """Undoes escapes, accents, invisible characters and letters that only look Latin."""
    text = _ESCAPE.sub(lambda match: chr(int(match[1] or match[2], 16)), text)
    # Python refuses to read a character reference of thousands of digits.
    text = re.sub(r"&#?\w{1,10};", lambda match: html.unescape(match.group()), unquote(text))
    if text.isascii():
        return text
    letters = unicodedata.normalize("NFKD", text)
    plain = "".join(c for c in letters if unicodedata.category(c) not in ("Mn", "Cf"))
    # Names in other scripts are still looked for as they are written.
    return f"{text}\n0\n{plain.translate(_LOOKALIKES)}"
