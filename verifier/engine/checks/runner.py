"""Runs one check of any kind, and lines its cases up with the frozen list."""

from dataclasses import replace
from importlib import import_module
from typing import Any

from verifier.engine.checks.job import CheckJob, CheckRun
from verifier.engine.result import Case, CaseStatus

_MODULES = {"script": "bridged", "pytest": "bridged", "command": "command", "suite": "suite"}


def run_check(job: CheckJob[Any]) -> CheckRun:
    """With a frozen list, gives exactly its cases in its order: a missing one is not a pass."""
    run: CheckRun = import_module(f"{__package__}.{_MODULES[job.check.kind]}").run(job)
    seen: dict[str, Case] = {}
    for case in run.cases:
        # A case that is reported twice passes only if it does both times.
        if case.id not in seen or seen[case.id].status is CaseStatus.PASS:
            seen[case.id] = case
    cases = [
        seen.get(name) or job.case(name, CaseStatus.NOT_RUN, run.unreached)
        for name in (job.frozen.cases if job.frozen else seen)
    ]
    return replace(run, cases=tuple(cases))
