"""Freezes tasks into campaign versions."""

import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from django.db import transaction

from cacb_site.common.logs import stage
from cacb_site.common.processes import pid_space
from cacb_site.common.progress import Progress
from verifier import ledger
from verifier.campaigns import checkpoints
from verifier.campaigns.freezing import Admitted, freeze_each
from verifier.campaigns.version_changes import describe_changes
from verifier.engine.checks.suite.wording import listed
from verifier.engine.errors import UserError, VerifierFault
from verifier.engine.files.digests import digest_json
from verifier.engine.files.store import GRACE_SECONDS, StagingStore, Store
from verifier.engine.files.text import counted, printable, with_causes
from verifier.engine.grading import revision
from verifier.engine.grading.freeze import load_frozen
from verifier.engine.result import Isolation, weakest
from verifier.engine.tasks.task import Task, find_tasks, load_task, natural_order
from verifier.models import Campaign, CampaignVersion, SkippedTask, VersionTask, Worker
from verifier.persistence import lookup
from verifier.persistence.storage import store

Skipped = tuple[str, str]  # (task id, problem)


@dataclass(frozen=True)
class Freezing:
    version: CampaignVersion
    created: bool
    skipped: tuple[Skipped, ...] = ()
    notes: tuple[str, ...] = ()  # for staff
    dropped: tuple[str, ...] = ()  # for staff: a line for each task that lost listed cases


def freeze(
    name: str,
    paths: Sequence[Path],
    *,
    skip_invalid: bool = False,
    count_invalid: bool = False,
    isolation: Isolation = Isolation.SHARED,
    processes: int | None = None,
    progress: Progress | None = None,
) -> Freezing:
    """Makes these task folders the campaign's newest version, unless they already are.

    `count_invalid` skips invalid tasks too, but keeps them in the denominator of every score.
    A task that needs a weaker level than `isolation` is invalid.
    """
    lookup.check_name(name, "campaign")
    staging = StagingStore(store())
    tasks, unread = _load(find_tasks(paths), staging, skip_invalid or count_invalid)
    return freeze_tasks(
        *(name, tasks, unread, staging),
        skip_invalid=skip_invalid,
        count_invalid=count_invalid,
        isolation=isolation,
        processes=processes,
        progress=progress,
    )


def freeze_tasks(
    name: str,
    tasks: Sequence[Task],
    unread: Sequence[Skipped],
    staging: StagingStore,
    *,
    resumable: bool = False,
    skip_invalid: bool = False,
    count_invalid: bool = False,
    isolation: Isolation = Isolation.SHARED,
    processes: int | None = None,
    progress: Progress | None = None,
) -> Freezing:
    """As `freeze`, for tasks whose files are in `staging`. `unread` are known to be invalid.

    With `resumable`, each task is stored as it is frozen, and no campaign freezes it again.
    """
    skipped, renewed = list(unread), time.time()
    if resumable:
        staging.commit()  # before any process is forked that would read what it holds aside
    with stage("freeze", tasks=len(tasks)):
        admitted = _unchanged(name, tasks, staging, checkpoints.recall(tasks) if resumable else {})
        # One that is too weak is frozen again, to be refused as any other would be.
        admitted = {id: task for id, task in admitted.items() if isolation.admits(task.isolation)}
        todo = [task for task in tasks if task.id not in admitted]
        with closing(freeze_each(todo, staging, processes, isolation)) as answers:
            for done, (task, answer) in enumerate(zip(todo, answers, strict=True), 1):
                if isinstance(answer, Admitted):
                    admitted[task.id] = answer
                    if resumable:
                        staging.commit()
                        checkpoints.remember(task, answer.verifier_digest)
                elif skip_invalid or count_invalid:
                    skipped.append((task.id, str(answer.cause)))
                else:
                    raise _invalid(answer)
                if resumable and time.time() > renewed + GRACE_SECONDS / 2:
                    renewed = time.time()
                    frozen = (load_frozen(staging, a.verifier_digest) for a in admitted.values())
                    parts = [*(task.blobs() for task in tasks), *(f.blobs() for f in frozen)]
                    _store_again(set().union(*parts))
                if progress:
                    progress(done, len(todo))
    if not admitted:
        raise UserError(with_causes("No task is valid.", skipped))
    staging.commit()
    valid = [task for task in tasks if task.id in admitted]
    return _record(name, valid, admitted, skipped, count_invalid)


def current_version(name: str, progress: Progress | None = None, *, here: bool = False) -> Freezing:
    """The version for new attempts: the newest, frozen again if the engine or runtime changed.

    Unless they are to be verified `here`, a version that some worker still matches is left alone.
    """
    version = lookup.version(name)
    try:
        if not _has_drifted(version) or (not here and _suits_a_worker(version)):
            return Freezing(version, created=False)
        return _refreeze(version, progress)
    except UserError as error:
        # Leaving a task out would change every score, so that is for staff to choose. The attempts
        # are kept, and those that no worker can verify are PAUSED.
        note = f"Keeping to {version}, which cannot be checked or frozen again here. {error}"
        return Freezing(version, created=False, notes=(note,))


def _load(
    folders: Sequence[Path], staging: Store, skip_invalid: bool
) -> tuple[list[Task], list[Skipped]]:
    tasks: list[Task] = []
    skipped: list[Skipped] = []
    seen: dict[str, Path] = {}
    for folder in folders:
        try:
            task = load_task(folder, staging)
        except UserError as error:
            if isinstance(error, VerifierFault) or not skip_invalid:
                raise
            skipped.append((folder.resolve().name, str(error).replace(f"{folder}/", "")))
            continue
        if task.id in seen:
            raise UserError(
                f"{seen[task.id]} and {folder} both have the id {task.id!r}.",
                "Give each task of a campaign its own id.",
            )
        seen[task.id] = folder
        tasks.append(task)
    return tasks, skipped


def _invalid(error: UserError) -> UserError:
    return UserError(error.problem, f"{error.remedy} Or leave it out with --skip-invalid.".strip())


def _unchanged(
    name: str, tasks: Sequence[Task], staging: Store, recalled: Mapping[str, str]
) -> dict[str, Admitted]:
    """The tasks that are frozen already, intact and for this engine and runtime."""
    newest = CampaignVersion.objects.filter(campaign__name=name).order_by("number").last()
    known = dict(newest.tasks.values_list("task_digest", "verifier_digest")) if newest else {}
    recorded, known = set(known), {**recalled, **known}
    admitted = {}
    for task in (task for task in tasks if task.digest in known):
        try:
            frozen = load_frozen(staging, known[task.digest])
            if task.digest in recorded:
                for digest in frozen.blobs() - task.blobs():
                    staging.get(digest)
            else:
                _store_again(frozen.blobs() - task.blobs())
        except VerifierFault:
            continue
        if frozen.task.digest == task.digest and not frozen.drift():
            admitted[task.id] = Admitted.of(frozen)
    return admitted


def _store_again(digests: set[str]) -> None:
    """No row names these yet, and pruning would take them for abandoned once they are old."""
    for digest in digests:
        store().put(store().get(digest))
    store().flush()


def _has_drifted(version: CampaignVersion) -> bool:
    if version.revision != revision.REVISION:
        return True
    one_per_base = {
        (runtime["python"], runtime["machine"], str(runtime.get("programs"))): digest
        for runtime, digest in version.tasks.values_list("runtime", "verifier_digest")
    }
    return any(load_frozen(store(), digest).drift() for digest in one_per_base.values())


def _suits_a_worker(version: CampaignVersion) -> bool:
    """Whether a worker elsewhere may have what this machine lacks. Only it can tell for sure."""
    workers = Worker.objects.live().filter(in_place=False, revision=version.revision)
    workers = workers.exclude(revision=revision.REVISION, pid_space=pid_space())
    own_series = "{}.{}.".format(*sys.version_info)
    frozen = {runtime["python"] for runtime in version.tasks.values_list("runtime", flat=True)}
    if default := [python for python in frozen if python.startswith(own_series)]:
        workers = workers.filter(python__in=default)
    digests = version.tasks.values("verifier_digest")
    return workers.exclude(refusals__verifier_digest__in=digests).exists()


def _refreeze(version: CampaignVersion, progress: Progress | None) -> Freezing:
    staging = StagingStore(store())
    digests = version.tasks.order_by("position").values_list("verifier_digest", flat=True)
    frozen = [load_frozen(staging, digest) for digest in digests]
    admitted = {old.task.id: Admitted.of(old) for old in frozen}
    todo = [old.task for old in frozen if old.drift()]
    isolation = weakest(old.isolation for old in frozen)  # which staff may have insisted on
    # In this process, since it may be a web server's, which must not fork.
    for done, answer in enumerate(freeze_each(todo, staging, 1, isolation), 1):
        task = todo[done - 1]
        if not isinstance(answer, Admitted):
            raise answer
        admitted[task.id] = answer
        if progress:
            progress(done, len(todo))
    staging.commit()
    skipped = list(version.skipped.values_list("task_id", "problem"))
    counts = version.skipped.filter(counted=True).exists()
    tasks = [old.task for old in frozen]
    return _record(version.campaign.name, tasks, admitted, skipped, counts, version)


def _dropped(task: str, names: Sequence[str]) -> str:
    cases = counted(len(names), "listed case")
    return f"{task} leaves out {cases} that its reference does not pass: {listed(names, 50)}."


@transaction.atomic
def _record(
    name: str,
    tasks: Sequence[Task],
    admitted: Mapping[str, Admitted],
    skipped: Sequence[Skipped],
    count_invalid: bool,
    only_after: CampaignVersion | None = None,
) -> Freezing:
    campaign, is_new = Campaign.objects.get_or_create(name=name)
    lookup.lock(campaign)
    before = campaign.versions.order_by("number").last()
    left_out = tuple((printable(task), printable(problem)) for task, problem in skipped)
    notes = tuple(f"{task.id}: {note}" for task in tasks for note in admitted[task.id].notes)
    dropped = tuple(
        _dropped(task.id, names) for task in tasks if (names := admitted[task.id].dropped)
    )
    digest = digest_json(
        {
            "tasks": {task: frozen.verifier_digest for task, frozen in admitted.items()},
            "skipped": sorted(task for task, _ in left_out),
            **({"counted": True} if count_invalid and left_out else {}),
        }
    )
    if before and (before.digest == digest or only_after not in (None, before)):
        return Freezing(before, False, left_out, notes, dropped)

    version = CampaignVersion(
        campaign=campaign,
        number=before.number + 1 if before else 1,
        digest=digest,
        revision=revision.REVISION,
    )
    rows = [
        VersionTask(
            version=version,
            position=position,
            task_id=task.id,
            title=printable(task.title),
            task_digest=task.digest,
            verifier_digest=admitted[task.id].verifier_digest,
            isolation=admitted[task.id].isolation.value,
            levels=admitted[task.id].levels,
            runtime=admitted[task.id].runtime,
            dropped=len(admitted[task.id].dropped) or None,
        )
        for position, task in enumerate(sorted(tasks, key=lambda task: natural_order(task.id)))
    ]
    if before:
        version.changes = describe_changes(before, version, rows, [task for task, _ in left_out])
    version.save()
    VersionTask.objects.bulk_create(rows)
    absent = SkippedTask.objects.bulk_create(
        SkippedTask(version=version, task_id=task, problem=problem, counted=count_invalid)
        for task, problem in left_out
    )
    ledger.append("freeze", [*([campaign] if is_new else []), version, *rows, *absent])
    return Freezing(version, True, left_out, notes, dropped)
