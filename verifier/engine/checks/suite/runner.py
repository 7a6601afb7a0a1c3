"""Runs a suite's command once, in a fresh sandbox, and gathers what it reports."""

import re
import secrets
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from verifier.engine.checks.suite import junit
from verifier.engine.checks.suite.events import Events
from verifier.engine.checks.suite.tally import Report, Said, Tally
from verifier.engine.guest.cell import WORKSPACE
from verifier.engine.guest.wire import Garbled
from verifier.engine.runtime import BORROWS_PYTEST_FROM, Runtime, workspace_has_pytest
from verifier.engine.runtime.interpreters import series
from verifier.engine.sandbox.cell import Cell, Order
from verifier.engine.sandbox.limits import MB, Budget
from verifier.engine.sandbox.nurseries import Warmth
from verifier.engine.sandbox.watch import LimitHit, Watch
from verifier.engine.sandbox.world import LENT_ROOT
from verifier.engine.spec import SuiteCheck
from verifier.engine.store import Store
from verifier.engine.task import Task
from verifier.engine.tree import Tree

_PYTEST_ITSELF = re.compile(r"(python3? -m )?pytest ")


@dataclass(frozen=True)
class Plan:
    task: Task
    check: SuiteCheck
    runtime: Runtime
    budget: Budget
    files: Tree  # as staged
    wanted: Collection[str] | None = None  # the tests to keep results of; None for a reference
    last: str | None = None  # the frozen case after which the planted test runs
    skips: Mapping[str, int] = field(default_factory=dict)  # subtests that each test may skip
    repeats: Mapping[str, int] = field(default_factory=dict)  # results due, where more than one


@dataclass(frozen=True)
class Ran:
    tally: Tally
    events: Events | None  # None for JUnit
    hit: LimitHit | None
    status: int  # of the command, if it ended by itself. It explains results and decides none
    output: str


def run_suite(plan: Plan, store: Store) -> Ran:
    tally = Tally(plan.wanted)
    events = None if plan.check.junit else Events(tally)
    hit, status = None, 0
    with Cell(_order(plan, events), store) as cell:
        watch = Watch(cell)
        try:
            if events is None:
                _receive_reports(watch, cell, tally)
            while chunk := watch.read(cell, MB):
                if events:
                    events.feed(chunk)
                    if _is_settled(plan, events):
                        break
            else:
                status = watch.exit_status(cell)
        except LimitHit as error:
            hit = error
            # What finished before the limit keeps its result. No writer is left by now.
            with suppress(OSError):
                while events and (chunk := cell.channel.recv(MB)):
                    events.feed(chunk)
        return Ran(tally, events, hit, status, cell.printed())


def _is_settled(plan: Plan, events: Events) -> bool:
    """Whether all is known. Python is slow to exit after a large suite, or may never do so.

    A script may run pytest again, and a missing result is explained by what is printed last.
    """
    return (
        events.ended
        and bool(_PYTEST_ITSELF.match(" ".join(plan.check.run[:3]) + " "))
        and plan.last in events.planted_after
        and all(name in events.tally.reports for name in plan.wanted or ())
    )


def _order(plan: Plan, events: Events | None) -> Order:
    task, lock, files = plan.task, plan.runtime.lock, plan.files
    path = [f"{WORKSPACE}/{root}".removesuffix("/.") for root in task.runtime.pythonpath]
    path += filter(None, [task.runtime.env.get("PYTHONPATH")])
    borrows = (
        series(lock.python) >= BORROWS_PYTEST_FROM
        and not lock.has_pytest
        and not workspace_has_pytest(task)
    )
    if borrows:
        # The task's own version of a package that pytest also needs comes first.
        packages = "/runtime/lib/python{}.{}/site-packages".format(*series(lock.python))
        path += [packages, LENT_ROOT] if lock.packages else [LENT_ROOT]

    arguments = {"argv": plan.check.run, "junit": plan.check.junit, "most": junit.MOST_BYTES}
    settings = None
    if events:
        overlay = task.files.under(plan.check.path)
        settings = {
            "token": events.token,
            "planted": f"test_{secrets.token_hex(4)}",
            "last": plan.last,
            "skips": dict(plan.skips),
            "learning": plan.wanted is None,
            "added": [name for name in files if name not in task.start and name not in overlay],
        }
    return Order(
        plan.runtime,
        plan.budget,
        files,
        "suite",
        {**arguments, "settings": settings},
        {**task.runtime.env, "PYTHONPATH": ":".join(path)},
        Warmth.SUITE,
    )


def _receive_reports(watch: Watch, cell: Cell, tally: Tally) -> None:
    room = junit.MOST_BYTES
    try:
        while True:
            xml = watch.receive(cell, room)
            room -= len(xml)
            junit.read_junit(xml, tally)
    except EOFError:
        return
    except Garbled:
        problem = f"The JUnit report is over {junit.MOST_BYTES // MB} MiB."
    except ValueError as error:
        problem = f"The JUnit report cannot be read: {error}."
    # The part that could not be read may have held a second, failing result of any test.
    tally.reports.clear()
    tally.trouble = tally.trimmed(Report(Said.ERROR, problem))
