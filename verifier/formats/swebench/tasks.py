"""Turns instances into tasks, in a store.

The base commit is the workspace, the files that `test_patch` changes are the hidden overlay,
`patch` is the reference, and FAIL_TO_PASS with PASS_TO_PASS are the cases.
"""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from contextvars import copy_context
from dataclasses import dataclass, field, replace
from multiprocessing.pool import ThreadPool
from pathlib import Path

from verifier.engine.authoring.suite_task import SuiteTask, hidden_tests
from verifier.engine.errors import UserError, VerifierFault
from verifier.engine.files.paths import Unusable, require_plain
from verifier.engine.files.repository import Repository
from verifier.engine.files.store import StagingStore, Store
from verifier.engine.files.text import with_causes
from verifier.engine.files.tree import Tree
from verifier.engine.patching import apply_patch
from verifier.engine.tasks.spec import Limits
from verifier.engine.tasks.task import Task, checked_task
from verifier.formats.swebench.building import build_environment
from verifier.formats.swebench.clones import Clones
from verifier.formats.swebench.environments import Environment, read_environments
from verifier.formats.swebench.images import Published, environment_in, image_name, published
from verifier.formats.swebench.instances import Instance, read_instances
from verifier.formats.swebench.limits import needed_limits
from verifier.formats.swebench.specs import Spec, Specs

Progress = Callable[[int, int], None]


@dataclass(frozen=True)
class Sources:
    """Where the files and the environments come from. Each has a default."""

    repos: Path | None = None
    environments: Path | None = None
    specs: Path | None = None
    images: bool = False  # each instance's published one, in place of a clone and a spec


@dataclass
class Built:
    tasks: list[Task] = field(default_factory=list)
    unbuilt: dict[str, UserError] = field(default_factory=dict)  # by instance id


@dataclass(frozen=True)
class _Draft:
    instance: Instance
    clone: Repository | None
    workspace: Tree
    overlay: Tree
    tests: tuple[str, ...]  # the files to run
    how: Environment | Spec | None


def build_tasks(
    file: Path,
    sources: Sources,
    store: Store,
    progress: Progress | None = None,
    only: Collection[str] | None = None,
) -> Built:
    """One instance that cannot be built does not stop the others. If none can, this raises."""
    instances = [found for found in read_instances(file) if only is None or found.id in only]
    given = read_environments(sources.environments) if sources.environments else {}
    clones, specs, built = Clones(sources.repos), Specs(sources.specs), Built()
    drafts = []
    # Each instance is counted twice: for its files, and for its environment.
    report = progress or (lambda _done, _total: None)
    for done, instance in enumerate(instances):
        report(done // 2, len(instances))
        with _noting(instance, built):
            own = given.get(instance.id)
            if sources.images:
                name = (own and own.image) or image_name(instance)
                drafts.append(
                    _image_draft(instance, published(instance, name, store), own, specs, store)
                )
            else:
                how, clone = own or specs.of(instance), clones.holding(instance)
                base = clone.snapshot(clone.commit(instance.commit), store).files
                drafts.append(_draft(instance, clone, base, how, store))

    context = copy_context()  # which says whether set-up may use the network

    def environment(draft: _Draft) -> Environment | None:
        with _noting(draft.instance, built):
            return context.copy().run(_environment, draft, StagingStore(store))
        return None

    # Unlike an executor's, these threads are not waited for, so Ctrl-C cuts a slow build short.
    with ThreadPool(len(os.sched_getaffinity(0))) as pool:
        results = zip(drafts, pool.imap(environment, drafts), strict=True)
        for done, (draft, found) in enumerate(results, 2 * len(instances) - len(drafts) + 1):
            if found:
                with _noting(draft.instance, built):
                    built.tasks.append(_task(draft, found, store))
            report(done // 2, len(instances))
    built.unbuilt = {one.id: built.unbuilt[one.id] for one in instances if one.id in built.unbuilt}
    if built.unbuilt and not built.tasks:
        causes = [(id, error.problem) for id, error in built.unbuilt.items()]
        remedy = next(iter(built.unbuilt.values())).remedy
        raise UserError(with_causes("No instance could be built.", causes), remedy)
    return built


@contextmanager
def _noting(instance: Instance, built: Built) -> Iterator[None]:
    try:
        yield
    except VerifierFault:
        raise  # no fault of this instance's, and it must not lower a score
    except UserError as error:
        built.unbuilt[instance.id] = error


def _image_draft(
    instance: Instance, image: Published, own: Environment | None, specs: Specs, store: Store
) -> _Draft:
    draft = _draft(instance, None, image.workspace, own, store)
    return replace(draft, how=environment_in(image, instance, own, specs, draft.tests))


def _draft(
    instance: Instance,
    clone: Repository | None,
    base: Tree,
    how: Environment | Spec | None,
    store: Store,
) -> _Draft:
    texts = how.files if isinstance(how, Environment) else {}
    generated = {path: text.encode(errors="replace") for path, text in texts.items()}
    workspace = base.overlay(Tree.of_files(generated, store)) if generated else base
    try:
        tested = apply_patch(instance.test_patch.encode(errors="replace"), workspace, store).tree
        changed = sorted(
            path for path in {*workspace, *tested} if workspace.get(path) != tested.get(path)
        )
        for path in *changed, *generated:
            require_plain(path)
    except Unusable as error:
        raise UserError(
            f'{instance.place}: "test_patch" does not fit the base commit. {error}',
            "Check base_commit and the environment's files.",
        ) from None
    overlay = hidden_tests(workspace, tested, changed, store)
    return _Draft(instance, clone, workspace, overlay, _test_files(instance, changed, tested), how)


def _test_files(instance: Instance, changed: Sequence[str], tested: Tree) -> tuple[str, ...]:
    """The Python files that `test_patch` writes, and any other file that a listed id names."""
    named = sorted({case.partition("::")[0] for case in instance.cases})
    paths = instance.test_files or (*(path for path in changed if path.endswith(".py")), *named)
    return tuple(path for path in dict.fromkeys(paths) if path in tested)


def _environment(draft: _Draft, store: Store) -> Environment:
    assert draft.how
    if isinstance(draft.how, Spec):
        assert draft.clone
        return build_environment(
            draft.instance, draft.how, draft.clone, draft.workspace, draft.tests, store
        )
    if draft.how.limits:
        return draft.how
    limits = needed_limits(_task(draft, draft.how, store), store)
    return draft.how.model_copy(update={"limits": limits})


def _task(draft: _Draft, environment: Environment, store: Store) -> Task:
    instance = draft.instance
    statement = instance.statement.replace("\0", "").replace("\r\n", "\n").strip()
    task = SuiteTask(
        id=instance.id,
        title=statement.partition("\n")[0],
        instruction=statement,
        workspace=draft.workspace,
        overlay=draft.overlay,
        solution=instance.patch.encode(errors="replace"),
        runtime=environment.runtime,
        limits=environment.limits or Limits(),
        run=environment.run,
        cases=instance.cases,
        junit=environment.junit,
    )
    return checked_task(task.files(store), store, f"{instance.place}: ")
