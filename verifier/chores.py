"""Slow work that a page or the API hands to a worker: freezing, regrading and replaying."""

import logging
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from verifier import campaigns, lookup, queue, regrades, replays
from verifier.engine.errors import UserError
from verifier.engine.patterns import is_litter
from verifier.engine.store import StagingStore
from verifier.engine.text import printable
from verifier.engine.tree import Tree, parents
from verifier.models import Chore, Verdict, Worker
from verifier.models.base import new_id
from verifier.outages import OUTAGES
from verifier.progress import Progress
from verifier.shift import MAX_TRIES, Shift
from verifier.stopping import StopFlag, Stopped
from verifier.storage import store
from verifier.unpacking import archive_tree, as_folder
from verifier.workers import UNCLAIMED

_PROGRESS_SECONDS = 0.5

logger = logging.getLogger(__name__)


def start_freeze(name: str, archive: Path, *, skip_invalid: bool = False, actor: str = "") -> Chore:
    """`archive` holds task folders. They go through the store, since a worker may be elsewhere."""
    lookup.check_name(name, "campaign")
    staging = StagingStore(store())
    tree = archive_tree(archive, staging)
    if not any(path.rpartition("/")[2] == "task.toml" for path in tree):
        raise UserError(f"{archive.name} holds no task.toml.", "Pack one task folder, or several.")
    arguments = {"campaign": name, "tree": tree.save(staging), "skip_invalid": skip_invalid}
    staging.commit()
    return _start("freeze", actor, **arguments, source=printable(archive.name))


def start_regrade(name: str, *, actor: str = "") -> Chore:
    return _start("regrade", actor, campaign=lookup.campaign(name).name)


def start_replay(verdict: Verdict, *, actor: str = "") -> Chore:
    return _start("replay", actor, verdict=verdict.id)


def work(shift: Shift | None = None) -> bool:
    """Does the oldest waiting chore in this process. False when there is none."""
    if shift is None:
        shift = Shift(Worker(), StopFlag())
    token = new_id()
    chore = None if shift.stop else shift.persistently(lambda: _claim(shift.worker, token))
    if chore is None:
        return False
    mine = Chore.objects.filter(id=chore.id, claim=token)
    ending = _attempt(chore, shift, _throttled(mine.update))
    shift.persistently(lambda: mine.update(**UNCLAIMED, **ending))
    return True


def _start(kind: str, actor: str, **arguments: Any) -> Chore:
    chore = Chore.objects.create(kind=kind, arguments=arguments, actor=actor)
    queue.wake()
    return chore


def _claim(worker: Worker, token: str) -> Chore | None:
    if held := Chore.objects.filter(state=Chore.State.RUNNING, claim=token).first():
        return held  # the connection broke just after the claim
    waiting = Chore.objects.filter(state=Chore.State.WAITING)
    while chore := waiting.order_by("created_at").first():
        if waiting.filter(id=chore.id).update(
            state=Chore.State.RUNNING, claim=token, claimed_by=worker.id, claimed_pid=os.getpid()
        ):
            return chore
    return None


def _attempt(chore: Chore, shift: Shift, progress: Progress) -> dict[str, Any]:
    """The fields that say how the chore ended."""
    if chore.tries >= MAX_TRIES:
        problem = "The worker's process kept dying at this. Check its log and memory."
        return {"state": Chore.State.FAILED, "problem": problem}
    try:
        with shift.stop.abandonable():
            return {"state": Chore.State.DONE, "result": _KINDS[chore.kind](chore, progress)}
    except (Stopped, *OUTAGES):
        return {"state": Chore.State.WAITING}
    except UserError as error:
        return {"state": Chore.State.FAILED, "problem": printable(str(error))}
    except Exception:
        logger.exception("A chore failed.", extra={"chore": chore.id})
        problem = "A bug in CACB stopped this. Report what the worker logged."
        return {"state": Chore.State.FAILED, "problem": problem}


def _throttled(update: Callable[..., int]) -> Progress:
    due = 0.0

    def advance(done: int, total: int) -> None:
        nonlocal due
        if done == total or time.monotonic() >= due:
            due = time.monotonic() + _PROGRESS_SECONDS
            update(done=done, total=total)

    return advance


def _freeze(chore: Chore, progress: Progress) -> dict[str, Any]:
    given = chore.arguments
    tree = Tree.load(store(), given["tree"])
    with as_folder(tree, store(), given["source"]) as folder:
        freezing = campaigns.freeze(
            given["campaign"],
            _task_folders(tree, folder),
            skip_invalid=given["skip_invalid"],
            processes=1,
            progress=progress,
        )
    return {
        "campaign": given["campaign"],
        "version": freezing.version.number,
        "created": freezing.created,
        "skipped": freezing.skipped,
    }


def _task_folders(tree: Tree, root: Path) -> list[Path]:
    """From the tree, since a search on disk would follow an uploaded link out of the upload."""
    holders = {
        path.rpartition("/")[0]
        for path in tree
        if path.rpartition("/")[2] == "task.toml" and not any(map(is_litter, path.split("/")))
    }
    if "" in holders:
        return [root]
    return [root / name for name in sorted(holders) if holders.isdisjoint(parents(name))]


def _regrade(chore: Chore, progress: Progress) -> dict[str, Any]:
    name = chore.arguments["campaign"]
    runs = regrades.regrade(name, actor=chore.actor, progress=progress)
    return {"runs": [run.id for run in runs]}


def _replay(chore: Chore, progress: Progress) -> dict[str, Any]:
    verdict = lookup.verdict(chore.arguments["verdict"])
    replay = replays.replay(verdict, actor=chore.actor)
    return {"verdict": verdict.id, "finding": replay.finding}


_KINDS = {"freeze": _freeze, "regrade": _regrade, "replay": _replay}
