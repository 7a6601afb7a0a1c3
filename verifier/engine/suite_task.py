"""Writes a task made from a repository: its files, hidden tests laid over them, and a patch."""

import json
import os
import re
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from verifier.engine.errors import UserError
from verifier.engine.spec import Limits, RuntimeSpec
from verifier.engine.store import Store
from verifier.engine.tree import Kind, Tree, file_entry

OVERLAY = "hidden/overlay"


@dataclass(frozen=True)
class SuiteTask:
    id: str
    title: str
    instruction: str
    workspace: Tree
    overlay: Tree
    solution: bytes  # a patch against the workspace
    runtime: RuntimeSpec
    limits: Limits
    run: Sequence[str]
    cases: Sequence[str] | None = None
    junit: str | None = None

    def files(self, store: Store) -> Tree:
        """The whole task folder."""
        own = {
            "task.toml": self._spec().encode(errors="replace"),
            "instruction.md": f"{self.instruction.strip()}\n".encode(errors="replace"),
            "solution.patch": self.solution,
        }
        trees = Tree.of_files(own, store), self.overlay.within(OVERLAY)
        return self.workspace.within("workspace").overlay(trees[0]).overlay(trees[1])

    def _spec(self) -> str:
        title = " ".join(self.title.split())
        tables: dict[str, Mapping[str, object]] = {
            "": {
                "format": 1,
                "id": self.id,
                "title": title if len(title) <= 200 else f"{title[:199]}…",
            },
            "[limits]": self.limits.model_dump(),
            "[runtime]": self.runtime.model_dump(),
            "[[check]]": {
                "kind": "suite",
                "path": OVERLAY,
                "run": self.run,
                "junit": self.junit,
                "cases": self.cases,
            },
        }
        blocks = (
            "".join(
                [header, *(f"\n{key} = {_toml(value)}" for key, value in keys.items() if value)]
            )
            for header, keys in tables.items()
        )
        return "\n\n".join(blocks).lstrip() + "\n"


def hidden_tests(before: Tree, after: Tree, paths: Sequence[str], store: Store) -> Tree:
    """An overlay that gives `paths` their later content.

    An overlay cannot delete, so a deleted Python file is laid over as an empty one.
    """
    emptied = {
        path: file_entry(b"", store)
        for path in paths
        if path in before and path not in after and re.search(r"(?<!__init__)\.py$", path)
    }
    return Tree(emptied).overlay(Tree({path: after[path] for path in paths if path in after}))


def write_folder(files: Tree, store: Store, folder: Path) -> None:
    """Writes all of `files` or none. `folder` must be missing or empty."""
    try:
        if os.path.lexists(folder) and (not folder.is_dir() or any(folder.iterdir())):
            raise UserError(f"{folder} already exists and is not empty.", "Name a new folder.")
        folder.mkdir(parents=True, exist_ok=True)
        draft = Path(tempfile.mkdtemp(prefix=".draft-", dir=folder))
        try:
            for path, entry in files.items():
                (draft / path).parent.mkdir(parents=True, exist_ok=True)
                if entry.kind is Kind.LINK:
                    os.symlink(store.get(entry.digest), draft / path)
                else:
                    (draft / path).write_bytes(store.get(entry.digest))
                    if entry.executable:
                        (draft / path).chmod(0o755)
            # task.toml is what makes a folder a task, so it arrives last.
            for name in sorted(os.listdir(draft), key=lambda name: name == "task.toml"):
                (draft / name).rename(folder / name)
        finally:
            shutil.rmtree(draft)
    except OSError as error:
        raise UserError(
            f"Cannot write {folder}: {error.strerror}.",
            "Name a folder that you can write to, on a disk with room.",
        ) from error


def _toml(value: object) -> str:
    if isinstance(value, Mapping):
        return "{ " + ", ".join(f"{key} = {_toml(item)}" for key, item in value.items()) + " }"
    if isinstance(value, list | tuple):
        items = [_toml(item) for item in value]
        if sum(map(len, items)) < 70:
            return f"[{', '.join(items)}]"
        return "[\n" + "".join(f"    {item},\n" for item in items) + "]"
    if isinstance(value, float):
        return f"{value:g}"
    # JSON's escapes are TOML's too, but TOML also wants one for DEL.
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
