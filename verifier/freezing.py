"""Freezes many tasks at once, on all cores."""

import os
from collections.abc import Generator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from multiprocessing import active_children
from multiprocessing.util import Finalize
from typing import Any, Self

from verifier.engine.errors import UserError, VerifierFault
from verifier.engine.freeze import FrozenTask, freeze_task
from verifier.engine.sandbox import nurseries
from verifier.engine.store import StagingStore, Store
from verifier.engine.task import Task
from verifier.processes import FORK, cores, follow


@dataclass(frozen=True)
class Admitted:
    """What a campaign keeps of a frozen task."""

    verifier_digest: str
    runtime: dict[str, Any]
    notes: tuple[str, ...]

    @classmethod
    def of(cls, frozen: FrozenTask) -> Self:
        return cls(frozen.digest, frozen.runtime.to_record(), tuple(n.text for n in frozen.notes))


def freeze_each(
    tasks: Sequence[Task], store: Store, processes: int | None
) -> Generator[Admitted | UserError]:
    """Yields for each task in order, giving an invalid one's error. Raises VerifierFault."""
    processes = min(processes or cores(), len(tasks))
    if processes <= 1:
        yield from (_freeze(task, store) for task in tasks)
        return
    others = set(active_children())
    with ProcessPoolExecutor(processes, FORK, _begin, (os.getpid(), tasks, store)) as pool:
        try:
            for answer, blobs in pool.map(_freeze_in_child, range(len(tasks))):
                for blob in blobs:
                    store.put(blob)
                yield answer
        except BrokenProcessPool as error:
            raise VerifierFault(
                "A process died while it was freezing a task.",
                "Check that the machine has memory to spare, then freeze again.",
            ) from error
        except BaseException:
            for child in set(active_children()) - others:
                child.kill()
            raise


def _freeze(task: Task, store: Store) -> Admitted | UserError:
    try:
        return Admitted.of(freeze_task(task, store))
    except VerifierFault:
        raise  # the machine's fault, so it must not get a good task left out
    except UserError as error:
        return error


_inherited: tuple[Sequence[Task], Store]


def _begin(parent: int, tasks: Sequence[Task], store: Store) -> None:
    global _inherited
    follow(parent)
    _inherited = tasks, store
    Finalize(None, nurseries.close_idle, exitpriority=0)  # a forked child skips `atexit`


def _freeze_in_child(index: int) -> tuple[Admitted | UserError, list[bytes]]:
    """The store may live in the parent's memory, so what freezing adds is sent back."""
    tasks, store = _inherited
    added = StagingStore(store)
    answer = _freeze(tasks[index], added)
    return answer, [added.get(digest) for digest in added.staged()]
