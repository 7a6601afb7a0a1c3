"""Restores the arguments of MBPP+, whose JSON turned tuples, sets and complex numbers into others.

The file does not record the types, so they are listed here as EvalPlus 0.3.1 restores them.
"""

from collections.abc import Callable
from typing import Any

Shape = Callable[[Any], Any]


def _as_is(value: Any) -> Any:
    return value


def _list_of(item: Shape) -> Shape:
    return lambda value: [item(part) for part in value]


def _tuple_of(item: Shape) -> Shape:
    return lambda value: tuple(item(part) for part in value)


def _dict_of(item: Shape) -> Shape:
    return lambda value: {key: item(part) for key, part in value.items()}


def _tuple_if_list(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) else value


def _tuples_throughout(value: Any) -> Any:
    return tuple(map(_tuples_throughout, value)) if isinstance(value, list) else value


def _set_or_empty_dict(value: Any) -> Any:
    # The original asserts write both as braces.
    return set(value) if value and isinstance(value, list) else {}


# The shape of each argument, then the tasks that have it. The last shape serves for the rest.
_SHAPES: list[tuple[tuple[Shape, ...], str]] = [
    ((tuple,), "2 116 132 143 222 261 273 394 399 421 424 429 470 560 579 596 616 630 726 740"),
    ((tuple,), "744 809"),
    ((tuple, _as_is), "250 307 405 446 617 720 763 808"),
    ((_as_is, tuple), "106 750"),
    ((_list_of(tuple),), "63 64 70 94 120 237 272 299 400 409 417 438 473 614 780"),
    ((_list_of(tuple), _as_is), "75 413 444 753"),
    ((_tuple_of(tuple),), "259 401 445"),
    ((_tuple_of(_tuple_if_list),), "278"),
    ((_tuples_throughout,), "580 615 791"),
    ((_dict_of(tuple), _as_is), "722"),
    ((_list_of(_set_or_empty_dict),), "115"),
    ((float, complex), "124"),
    ((complex,), "252"),
]
_BY_TASK = {f"Mbpp/{number}": shapes for shapes, tasks in _SHAPES for number in tasks.split()}


def restore(task: str, arguments: list[Any]) -> tuple[Any, ...]:
    shapes = _BY_TASK.get(task, (_as_is,))
    return tuple(shapes[min(at, len(shapes) - 1)](value) for at, value in enumerate(arguments))
