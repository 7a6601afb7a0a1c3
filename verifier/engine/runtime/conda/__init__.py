"""Packages from conda-forge: toolchains, libraries, and any Python that this machine lacks.

Installing copies files and runs none of them. The one program that is run outside a sandbox is a
bare Python, with none of the packages that a task chose.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from verifier.engine.building import announce
from verifier.engine.errors import UserError
from verifier.engine.files.text import counted, printable
from verifier.engine.runtime.cache import backdate, cached, shared_folder
from verifier.engine.runtime.index import index_settings
from verifier.engine.runtime.interpreters import (
    Interpreter,
    compile_folder,
    find_interpreter,
    series,
)

PREFIX = "/conda"  # where a sandbox has a task's packages

_MAX_SECONDS = 3600
_RETRY_SECONDS = 60
_PACKAGE = re.compile(
    r"([a-z0-9-]+)/(([\w.+-]+)-([\w.+!]+)-([\w.+]+?)\.(?:conda|tar\.bz2))#([0-9a-f]{64})", re.ASCII
)
_SHEBANG = re.compile(rb"#!/conda/bin/python[\d.]*(?=\s)")

_unavailable: dict[str, tuple[float, UserError]] = {}


def solve(specs: Sequence[str], as_of: datetime | None = None) -> tuple[str, ...]:
    """Every package that `specs` need, as "subdir/file#sha256". The answer is remembered."""
    wanted, cutoff = sorted(set(specs)), as_of and as_of.isoformat()

    def build(stage: Path) -> Path:
        announce(f"Choosing conda packages for {printable(', '.join(wanted), 200)}")
        packages = sorted(_rattler(specs=wanted, as_of=cutoff))
        (stage / "solved").write_text("".join(f"{package}\n" for package in packages))
        return stage / "solved"

    return tuple(cached("solved", None, [*wanted, f"@{cutoff}"], build).read_text().split())


def install(packages: Sequence[str], inside: str = PREFIX) -> Path:
    """The folder that holds exactly these packages, made to run at `inside`."""

    def build(stage: Path) -> Path:
        announce(f"Installing {counted(len(packages), 'conda package')}")
        prefix = stage / "prefix"
        _rattler(packages=[_parts(p) for p in packages], folder=str(prefix), inside=inside)
        # Its records name this machine's folders, and the mirror.
        for record in prefix.glob("conda-meta/*"):
            record.unlink()
        _fit_for_sandbox(prefix)
        if python := python_in(packages, prefix):
            _compile(python, is_bare=inside != PREFIX)
        return prefix

    return cached("conda", None, [inside, *packages], build)


def python_in(packages: Sequence[str], prefix: Path) -> Interpreter | None:
    for _, _, name, version, _, _ in map(_parts, packages):
        if name == "python":
            executable = prefix / "bin" / "python{}.{}".format(*series(version))
            return Interpreter(version, prefix, executable)
    return None


def get_interpreter(version: str) -> Interpreter:
    """An installed Python of that version or series, or else a fetched one."""
    if found := find_interpreter(version):
        return found
    # A worker that is offline would otherwise try again for each attempt in its queue.
    if version in _unavailable and time.monotonic() < _unavailable[version][0]:
        raise _unavailable[version][1]
    try:
        packages = solve([python_spec(version)])
        fetched = python_in(packages, install(packages, "/python"))
    except UserError as error:
        failure = UserError(
            f"Python {version} is not installed here, and could not be fetched. {error.problem}",
            f"Install it with `uv python install {version}`, pyenv or the system's packages.",
        )
        _unavailable[version] = time.monotonic() + _RETRY_SECONDS, failure
        raise failure from None
    assert fetched
    return fetched


def python_spec(version: str) -> str:
    return f"python=={version}" if version.count(".") == 2 else f"python={version}"


def forget_downloads() -> None:
    """Installed files are hard links to these, so what damaged one damaged both."""
    shutil.rmtree(shared_folder("conda") / "packages", ignore_errors=True)


def _parts(package: str) -> tuple[str, ...]:
    """Locks also arrive in bundles, which anyone can write."""
    if match := _PACKAGE.fullmatch(package):
        return match.groups()
    raise UserError(
        f'The runtime lists "{printable(package, 200)}", which is not a package of conda-forge.',
        "Freeze the task again.",
    )


def _rattler(**request: Any) -> list[str]:
    try:
        done = subprocess.run(
            [sys.executable, "-P", Path(__file__).with_name("rattler_child.py")],
            input=json.dumps({"cache": str(shared_folder("conda")), **request}).encode(),
            cwd="/",
            env=index_settings()[1],
            umask=0o022,
            capture_output=True,
            timeout=_MAX_SECONDS,
        )
    except subprocess.TimeoutExpired:
        said = f"It did not finish in {_MAX_SECONDS // 60} minutes."
    else:
        if done.returncode == 0:
            answer: list[str] = json.loads(done.stdout)
            return answer
        said = re.sub(r"://[^/\s@]*@|/t/[^/\s]+(?=/)", _blank, printable(done.stderr, 2000).strip())
    raise UserError(
        f"The conda packages could not be had:\n{said}\n",
        "Check runtime.conda, and that conda-forge can be reached.",
    )


def _blank(secret: re.Match[str]) -> str:
    return "://" if secret[0].startswith(":") else ""


def _fit_for_sandbox(prefix: Path) -> None:
    """Points Python's scripts at the sandbox's environment, and lets its user read everything."""
    for script in prefix.glob("bin/*"):
        if script.is_file() and not script.is_symlink():
            with script.open("rb") as file:
                shebang = _SHEBANG.match(file.read(100))
            if shebang:
                content = b"#!/runtime/bin/python" + script.read_bytes()[shebang.end() :]
                script.unlink()  # it may be a hard link to the download
                script.write_bytes(content)
                script.chmod(0o755)
    for parent, _, names in os.walk(prefix):
        os.chmod(parent, 0o755)
        for path in (Path(parent, name) for name in names):
            if path.is_symlink():
                continue
            status = path.stat()
            if not status.st_mode & 0o004:
                path.chmod(0o755 if status.st_mode & 0o100 else 0o644)
            backdate(path)


def _compile(python: Interpreter, is_bare: bool) -> None:
    """No sandbox could keep bytecode. Pure-Python packages come without any, and that of the
    standard library often names another time than its sources have once they are unpacked.
    """
    name = "{}.{}".format(*series(python.version))
    compile_folder(
        python if is_bare else get_interpreter(name), python.prefix / f"lib/python{name}"
    )
