"""Finds a name in text, in any letter case and with any separator."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cached_property, lru_cache

# From this length on a name is found inside a longer word too. Shorter ones occur there by
# chance ("agent-a" in "magenta"), and a mask in a familiar word would spell out what it hides.
_UNMISTAKABLE = 7
_ALSO_UNMISTAKABLE = frozenset({"claude", "openai", "gemini", "qwen"})
# From this length on a name is found when s-p-e-l-l-e-d out.
_SPELLABLE = 5

_PARTS = re.compile(r"\d+|[A-Z]+(?![^\W\d_A-Z])|[A-Z]?[^\W\d_A-Z]+")
# Not brackets, since `agent(a)` is code; nor line ends, since a diff must keep its lines.
_SEPARATOR = r"(?:[^\w\n()\[\]{}]|_)"
_ANY_SEPARATOR = r"[\W_]"


class Name:
    def __init__(self, name: str) -> None:
        self.parts = _PARTS.findall(unicodedata.normalize("NFC", name))
        self.key = squash(name)

    def find(self, text: str) -> Iterator[tuple[int, int]]:
        """The spans of this name that can be masked without harming the lines around them."""
        return self._spans(self._on_one_line, text)

    def occurs_loosely(self, text: str) -> bool:
        """Whether the name is there at all, even across lines, quotes or brackets."""
        return any(self._spans(self._anywhere, text))

    def _spans(self, pattern: re.Pattern[str], text: str) -> Iterator[tuple[int, int]]:
        # A single letter names nobody, and masking it would ruin the code.
        if len(self.key) < 2:
            return
        unmistakable = len(self.key) >= _UNMISTAKABLE or self.key in _ALSO_UNMISTAKABLE
        position = 0
        while match := pattern.search(text, position):
            start, end = match.span()
            whole = _is_word_edge(text, start) and _is_word_edge(text, end)
            if whole or (unmistakable and match.group().isalnum()):
                yield start, end
                position = end
            else:
                position = start + 1

    @cached_property
    def _on_one_line(self) -> re.Pattern[str]:
        if len(self.key) < _SPELLABLE:
            return self._pattern("", r"[-_./: ]?")
        return self._pattern(f"{_SEPARATOR}?", f"{_SEPARATOR}{{0,3}}")

    @cached_property
    def _anywhere(self) -> re.Pattern[str]:
        if len(self.key) < _SPELLABLE:
            return self._on_one_line
        return self._pattern(f"{_ANY_SEPARATOR}*+", f"{_ANY_SEPARATOR}*+")

    def _pattern(self, between_letters: str, between_parts: str) -> re.Pattern[str]:
        parts = (between_letters.join(map(re.escape, part)) for part in self.parts)
        return re.compile(between_parts.join(parts), re.IGNORECASE)


@lru_cache(maxsize=4096)
def name_of(text: str) -> Name:
    """Compiling the patterns costs more than using them, so names are kept."""
    return Name(text)


def squash(text: str) -> str:
    """Letters and digits alone, in one case. A text that holds a name holds its squashed form."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFC", text).casefold())


def _is_word_edge(text: str, index: int) -> bool:
    """Whether one word ends or another starts here, counting camelCase and `name2` as two."""
    if index in (0, len(text)):
        return True
    before, after = text[index - 1], text[index]
    if not (before.isalnum() and after.isalnum()) or before.isdigit() != after.isdigit():
        return True
    if text[max(index - 2, 0) : index] in (r"\n", r"\t", r"\r"):
        return True
    return after.isupper() and (before.islower() or text[index + 1 : index + 2].islower())
