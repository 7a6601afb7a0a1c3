"""What a test holds in place of a candidate's value that is not plain data."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .bridge import Bridge


class Proxy:
    """Stands for something that stays in the candidate's sandbox."""

    __slots__ = ("__weakref__", "_cacb_bridge", "_cacb_name", "_cacb_ref")
    _cacb_bridge: Bridge
    _cacb_name: str
    _cacb_ref: int

    def __init__(self, bridge: Bridge, ref: int, name: str) -> None:
        object.__setattr__(self, "_cacb_bridge", bridge)
        object.__setattr__(self, "_cacb_ref", ref)
        object.__setattr__(self, "_cacb_name", name)

    def __repr__(self) -> str:
        return f"<{self._cacb_name}>"


class Opaque(Proxy):
    """An object returned at the strict level. It has a truth value and text, and equals nothing.

    It supports no operator either: a forwarded `__sub__` would be handed the expected value, and
    could answer 0 to `assertAlmostEqual`.
    """

    __slots__ = ("_digest", "_texts", "_truth")

    def __init__(
        self, bridge: Bridge, ref: int, name: str, truth: bool | None, digest: int | None
    ) -> None:
        super().__init__(bridge, ref, f"{name} object")
        self._truth = truth
        self._digest = digest  # its hash, if it has one
        self._texts: dict[str, str] = {}

    def _text(self, form: str) -> str:
        """Asked for once, so that it cannot try one answer after another."""
        if form not in self._texts:
            bridge = self._cacb_bridge
            self._texts[form] = bridge.checked(str, bridge.request("apply", form, self))
        return self._texts[form]

    def __str__(self) -> str:
        return self._text("str")

    def __repr__(self) -> str:
        return self._text("repr")

    def __eq__(self, other: object) -> bool:
        # To call two equal objects unequal would pass `new_id() != new_id()` for a constant.
        if isinstance(other, Opaque) and self._digest == other._digest:
            summary = f"The test compared two of <{self._cacb_name}>, which is not plain data."
            self._cacb_bridge.doom(summary)
        return False

    def __hash__(self) -> int:
        if self._digest is None:
            raise TypeError(f"<{self._cacb_name}> is unhashable")
        return self._digest

    def __bool__(self) -> bool:
        if self._truth is None:
            raise TypeError(f"<{self._cacb_name}> has no truth value")
        return self._truth


class ModuleName(Opaque):
    """A module at the strict level. If usable, it could pose as any result, methods and all."""

    __slots__ = ("_cacb_module",)

    def __init__(self, bridge: Bridge, ref: int, module: str) -> None:
        super().__init__(bridge, ref, "module", True, ref)
        self._cacb_module = module


class Function(Proxy):
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        return self._cacb_bridge.call(self, self._cacb_name, args, kwargs)

    def __getattr__(self, name: str) -> Any:
        if name in ("__name__", "__qualname__"):
            return self._cacb_name.rpartition(".")[2]
        if is_private_to_tests(name):
            raise AttributeError(name)
        if self._cacb_bridge.objects or name == "__doc__":
            return self._cacb_bridge.get(self, self._cacb_name, name)
        self._cacb_bridge.journal.wanted("objects")
        raise AttributeError(f"{self._cacb_name}.{name} does not cross the bridge at this level")

    def __getattribute__(self, name: str) -> Any:
        if name == "__doc__":  # which this class has too, so `__getattr__` would not be asked
            return self.__getattr__(name)
        return object.__getattribute__(self, name)


class RemoteIterator(Proxy):
    __slots__ = ()

    def __iter__(self) -> RemoteIterator:
        return self

    def __next__(self) -> Any:
        try:
            return self._cacb_bridge.next(self)
        except StopIteration:
            self._cacb_ref = 0  # the other side has let it go, and may give its number to another
            raise


class Missing:
    """Bound by `import *` to a name that the reference has and the candidate lacks.

    Left unbound, the name could fall through to a built-in that does the candidate's work.
    """

    def __init__(self, module: str, name: str) -> None:
        self._problem = f"the candidate's module {module!r} has no {name!r}"

    def __repr__(self) -> str:
        return f"<{self._problem}>"

    def _fail(self, *args: Any, **kwargs: Any) -> Any:
        raise Absent(self._problem)

    __call__ = __bool__ = __eq__ = __ne__ = __iter__ = __getitem__ = _fail


class Absent(BaseException):
    """Not an Exception, so that a test which expects any exception does not take it for one."""


def is_private_to_tests(name: str) -> bool:
    """Whether an attribute is one by which Python, pytest or mock steer, and so never forwarded."""
    if name[:2] == "__" == name[-2:]:
        return name not in ("__doc__", "__version__", "__dict__", "__members__")
    return name.startswith(("_cacb_", "_pytest", "pytest", "_is_coroutine", "_mock"))
