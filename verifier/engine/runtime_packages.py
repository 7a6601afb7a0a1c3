"""Resolves requirements and installs them, with uv, into folders that every attempt shares.

A task is a download, so nothing it names may run on the host: only wheels are taken, and only
from the user's own index. Installing a wheel copies files and runs none of them.
"""

import fcntl
import os
import re
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import mkdtemp

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version
from uv import find_uv_bin

from verifier.engine.digests import digest_json
from verifier.engine.errors import UserError
from verifier.engine.home import home
from verifier.engine.runtime_index import index_settings
from verifier.engine.runtime_interpreters import Interpreter
from verifier.engine.text import printable

SHEBANG = b"#!/runtime/bin/python\n"
UV_SECONDS = 3600

_PIN = re.compile(r"[a-z0-9]+(-[a-z0-9]+)*==[0-9][A-Za-z0-9.!+]*")
# Valid as package names, but uv would read each as a file.
_ARCHIVE = re.compile(r"\.(whl|zip|tar|t[gbxl]z|tar\.\w+)$", re.IGNORECASE)
# For an interpreter whose path is long or holds a space, uv starts a script with three lines.
_LAUNCHER = re.compile(rb"#!/bin/sh\n'''exec' .*\n' '''\n|#!.*/python[\d.]*\n")


def checked_requirement(text: str) -> str:
    """The requirement in its standard spelling, if it only names a package and its versions."""
    try:
        requirement = Requirement(text.strip())
    except InvalidRequirement:
        requirement = None
    if (
        requirement is None
        or requirement.url
        or _ARCHIVE.search(requirement.name)
        # In a requirements file these would start an option, a comment or a variable.
        or re.search(r"[\n\r#$\\]|\s-", str(requirement))
    ):
        raise UserError(
            f'runtime.requirements holds "{printable(text, 200)}", which is not a package name '
            "with optional versions.",
            'Write it as "attrs==25.3.0". URLs, paths and options are refused; '
            "set a private index in your uv or pip settings.",
        )
    return str(requirement)


def pin(interpreter: Interpreter, requirements: Sequence[str]) -> tuple[str, ...]:
    """Every package that the requirements need, as "name==version".

    The answer is remembered, so that freezing again neither needs the network nor changes a
    verifier digest because some package had a release.
    """
    wanted = sorted(set(map(checked_requirement, requirements)))
    if not wanted:
        return ()
    remembered = _place(interpreter, wanted).with_suffix(".pins")
    if not remembered.exists():
        with _staging(remembered) as stage:
            if stage:
                options = ["--no-header", "--no-annotate", "--output-file", "pins.txt"]
                _uv("compile", options, wanted, interpreter, stage)
                lines = (stage / "pins.txt").read_text().splitlines()
                # A user's uv settings can add comments, hashes and index options to this file.
                pins = [line.split()[0] for line in lines if line[:1].isalnum()]
                (stage / "pins").write_text("".join(f"{line}\n" for line in _checked(pins)))
                _publish(stage / "pins", remembered)
    return _checked(remembered.read_text().split())


def install(interpreter: Interpreter, pins: Sequence[str]) -> Path | None:
    """The read-only folder that holds exactly these packages. It is built once, or not at all."""
    if not pins:
        return None
    folder = _place(interpreter, pins)
    if not folder.is_dir():
        with _staging(folder) as stage:
            if stage:
                options = ["--no-deps", "--target", "packages", "--link-mode", "copy"]
                # Compiling at import can warn, and some test suites make warnings errors.
                _uv("install", [*options, "--compile-bytecode"], _checked(pins), interpreter, stage)
                _confirm(stage / "packages", pins)
                _fit_for_sandbox(stage / "packages")
                _publish(stage / "packages", folder)
    return folder


def _checked(pins: Sequence[str]) -> tuple[str, ...]:
    """Pins also arrive in bundles, which anyone can write."""
    for line in pins:
        if not _PIN.fullmatch(line):
            raise UserError(
                f'The runtime lists "{printable(line, 200)}", which is not a released package.',
                "Use packages from an index, and freeze the task again.",
            )
    return tuple(sorted(pins))


def _place(interpreter: Interpreter, lines: Sequence[str]) -> Path:
    key = digest_json([interpreter.version, os.uname().machine, sorted(lines)])
    return home() / "runtimes" / f"{interpreter.version.replace('.', '_')}-{key[-24:]}"


@contextmanager
def _staging(target: Path) -> Iterator[Path | None]:
    """An empty folder to build `target` in, or None if another process built it meanwhile."""
    try:
        home().mkdir(mode=0o700, parents=True, exist_ok=True)
        target.parent.mkdir(exist_ok=True)
        with open(f"{target}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            try:
                for abandoned in target.parent.glob(f"{target.name}.building-*"):
                    shutil.rmtree(abandoned, ignore_errors=True)
                # Its name is new each time: the uv of a killed builder may still be writing.
                stage = Path(mkdtemp(prefix=f"{target.name}.building-", dir=target.parent))
                try:
                    yield None if target.exists() else stage
                finally:
                    shutil.rmtree(stage, ignore_errors=True)
            finally:
                # Closing is not enough if another thread forked while we held it.
                fcntl.flock(lock, fcntl.LOCK_UN)
    except OSError as error:
        raise UserError(
            f"The runtime could not be built: {error.strerror or error}.",
            "Check that CACB_HOME is writable and has free space.",
        ) from error


def _publish(built: Path, target: Path) -> None:
    # After a power cut, a name that exists must not lead to empty files.
    subprocess.run(["sync", "--file-system", built], check=False)
    built.rename(target)


def _uv(
    verb: str, options: list[str], lines: Sequence[str], interpreter: Interpreter, stage: Path
) -> None:
    (stage / "wanted.txt").write_text("".join(f"{line}\n" for line in lines))
    index_options, environment = index_settings()
    command = [
        *(find_uv_bin(), "pip", verb, "--quiet", "--color", "never"),
        *("--python", str(interpreter.executable), "--no-python-downloads"),
        *("--only-binary", ":all:", *index_options, *options),
        *(["-r"] if verb == "install" else []),
        "wanted.txt",
    ]
    try:
        # In the empty stage, uv meets no uv.toml that came with a task.
        done = subprocess.run(
            command,
            cwd=stage,
            # PYTHONOPTIMIZE and the like would change the bytecode, or where it goes.
            env={k: v for k, v in environment.items() if not k.startswith("PYTHON")},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=UV_SECONDS,
        )
    except subprocess.TimeoutExpired:
        said = f"It did not finish in {UV_SECONDS // 60} minutes."
    else:
        if done.returncode == 0:
            return
        said = re.sub(r"://[^/\s@]*@", "://", printable(done.stderr, 2000).strip())
    raise UserError(
        f"uv could not {'resolve' if verb == 'compile' else 'install'} the runtime's packages for "
        f"Python {interpreter.version}:\n{said}\n",
        "Check runtime.requirements and that your package index can be reached. Only wheels are "
        "installed: for a package without one, run `pip wheel` and set UV_FIND_LINKS to its folder.",
    )


def _confirm(folder: Path, pins: Sequence[str]) -> None:
    """An override in the user's uv settings could have changed what was installed."""

    def identity(name: str, version: str) -> tuple[str, Version | str]:
        try:
            return canonicalize_name(name), Version(version)
        except InvalidVersion:
            return canonicalize_name(name), version

    installed = {identity(*path.stem.rpartition("-")[::2]) for path in folder.glob("*.dist-info")}
    if differing := installed ^ {identity(*line.split("==")) for line in pins}:
        raise UserError(
            f"uv did not install the frozen version of {min(name for name, _ in differing)}.",
            "Remove overrides and exclusions from your uv settings.",
        )


def _fit_for_sandbox(folder: Path) -> None:
    """Lets the sandbox's user read everything, and points scripts at the sandbox's Python."""
    (folder / ".lock").unlink(missing_ok=True)
    for script in folder.glob("bin/*"):
        if script.is_file() and not script.is_symlink():
            content = script.read_bytes()
            if launcher := _LAUNCHER.match(content):
                script.write_bytes(SHEBANG + content[launcher.end() :])
    for parent, _, names in os.walk(folder):
        os.chmod(parent, 0o755)  # left writable by its owner, so that the cache can be deleted
        for path in (Path(parent, name) for name in names):
            if not path.is_symlink():
                path.chmod(0o555 if path.stat().st_mode & 0o100 else 0o444)
