"""The peers' own virtual environments, and the confinement that they lack themselves."""

import hashlib
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from uv import find_uv_bin

from benchmarks.peers.processes import Argv, run

HUMAN_EVAL = "human-eval==1.0.3"
EVALPLUS = "evalplus==0.3.1"

_SYSTEM = ("/usr", "/bin", "/lib", "/lib64", "/etc/alternatives", "/etc/ld.so.cache", "/etc/passwd")


@dataclass(frozen=True)
class Environment:
    folder: Path
    base: Path  # the prefix of the interpreter behind it

    @classmethod
    def cached(
        cls, cache: Path, requirements: Sequence[str], python: Path = Path(sys.executable)
    ) -> "Environment":
        key = hashlib.sha256(repr((requirements, python.resolve())).encode()).hexdigest()[:12]
        folder = cache / "environments" / key
        if not (folder / "ready").exists():
            uv = find_uv_bin()
            run([uv, "venv", "--clear", "--python", python, folder])
            install = ["install", "--compile-bytecode", "--link-mode", "copy"]
            run([uv, "pip", *install, "--python", folder / "bin/python", *requirements])
            (folder / "ready").touch()
        base = run([folder / "bin/python", "-c", "import sys; print(sys.base_prefix)"])
        return cls(folder, Path(base.strip()))

    def run(
        self,
        argv: Argv,
        scratch: Path,
        *,
        writable: Sequence[Path] = (),
        env: Mapping[str, str] | None = None,
        accept: tuple[int, ...] = (0,),
    ) -> str:
        """Runs in `scratch`, with no network and none of the user's files.

        The peers execute samples with the user's own rights. Confining them costs a few
        milliseconds, once for the whole run.
        """
        bwrap: list[str | Path] = ["bwrap", "--unshare-all", "--die-with-parent", "--new-session"]
        bwrap += ["--cap-drop", "ALL", "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]
        for path in (*_SYSTEM, self.base, self.folder):
            bwrap += ["--ro-bind-try", path, path]
        for path in (scratch, *writable):
            bwrap += ["--bind", path, path]
        variables = {
            "PATH": f"{self.folder}/bin:/usr/bin:/bin",
            "HOME": "/tmp",
            "LANG": "C.UTF-8",
            **(env or {}),
        }
        return run([*bwrap, "--chdir", scratch, "--", *argv], env=variables, accept=accept)
