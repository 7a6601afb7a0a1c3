"""Replays stored verdicts, and records what each replay found."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice

from django.db import transaction

from verifier import ledger, signing, standing, storage
from verifier.audit.verdicts import signed_claim
from verifier.engine.evidence import replay as engine
from verifier.engine.evidence.envelopes import Forged
from verifier.engine.evidence.keys import PublicKey
from verifier.engine.evidence.replay import Finding, Replayed
from verifier.engine.sealing import Sealed
from verifier.engine.store import Store
from verifier.engine.text import printable
from verifier.models import CampaignVersion, Replay, Verdict
from verifier.processes import cores

BATCH = 200


def replay(verdict: Verdict, *, actor: str = "") -> Replay:
    """Runs the checks again, so call it outside any transaction."""
    loaded = next(_load([verdict.id]))
    return _record(loaded, _run(loaded, signing.ledger_keys(), storage.store()), actor)


def latest_verdicts(version: CampaignVersion) -> list[str]:
    """Each attempt's latest verdict, by id. The standings are not asked: they are not evidence."""
    verdicts = Verdict.objects.filter(attempt__run__version=version, superseded_by=None)
    order = ("attempt__run__number", "attempt__position")
    return list(verdicts.order_by(*order).values_list("id", flat=True))


def replay_all(verdict_ids: Sequence[str], *, actor: str = "") -> Iterator[Replay]:
    """On all cores, in order. Each replay is recorded before it is yielded."""
    keys, store = signing.ledger_keys(), storage.store()
    threads = cores()
    running: deque[tuple[Verdict, Future[Replayed]]] = deque()
    waiting = _load(verdict_ids)
    pool = ThreadPoolExecutor(threads)
    try:
        while True:
            for verdict in islice(waiting, 2 * threads - len(running)):
                running.append((verdict, pool.submit(_run, verdict, keys, store)))
            if not running:
                return
            verdict, future = running.popleft()
            yield _record(verdict, future.result(), actor)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _load(ids: Sequence[str]) -> Iterator[Verdict]:
    """With everything that `_run` reads, so that its threads need no database."""
    for start in range(0, len(ids), BATCH):
        batch = ids[start : start + BATCH]
        found = Verdict.objects.select_related(*signing.RELATED).in_bulk(batch)
        yield from (found[key] for key in batch)


def _run(verdict: Verdict, keys: Iterable[PublicKey], store: Store) -> Replayed:
    try:
        claim = signed_claim(verdict, keys)
    except Forged as forgery:
        return Replayed(Finding.DIFFERENT, str(forgery))
    return engine.replay(claim, Sealed.from_record(verdict.attempt.sealed), store)


@transaction.atomic
def _record(verdict: Verdict, replayed: Replayed, actor: str) -> Replay:
    result = replayed.result
    row = Replay.objects.create(
        verdict=verdict,
        finding=replayed.finding.value,
        outcome=result.outcome.value if result else "",
        result_digest=result.digest if result else "",
        record=result.to_record() if result and replayed.finding is not Finding.SAME else None,
        detail=printable(replayed.detail),
        drift=list(replayed.drift),
        actor=actor,
    )
    if replayed.finding is Finding.DIFFERENT:
        standing.refresh([verdict.attempt_id])
    ledger.append("replay", [row])
    return row
