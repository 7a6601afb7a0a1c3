"""Looks for signs that an attempt saw hidden material: the canary, or a copy of a hidden file."""

import codecs
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from verifier.engine import bounds
from verifier.engine.paths import shown
from verifier.engine.store import Store
from verifier.engine.task import Task
from verifier.engine.tree import Kind, Tree

# A shorter file, such as an empty __init__.py or a one-line answer, can match by chance.
COPY_BYTES = 200
_FINDINGS = 20


@dataclass(frozen=True)
class _Secrets:
    innocent: frozenset[str]  # the digests of the files of the start and the reference
    by_content: dict[int, set[str]]  # the hash of a hidden file's plain form, to its paths
    smallest: int


_secrets: WeakKeyDictionary[Task, _Secrets] = WeakKeyDictionary()


def find_contamination(
    task: Task,
    workspace: Tree,
    store: Store,
    transcript: bytes | None = None,
    ignored: str | None = None,
) -> tuple[str, ...]:
    """Sentences for staff, which name hidden files. `ignored` is `Sealed.ignored`.

    Files that sealing dropped are searched too, or a log would be a safe place for the answers.
    """
    findings = list(_in_tree(task, workspace, store, ""))
    if ignored:
        findings += _in_tree(task, Tree.load(store, ignored), store, "the ignored file ")
    if transcript and task.canary and (line := _canary_line(task.canary, transcript)):
        findings.append(f"The canary is in the transcript, line {line:,}.")
    if len(findings) > _FINDINGS:
        findings[_FINDINGS:] = [f"There are {len(findings) - _FINDINGS:,} more such findings."]
    return tuple(findings)


def _in_tree(task: Task, tree: Tree, store: Store, label: str) -> Iterator[str]:
    if (secrets := _secrets.get(task)) is None:
        secrets = _secrets[task] = _secrets_of(task, store)
    for path, entry in tree.items():
        if task.canary and task.canary in path and path not in task.reference:
            yield f"The canary is in the name of {label}{shown(path)}."
        if entry.digest in secrets.innocent or entry.size > bounds.FILE_BYTES:
            continue
        if not task.canary and entry.size < secrets.smallest:
            continue
        data, place = store.get(entry.digest), label + shown(path)
        if task.canary and (line := _canary_line(task.canary, data)):
            yield f"The canary is in {place}, line {line:,}."
        elif original := _copied_from(task, secrets, data, store):
            yield f"Found a copy of {shown(original)} in {place}."


def _canary_line(canary: str, data: bytes) -> int:
    """The line of the canary, in UTF-8 or as PowerShell writes it; 0 if it is not there."""
    for encoding in ("utf-8", "utf-16-le", "utf-16-be"):
        if (position := data.find(canary.encode(encoding))) >= 0:
            return data.count(b"\n", 0, position) + 1
    return 0


def _plain(data: bytes) -> bytes:
    """Without what an editor changes on saving: a copy is still a copy."""
    return data.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n").strip()


def _copied_from(task: Task, secrets: _Secrets, data: bytes, store: Store) -> str | None:
    plain = _plain(data)
    for path in sorted(secrets.by_content.get(hash(plain), ())):
        if _plain(store.get(task.hidden[path].digest)) == plain:
            return None if _is_given(task, plain, store) else path
    return None


def _is_given(task: Task, plain: bytes, store: Store) -> bool:
    """Reads the whole start, which is affordable because it is asked only of a match."""
    entries = {*task.start.values(), *task.reference.values()}
    return any(e.size >= len(plain) and _plain(store.get(e.digest)) == plain for e in entries)


def _secrets_of(task: Task, store: Store) -> _Secrets:
    innocent = frozenset(e.digest for tree in (task.start, task.reference) for e in tree.values())
    by_content = defaultdict(set)
    smallest = bounds.FILE_BYTES + 1
    for path, entry in task.hidden.items():
        if entry.kind is Kind.FILE and entry.size >= COPY_BYTES and entry.digest not in innocent:
            plain = _plain(store.get(entry.digest))
            if plain:
                by_content[hash(plain)].add(path)
                smallest = min(smallest, len(plain))
    return _Secrets(innocent, dict(by_content), smallest)
