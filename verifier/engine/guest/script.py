"""The checker of a `script` check: one file, run from top to bottom, is one case."""

from __future__ import annotations

import gc
import os
import sys
from types import ModuleType
from typing import Any

from .checker import Checker
from .explain import Failure, explain
from .journal import Journal


def _new_skip(journal: Journal) -> Failure | None:
    """`unittest.main()` exits with 0 after a skip. Only those of the reference are let by."""
    unittest = sys.modules.get("unittest")
    if unittest is None:
        return None
    for result in gc.get_objects():
        if unittest.TestResult in type(result).__mro__:
            for test, _ in (*result.skipped, *result.expectedFailures):
                if not journal.allows(f"skip {test.id()}"):
                    return Failure(f"{test.id()} was skipped or xfailed, which is not a pass.")
    return None


def main(arguments: dict[str, Any]) -> None:
    checker = Checker(arguments)
    case = os.path.basename(checker.path)
    checker.tell("start", id=case)
    checker.importer.install()
    module = sys.modules["__main__"] = ModuleType("__main__")
    module.__file__ = checker.path
    failure: BaseException | None = None
    try:
        with open(checker.path, "rb") as file:
            code = compile(file.read(), checker.path, "exec", dont_inherit=True)
        exec(code, vars(module))
    except SystemExit as error:
        # Only the script itself can exit, as `unittest.main()` does: no such exception crosses.
        failure = error if error.code else _new_skip(checker.bridge.journal)
    except BaseException as error:
        failure = error
    checker.report_case(case, explain(checker.bridge, failure))
    checker.finish()
