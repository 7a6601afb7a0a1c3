"""Makes a test's arguments look as the candidate left its copies of them."""

from __future__ import annotations

from collections import Counter, OrderedDict, defaultdict, deque
from typing import Any

MUTABLE = (list, dict, set, bytearray, deque, Counter, OrderedDict, defaultdict)


def refill(ours: Any, theirs: Any) -> None:
    """Replaces the contents of `ours`. Containers inside it are new ones from then on."""
    if type(ours) is not type(theirs):
        return
    if type(ours) is tuple:
        for pair in zip(ours, theirs):
            refill(*pair)
    elif type(ours) in MUTABLE:
        ours.clear()
        if isinstance(ours, (dict, set)):
            ours.update(theirs)
        else:
            ours.extend(theirs)
