"""Verifies jobs on this machine's cores, with no broker."""

import gc
import os
import time
from collections.abc import Collection, Iterable
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from multiprocessing.queues import SimpleQueue

from django.db import connection

from verifier import jobs, signing, workers
from verifier.engine.errors import UserError
from verifier.engine.revision import code_digest
from verifier.engine.sandbox import nurseries
from verifier.models import Job, Run
from verifier.processes import FORK, cores, follow
from verifier.progress import Progress
from verifier.shift import Shift
from verifier.stopping import StopFlag

_PATIENCE_SECONDS = 15
_POLL_SECONDS = 0.5
_FAREWELL_SECONDS = 30


def verify_runs(
    runs: Iterable[Run] | None, *, processes: int | None = None, progress: Progress | None = None
) -> None:
    """Returns when nothing of these runs waits (of any run, for None). Workers may lend a hand.

    It forks, unless `processes` is 1 or a transaction is open, whose rows no child could see.
    """
    ids = None if runs is None else [run.id for run in runs]
    forks = processes != 1 and not connection.in_atomic_block
    total = _remaining(ids)
    if not total:
        return
    size = min(processes or cores(), total) if forks else 1
    # Once, before any fork; and a bad key should stop the work before it starts.
    signing.key()
    code_digest()
    with workers.on_duty(size, in_place=True) as heartbeat:
        shift = Shift(heartbeat.worker, StopFlag(), ids, _PATIENCE_SECONDS)
        crew = _Crew(shift)

        def look() -> int:
            heartbeat.beat()
            workers.sweep()
            return _remaining(ids)

        try:
            while remaining := shift.persistently(look):
                if progress:
                    progress(max(0, total - remaining), total)
                if forks:
                    crew.tend()
                elif not shift.work_batch():
                    time.sleep(_POLL_SECONDS)
        finally:
            crew.dismiss()
    if progress:
        progress(total, total)


def _remaining(runs: Collection[str] | None) -> int:
    return (Job.objects.all() if runs is None else Job.objects.filter(run__in=runs)).count()


class _Crew:
    """The child processes. Each ends when it finds nothing to claim."""

    def __init__(self, shift: Shift) -> None:
        self.shift = shift
        self.children: list[BaseProcess] = []
        self.errors: SimpleQueue[Exception] = FORK.SimpleQueue()

    def tend(self) -> None:
        self.children = [child for child in self.children if child.is_alive()]
        if not self.errors.empty():
            raise self.errors.get()
        vacancies = self.shift.worker.processes - len(self.children)
        waiting = self.shift.persistently(self._waiting) if vacancies else 0
        for _ in range(min(vacancies, waiting)):
            self._start()
        wait([child.sentinel for child in self.children], _POLL_SECONDS)

    def dismiss(self) -> None:
        """Each child abandons the attempt in hand, and records those that it has finished."""
        self.shift.stop.set(*(child.pid for child in self.children if child.pid))
        try:
            for child in self.children:
                child.join(_FAREWELL_SECONDS)
        finally:
            for child in self.children:
                child.kill()
                child.join()

    def _waiting(self) -> int:
        worker = self.shift.worker
        return jobs.claimable(worker, self.shift.runs)[: worker.processes].count()

    def _start(self) -> None:
        connection.close()  # a connection must not be used on both sides of a fork
        child = FORK.Process(target=self._work, args=(os.getpid(),))
        child.start()
        self.children.append(child)

    def _work(self, parent: int) -> None:
        follow(parent)
        gc.freeze()  # or the collector copies every page that it shares with the parent
        try:
            while self.shift.work_batch():
                pass
        except UserError as error:
            self.errors.put(error)
        except Exception as error:
            self.errors.put(RuntimeError(f"a verifying process failed: {type(error).__name__}"))
            raise
        finally:
            nurseries.close_idle()  # a forked child skips `atexit`
