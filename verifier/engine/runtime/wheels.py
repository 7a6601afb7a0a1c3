"""Resolves requirements and installs them into read-only folders that every attempt shares.

A task is a download, so nothing it names may run on the host. Packages come only from the user's
own index, and only wheels are installed, which copies files and runs none of them.
"""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import TypeVar

from verifier.engine.building import announce
from verifier.engine.errors import UserError
from verifier.engine.files.text import counted, printable
from verifier.engine.runtime.cache import backdate, cached
from verifier.engine.runtime.interpreters import Interpreter, compile_folder, series
from verifier.engine.runtime.uv import NoWheel, compile_lines, run_uv

T = TypeVar("T")
Builder = Callable[[Interpreter, str], Path]  # gives a folder with a wheel for a requirement

_SHEBANG = b"#!/runtime/bin/python\n"
_PIN = re.compile(r"[a-z0-9]+(-[a-z0-9]+)*==[0-9][A-Za-z0-9.!+]*")
# Valid as package names, but uv would read each as a file.
_ARCHIVE = re.compile(r"\.(whl|zip|tar|t[gbxl]z|tar\.\w+)$", re.IGNORECASE)
# For an interpreter whose path is long or holds a space, uv starts a script with three lines.
_LAUNCHER = re.compile(rb"#!/bin/sh\n'''exec' .*\n' '''\n|#!.*/python[\d.]*\n")


def checked_requirement(text: str) -> str:
    """The requirement in its standard spelling, if it only names a package and its versions."""
    # Slow to import, and not needed to find a runtime that is already built.
    from packaging.requirements import InvalidRequirement, Requirement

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


def pin_wheels(
    interpreter: Interpreter,
    requirements: Sequence[str],
    *,
    as_of: datetime | None = None,
    package_as_of: Mapping[str, datetime | None] | None = None,
    prefer: Sequence[str] = (),
    build_wheel: Builder | None = None,
) -> tuple[str, ...]:
    """Every package that the requirements need, as "name==version".

    The answer is remembered, so that freezing again neither needs the network nor changes a
    verifier digest because some package had a release.
    """
    wanted = sorted(set(map(checked_requirement, requirements)))
    if not wanted:
        return ()
    options = [f"--exclude-newer={as_of.isoformat()}"] if as_of else []
    for name, moment in (package_as_of or {}).items():
        options.append(
            f"--exclude-newer-package={name}={moment.isoformat() if moment else 'false'}"
        )

    def build(stage: Path) -> Path:
        announce(f"Choosing versions for {printable(', '.join(wanted), 200)}")
        # uv takes its preferences from the file that it is about to write.
        (stage / "out.txt").write_text("".join(f"{line}\n" for line in _checked(prefer)))
        lines = _with_wheels(
            lambda wheels: compile_lines(interpreter, wanted, stage, options, wheels),
            interpreter,
            build_wheel,
        )
        # A user's uv settings can add comments, hashes and index options to these.
        pins = _checked([line.split()[0] for line in lines if line[:1].isalnum()])
        (stage / "pins").write_text("".join(f"{line}\n" for line in pins))
        return stage / "pins"

    key = [*wanted, *options, *(f"prefer {line}" for line in prefer)]
    return _checked(cached("pins", interpreter, key, build).read_text().split())


def install_wheels(
    interpreter: Interpreter, pins: Sequence[str], *, build_wheel: Builder | None = None
) -> Path | None:
    """The folder that holds exactly these packages."""
    # Compiling at import can warn, and some test suites make warnings errors.
    uv_compiles = series(interpreter.version) >= (3, 7)
    arguments = ["install", "--compile-bytecode" if uv_compiles else "--no-compile-bytecode"]
    arguments += ["--no-deps", "--link-mode", "copy", "--target", "packages", "-r"]

    def build(stage: Path) -> Path:
        announce(f"Installing {counted(len(pins), 'Python package')}")
        _with_wheels(
            lambda wheels: run_uv(interpreter, arguments, _checked(pins), stage, wheels),
            interpreter,
            build_wheel,
        )
        _confirm(stage / "packages", pins)
        if not uv_compiles:
            compile_folder(interpreter, stage / "packages")
        _fit_for_sandbox(stage / "packages")
        return stage / "packages"

    if not pins:
        return None
    folder = cached("packages", interpreter, pins, build)
    # An earlier release left the files read-only, and workers must not differ in that.
    if not all(path.stat().st_mode & 0o200 for path in folder.glob("*.dist-info/RECORD")):
        _set_modes_and_times(folder)
    return folder


def _with_wheels(
    attempt: Callable[[list[Path]], T], interpreter: Interpreter, build_wheel: Builder | None
) -> T:
    """Tries again after building each wheel that uv finds lacking."""
    built: dict[str, Path] = {}
    while True:
        try:
            return attempt(list(built.values()))
        except NoWheel as lacking:
            if lacking.pin in built or not build_wheel:
                raise
            name = lacking.pin
        built[name] = build_wheel(interpreter, name)


def _checked(pins: Sequence[str]) -> tuple[str, ...]:
    """Pins also arrive in bundles, which anyone can write."""
    for line in pins:
        if not _PIN.fullmatch(line) or _ARCHIVE.search(line):
            raise UserError(
                f'The runtime lists "{printable(line, 200)}", which is not a released package.',
                "Use packages from an index, and freeze the task again.",
            )
    return tuple(sorted(pins))


def _confirm(folder: Path, pins: Sequence[str]) -> None:
    """An override in the user's uv settings could have changed what was installed."""
    from packaging.utils import canonicalize_name, canonicalize_version

    def identity(name: str, version: str) -> tuple[str, str]:
        return canonicalize_name(name), canonicalize_version(version)

    installed = {identity(*path.stem.rpartition("-")[::2]) for path in folder.glob("*.dist-info")}
    if differing := installed ^ {identity(*line.split("==")) for line in pins}:
        raise UserError(
            f"uv did not install the frozen version of {min(differing)[0]}.",
            "Remove overrides and exclusions from your uv settings.",
        )


def _fit_for_sandbox(folder: Path) -> None:
    """Lets the sandbox's user read everything, and points scripts at the sandbox's Python."""
    (folder / ".lock").unlink(missing_ok=True)
    for script in folder.glob("bin/*"):
        if script.is_file() and not script.is_symlink():
            content = script.read_bytes()
            if launcher := _LAUNCHER.match(content):
                script.write_bytes(_SHEBANG + content[launcher.end() :])
    for parent, _, _ in os.walk(folder):
        os.chmod(parent, 0o755)
    _set_modes_and_times(folder)


def _set_modes_and_times(folder: Path) -> None:
    """The modes are pip's: a program may copy a package's file with its mode, and edit the copy.

    It is the mount that keeps a sandbox from writing here. The records come last, to show that all
    is done.
    """
    paths = [Path(parent, name) for parent, _, names in os.walk(folder) for name in names]
    for path in sorted(paths, key=lambda path: path.name == "RECORD"):
        if not path.is_symlink():
            backdate(path)
            path.chmod(0o755 if path.stat().st_mode & 0o100 else 0o644)
