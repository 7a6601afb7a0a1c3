"""Which files of the starting workspace belong to the tests, beside those that pytest reports."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

from verifier.engine.spec import SuiteCheck
from verifier.engine.task import Task
from verifier.engine.tree import Tree, parents

_FOLDERS = {"tests", "test", "testing", "__tests__"}
_TEST_NAME = re.compile(r"^tests?[_.]|([._-]tests?|\.spec|Tests?)\.\w+$|_spec\.rb$")
_INTERPRETER = re.compile(r"python[\d.]*|(ba)?sh|node|ruby|perl")


def folders_around(tests: Iterable[str], task: Task, overlay: Tree) -> set[str]:
    """The folders that hold `tests` and their helpers, unless the solution itself works there."""
    worked_in = {
        folder
        for path, entry in task.start.items()
        if task.reference.get(path) != entry and path not in overlay and not _is_test(path)
        for folder in parents(path)
    }
    return set(filter(None, map(_folder_of, tests))) - worked_in


def unreported_tests(task: Task, check: SuiteCheck, overlay: Tree) -> set[str]:
    """The command's own script and settings; with JUnit, which names no files, the tests too."""
    paths = set(map(posixpath.normpath, _named_by(check.run)))
    if check.junit:
        # `testing` is as often a library's own package.
        folders = {
            f for f in folders_around(task.start, task, overlay) if not f.endswith("testing")
        }
        paths.update(path for path in task.start if _is_test(path) or _folder_of(path) in folders)
    return {p for p in paths if p in task.start and task.reference.get(p) == task.start[p]}


def _named_by(command: Sequence[str]) -> list[str]:
    script = command[1:2] if _INTERPRETER.fullmatch(command[0]) else command[:1]
    settings = (path for option, path in pairwise(command) if option in ("-c", "--config-file"))
    return [*script, *settings]


def _is_test(path: str) -> bool:
    return bool(_TEST_NAME.search(posixpath.basename(path)))


def _folder_of(path: str) -> str | None:
    return next((up for up in parents(path) if posixpath.basename(up) in _FOLDERS), None)
