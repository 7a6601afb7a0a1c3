"""Checks a function against a table of inputs and the reference's recorded results.

Every check pays for the imports here, which is why it does without pathlib.
"""

import copy
import gc
import os
import pickle
import zlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from cacb_checker import Failure, each, show  # type: ignore[import-not-found]

if TYPE_CHECKING:
    from verifier.formats.sandboxed import answers
else:
    import answers

_RULES_IN_WORDS = {
    "root": "Any x at which the polynomial is within {tolerance:g} of zero is right.",
    "any-order": "The order of the items does not matter.",
    "match": "Only whether there is a match matters.",
}


def check(function: Any, name: str, seconds: float) -> None:
    """Raises Failure at the first wrong answer. Each call gets `seconds` of CPU time."""
    gc.disable()  # plain data has no cycles, and searching millions of items for them is slow
    # The table is the task's own, like this file. Nothing of the candidate's is ever unpickled.
    with open(os.path.join(os.path.dirname(__file__), name), "rb") as file:
        table = pickle.loads(zlib.decompress(file.read()))
    inputs, rule, tolerance = table["inputs"], table["rule"], table["tolerance"]
    results = each(function, inputs, seconds)
    for at, expected in enumerate(table["expected"]):
        answer = next(results)
        if at in table["fingerprints"]:
            if _fingerprint(answer) == table["fingerprints"][at]:
                continue
            # It may still be equal, or near enough, and a failure should show what was due.
            reference = answers.load_function(table["reference"], table["function"])
            expected = reference(*copy.deepcopy(inputs[at]))
        if not answers.agrees(rule, tolerance, inputs[at], answer, expected):
            evidence = [
                ("Call", f"{table['function']}({', '.join(map(show, inputs[at]))})"),
                ("Returned", show(answer)),
                ("Expected", show(expected)),
                ("Rule", _RULES_IN_WORDS.get(rule, "").format(tolerance=tolerance)),
                *_first_difference(answer, expected),
            ]
            raise Failure(f"Wrong answer on input {at + 1:,} of {len(inputs):,}.", evidence)


def _fingerprint(answer: Any) -> bytes | None:
    try:
        return answers.fingerprint(answer)[0]
    except Exception:  # only plain data has one
        return None


def _first_difference(answer: Any, expected: Any) -> Iterator[tuple[str, str]]:
    """For values so long that they are shown cut."""
    if type(answer) is type(expected) and type(answer) in (str, list, tuple) and len(answer) > 50:
        pairs = enumerate(zip(answer, expected, strict=False))
        at = next((at for at, (a, b) in pairs if a != b), min(len(answer), len(expected)))
        rest = slice(at, at + 10)
        yield (
            "First difference",
            f"from index {at}, {show(answer[rest])} for {show(expected[rest])}",
        )
