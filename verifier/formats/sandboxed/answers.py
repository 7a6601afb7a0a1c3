"""When an answer is right by the rules of EvalPlus, and how expected values are kept."""

import cmath
import hashlib
import math
import pickle
from types import SimpleNamespace
from typing import Any

DEFAULT_TOLERANCE = 1e-6
RELATIVE_TOLERANCE = 1e-7


def agrees(rule: str, tolerance: float, arguments: Any, answer: Any, expected: Any) -> bool:
    try:
        return _agrees(rule, tolerance, arguments, answer, expected)
    except (TypeError, ValueError, OverflowError):
        # An answer that cannot even be compared, such as None where a list is due, is wrong.
        return False


def _agrees(rule: str, tolerance: float, arguments: Any, answer: Any, expected: Any) -> bool:
    if rule == "root":
        value = sum(factor * math.pow(answer, power) for power, factor in enumerate(arguments[0]))
        return bool(abs(value) <= tolerance)
    if rule == "any-order":
        return set(answer) == set(expected)
    if rule == "match":
        return bool(expected == (answer if isinstance(answer, bool) else answer is not None))
    if expected == answer:
        return True
    # Two statements can be read in a second way, which is accepted too.
    if rule == "pyramid":
        base, height = arguments
        return bool(answer == round(base**2 + 2 * base * math.sqrt(base**2 / 4 + height**2)))
    if rule == "padded-digits":
        width = max(len(str(number)) for number in arguments)
        pairs = zip(*(str(number).zfill(width) for number in arguments), strict=True)
        return bool(answer == sum(abs(int(first) - int(second)) for first, second in pairs))
    tolerance = tolerance or (DEFAULT_TOLERANCE if _is_floats(expected) else 0)
    return bool(tolerance) and type(answer) is type(expected) and _near(answer, expected, tolerance)


def _is_floats(value: Any) -> bool:
    parts = value if isinstance(value, list | tuple) and value else [value]
    return all(isinstance(part, float) for part in parts)


def _near(answer: Any, expected: Any, tolerance: float) -> bool:
    if isinstance(expected, list | tuple):
        return (
            isinstance(answer, list | tuple)
            and len(answer) == len(expected)
            and all(_near(*pair, tolerance) for pair in zip(answer, expected, strict=True))
        )
    if cmath.isnan(expected):
        return cmath.isnan(answer)
    if cmath.isinf(expected):
        return bool(expected == answer)
    return bool(abs(answer - expected) <= tolerance + RELATIVE_TOLERANCE * abs(expected))


def write_plainly(value: Any, write: Any) -> None:
    """Pickles without a memo, so that the bytes follow from types and values, not identities."""
    pickler = pickle.Pickler(SimpleNamespace(write=write), protocol=4)
    pickler.fast = True
    pickler.dump(value)


def fingerprint(value: Any) -> tuple[bytes, int]:
    """A digest and a size. Equal digests mean equal values, but 1 and 1.0 have different ones."""
    digest, size = hashlib.sha256(), 0

    def take(piece: bytes) -> None:
        nonlocal size
        size += len(piece)
        digest.update(piece)

    write_plainly(value, take)
    return digest.digest(), size


def load_function(reference: str, name: str) -> Any:
    names: dict[str, Any] = {"__name__": "solution"}
    exec(compile(reference, "solution.py", "exec"), names)
    return names[name]
