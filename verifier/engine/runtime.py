"""The interpreter and packages that a task's checks run on."""

import platform
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from verifier.engine.errors import UserError, VerifierFault


@dataclass(frozen=True)
class RuntimeLock:
    """What a verifier digest records of a runtime. It holds no host path."""

    python: str  # such as "3.11.7"
    machine: str
    packages: tuple[str, ...] = ()  # "name==version", sorted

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


def default_runtime() -> Runtime:
    """CACB's own base interpreter, with the standard library only."""
    prefix = Path(sys.base_prefix).resolve()
    name = f"python{sys.version_info.major}.{sys.version_info.minor}"
    lock = RuntimeLock(platform.python_version(), platform.machine())
    return Runtime(lock, prefix, (prefix / "bin" / name).resolve(), None)


def resolve(task: Any) -> Runtime:
    if task.runtime.python or task.runtime.requirements:
        raise UserError("Only the default runtime is supported.")
    return default_runtime()


def locate(task: Any, lock: RuntimeLock, *, allow_drift: bool = False) -> Runtime:
    runtime = default_runtime()
    if runtime.lock != lock and not allow_drift:
        raise VerifierFault(f"This worker has no Python {lock.python}.")
    return runtime
