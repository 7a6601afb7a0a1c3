"""What the readers of tar and zip have in common."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto


class Type(Enum):
    FILE = auto()
    FOLDER = auto()
    LINK = auto()
    HARD_LINK = auto()
    SPECIAL = auto()


@dataclass(frozen=True)
class Member:
    name: str  # as the archive spells it
    type: Type
    executable: bool | None  # None where the archive records no modes
    size: int
    read: Callable[[int], bytes]  # its contents, or a link's target; valid until the next member
    span: tuple[int, int] | None = None  # the offset and length of its data in the archive's bytes
    target: str = ""  # of a hard link
