"""The interpreter and packages that a task's checks run on.

`resolve` chooses them once, at freeze. `locate` finds or rebuilds exactly that choice on a worker.
"""

import platform
import posixpath
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from verifier.engine.errors import UserError, VerifierFault
from verifier.engine.runtime.interpreters import (
    Interpreter,
    find_interpreter,
    how_to_install,
    own_interpreter,
    series,
)

if TYPE_CHECKING:
    from verifier.engine.task import Task

# From this version on, a runtime without pytest can borrow CACB's own.
BORROWS_PYTEST_FROM = (3, 11)


@dataclass(frozen=True)
class RuntimeLock:
    """What a verifier digest records of a runtime. It holds no host path."""

    python: str  # such as "3.11.7"
    machine: str
    packages: tuple[str, ...] = ()  # "name==version", sorted

    @property
    def has_pytest(self) -> bool:
        return _has_pytest(self.packages)

    def to_record(self) -> dict[str, Any]:
        return {"python": self.python, "machine": self.machine, "packages": list(self.packages)}

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        return cls(record["python"], record["machine"], tuple(record["packages"]))


@dataclass(frozen=True)
class Runtime:
    lock: RuntimeLock
    prefix: Path  # the interpreter's base prefix
    executable: Path  # no link, and under `prefix`
    packages: Path | None  # a site-packages folder whose scripts start #!/runtime/bin/python


def runtime_of(interpreter: Interpreter, pins: tuple[str, ...], packages: Path | None) -> Runtime:
    lock = RuntimeLock(interpreter.version, platform.machine(), pins)
    return Runtime(lock, interpreter.prefix, interpreter.executable, packages)


def default_runtime() -> Runtime:
    """CACB's own base interpreter, with the standard library only."""
    return _build(own_interpreter(), ())


def resolve(task: "Task") -> Runtime:
    """Chooses the task's runtime among what this machine offers, and builds it if it is new."""
    version, requirements = task.runtime.python, task.runtime.requirements
    interpreter = find_interpreter(version) if version else own_interpreter()
    if interpreter is None:
        assert version
        raise UserError(
            f"The task needs Python {version}, which is not installed here.",
            how_to_install(version),
        )
    pins = _pin(interpreter, requirements)
    too_old_to_borrow = series(interpreter.version) < BORROWS_PYTEST_FROM
    if too_old_to_borrow and not _has_pytest(pins) and _needs_pytest(task):
        pins = _pin(interpreter, [*requirements, "pytest"])
    return _build(interpreter, pins)


def locate(task: "Task", lock: RuntimeLock, *, allow_drift: bool = False) -> Runtime:
    """The frozen runtime, rebuilt if need be. With `allow_drift`, the nearest one that is here."""
    try:
        interpreter = find_interpreter(lock.python)
        if interpreter and lock.machine == platform.machine():
            return _build(interpreter, lock.packages)
        if not allow_drift:
            raise VerifierFault(
                " ".join(drift(task, lock)),
                f"Use a worker on {lock.machine}, or freeze the campaign again."
                if lock.machine != platform.machine()
                else f"{how_to_install(lock.python)} Or freeze the campaign again.",
            )
        interpreter = interpreter or find_interpreter("{}.{}".format(*series(lock.python)))
        return _build(interpreter, lock.packages) if interpreter else resolve(task)
    except UserError as error:
        raise VerifierFault(error.problem, error.remedy) from error


def drift(task: "Task", lock: RuntimeLock) -> tuple[str, ...]:
    """Why this machine cannot offer the frozen runtime. Packages never drift: they are pinned."""
    reasons = []
    if lock.machine != platform.machine():
        reasons.append(f"The task was frozen on {lock.machine}, and this is {platform.machine()}.")
    if find_interpreter(lock.python) is None:
        wanted = task.runtime.python
        instead = find_interpreter(wanted) if wanted else own_interpreter()
        reasons.append(
            f"The task was frozen with Python {lock.python}, "
            + (f"and this machine has {instead.version}." if instead else "which is not here.")
        )
    return tuple(reasons)


def workspace_has_pytest(task: "Task") -> bool:
    """Whether the runner is itself among the files that a participant may change."""
    return any(
        posixpath.normpath(f"{root}/{module}") in task.start
        for root in (".", *task.runtime.pythonpath)
        for module in ("pytest.py", "pytest/__init__.py")
    )


def _needs_pytest(task: "Task") -> bool:
    def runs_it(check: Any) -> bool:
        return check.junit is None or bool(re.search(r"\bpy\.?test\b", " ".join(check.run)))

    return any(
        check.kind == "pytest"
        or (check.kind == "suite" and runs_it(check) and not workspace_has_pytest(task))
        for check in task.checks
    )


def _has_pytest(pins: Sequence[str]) -> bool:
    return any(line.startswith("pytest==") for line in pins)


def _pin(interpreter: Interpreter, requirements: Sequence[str]) -> tuple[str, ...]:
    if not requirements:
        return ()
    # Most tasks have no packages, and need not wait for this import.
    from verifier.engine.runtime.packages import pin

    return pin(interpreter, requirements)


def _build(interpreter: Interpreter, pins: tuple[str, ...]) -> Runtime:
    if not pins:
        return runtime_of(interpreter, (), None)
    from verifier.engine.runtime.packages import install

    return runtime_of(interpreter, pins, install(interpreter, pins))
