"""What a project needs, to be built and to run. Its own build backend is asked, in the sandbox."""

import tomllib
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Self

from packaging.requirements import InvalidRequirement, Requirement

from verifier.engine.authoring.requirement_files import name_of
from verifier.engine.authoring.sandboxed import answer_of
from verifier.engine.errors import UserError, VerifierFault
from verifier.engine.files.store import Store
from verifier.engine.files.text import decode
from verifier.engine.files.tree import Tree
from verifier.engine.runtime import Runtime

_LEGACY_BACKEND = "setuptools.build_meta:__legacy__"
_LOAD_BACKEND = """
import email, functools, glob, importlib, os, sys, zipfile
sys.path[:1] = map(os.path.abspath, {path!r})
module, _, attributes = {backend!r}.partition(":")
backend = functools.reduce(
    getattr, filter(None, attributes.split(".")), importlib.import_module(module)
)
"""
_ASK_BUILD_NEEDS = "answer = getattr(backend, 'get_requires_for_build_{}', list)()"
_ASK_METADATA = """
if hasattr(backend, "prepare_metadata_for_build_wheel"):
    folder = backend.prepare_metadata_for_build_wheel("/tmp")
    with open(os.path.join("/tmp", folder, "METADATA"), "rb") as file:
        text = file.read()
else:
    wheel = zipfile.ZipFile(os.path.join("/tmp", backend.build_wheel("/tmp")))
    text = wheel.read(next(n for n in wheel.namelist() if n.endswith(".dist-info/METADATA")))
metadata = email.message_from_string(text.decode("utf-8", "replace"))
answer = [metadata["Name"], *metadata.get_all("Requires-Dist", [])]
"""


@dataclass(frozen=True)
class BuildSystem:
    requires: tuple[str, ...] = ()
    backend: str = _LEGACY_BACKEND
    path: tuple[str, ...] = ()

    @classmethod
    def of(cls, files: Tree, store: Store) -> Self:
        if "pyproject.toml" not in files:
            return cls()
        try:
            document = tomllib.loads(decode(store.get(files["pyproject.toml"].digest)))
            table = document.get("build-system", {})
            return cls(
                tuple(map(str, table.get("requires", ()))),
                str(table.get("build-backend", _LEGACY_BACKEND)),
                tuple(map(str, table.get("backend-path", ()))),
            )
        except (ValueError, TypeError, AttributeError) as error:
            raise UserError(f"Its pyproject.toml cannot be read: {error}.") from None


def metadata(
    system: BuildSystem, runtime: Runtime, files: Tree, store: Store, env: Mapping[str, str]
) -> list[str]:
    """The project's name, then each of its requirements."""
    return _ask(_ASK_METADATA, system, runtime, files, store, env)


def build_needs(
    system: BuildSystem, runtime: Runtime, files: Tree, store: Store, env: Mapping[str, str]
) -> list[str]:
    """What the backend wants beside `system.requires`, such as a `setup_requires`."""
    # Each in a process of its own, as pip asks them: a setup.py may not survive running twice.
    questions = map(_ASK_BUILD_NEEDS.format, ("wheel", "editable"))
    return [line for one in questions for line in _ask(one, system, runtime, files, store, env)]


def _ask(
    question: str,
    system: BuildSystem,
    runtime: Runtime,
    files: Tree,
    store: Store,
    env: Mapping[str, str],
) -> list[str]:
    script = _LOAD_BACKEND.format(path=system.path, backend=system.backend) + question
    try:
        return [str(line) for line in answer_of(script, runtime, files, store, env)]
    except VerifierFault:
        raise
    except UserError as error:
        raise UserError(f"The project's metadata did not build. {error.problem}") from None


def needed(name: str, declared: Collection[str], extras: Collection[str], python: str) -> list[str]:
    """The requirements that installing `name[extras]` would bring on that Python."""
    try:
        requirements = [Requirement(line) for line in declared]
    except InvalidRequirement as error:
        raise UserError(f"The project declares a malformed requirement: {error}") from None
    versions = {"python_full_version": python, "python_version": ".".join(python.split(".")[:2])}
    wanted, found = ["", *extras], []
    for extra in wanted:  # which grows where one extra includes another
        for requirement in requirements:
            if requirement.marker and not requirement.marker.evaluate(versions | {"extra": extra}):
                continue
            if name_of(requirement.name) == name_of(name):
                wanted += sorted(requirement.extras.difference(wanted))
            elif not requirement.url:
                own = f"[{','.join(sorted(requirement.extras))}]" if requirement.extras else ""
                found.append(f"{requirement.name}{own}{requirement.specifier}")
    return list(dict.fromkeys(found))
