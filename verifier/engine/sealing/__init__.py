"""Turns a folder, an archive or a patch into a workspace over the content-addressed store."""

from collections.abc import Mapping
from dataclasses import replace

from verifier.engine.sealing.sealed import Form, Sealed
from verifier.engine.sealing.workspace import settle
from verifier.engine.store import Store
from verifier.engine.task import Task
from verifier.engine.tree import Tree

__all__ = ["Form", "Sealed", "seal_files"]


def seal_files(files: Mapping[str, bytes], task: Task, store: Store) -> Sealed:
    """Lays `files` over the starting workspace. A file that is replaced keeps its mode."""
    tree = Tree.of_files(files, store)
    sealed = Sealed(tree.save(store), Form.FILES, None)
    runnable = {p for p in tree if p in task.start and task.start[p].executable}
    tree = Tree({p: replace(e, executable=p in runnable) for p, e in tree.items()})
    return settle(sealed, task.start.overlay(tree), task, store)
