"""A worker: Celery and its pool, under a supervisor that keeps the lease and sweeps.

The supervisor is a process of its own, with no threads and no need of the broker. So the lease
holds however busy Celery is, and work is found again whatever became of its message.
"""

import gc
import logging
import os
import tempfile
import time
import warnings
from contextlib import ExitStack, suppress
from typing import Any

from celery import signals
from celery.exceptions import SecurityWarning
from django.db import DatabaseError, connection

from cacb_site import broker
from cacb_site.celery import WORK, app
from cacb_site.supervisor import Part, interrupted_by_signals, started
from verifier import chores, jobs, signing, workers
from verifier.engine.revision import code_digest
from verifier.engine.sandbox import nurseries
from verifier.models import Chore, Job, Worker
from verifier.outages import persistently
from verifier.shift import Shift
from verifier.stopping import StopFlag
from verifier.storage import store

_TICK_SECONDS = 1.0
_DEAF_SECONDS = 60

logger = logging.getLogger(__name__)


def check_settings() -> None:
    """Raises UserError now for what would otherwise fail in a child process."""
    broker.shared()
    store()
    signing.key()


def run_worker(processes: int) -> None:
    """Works until Ctrl-C or SIGTERM. Finished verdicts are then recorded, and the rest go back."""
    check_settings()
    code_digest()
    with suppress(KeyboardInterrupt), interrupted_by_signals(), ExitStack() as stack:
        heartbeat = stack.enter_context(workers.on_duty(processes, in_place=False))
        shift = Shift(heartbeat.worker, StopFlag())
        broker.make_folder(shift.worker.id, stack)
        redis = None if broker.shared() else broker.start_embedded(shift.worker.id, stack)
        celery = stack.enter_context(started(Part("Celery worker", lambda: _celery(shift))))
        stack.callback(_interrupt, shift)
        watch = _Watch(heartbeat, celery)
        while True:
            for part in filter(None, (redis, celery)):
                part.revive()
            persistently(watch.tick, give_up=lambda waited: False)
            time.sleep(_TICK_SECONDS)


class _Watch:
    def __init__(self, heartbeat: workers.Heartbeat, celery: Part) -> None:
        self.heartbeat = heartbeat
        self.celery = celery
        self._answered = time.monotonic()

    def tick(self) -> None:
        worker = self.heartbeat.worker
        self.heartbeat.beat()
        workers.sweep()
        busy = len(_busy(worker))
        waits = jobs.claimable(worker).exists() or _waiting_chores()
        rang = waits and busy < worker.processes and broker.ring(worker.id, worker.processes - busy)
        if busy or not rang:
            self._answered = time.monotonic()
        elif time.monotonic() > self._answered + _DEAF_SECONDS:
            # After its broker restarts, Celery sometimes stays up but takes no more messages.
            self.celery.stop(grace=0)
            self._answered = time.monotonic()


def _waiting_chores() -> bool:
    return Chore.objects.filter(state=Chore.State.WAITING).exists()


def _busy(worker: Worker) -> set[int]:
    return {
        pid
        for model in (Job, Chore)
        for pid in model.objects.filter(
            claimed_pid__isnull=False, claimed_by=worker.id
        ).values_list("claimed_pid", flat=True)
        if pid
    }


def _interrupt(shift: Shift) -> None:
    shift.stop.set()
    with suppress(DatabaseError):
        shift.stop.set(*_busy(shift.worker))


def _celery(shift: Shift) -> None:
    @app.task(name=WORK)
    def work() -> None:
        try:
            while chores.work(shift) or shift.work_batch():
                pass
        except Exception:
            # Only a dead process's claims are swept, and only a death counts against a job.
            logger.exception("A worker process cannot go on.")
            os._exit(1)
        finally:
            connection.close()

    @signals.setup_logging.connect(weak=False)
    def keep_our_logging(**_: Any) -> None:
        """Celery sets logging up itself, unless something listens to this."""

    @signals.worker_process_shutdown.connect(weak=False)
    def end_sandboxes(**_: Any) -> None:
        nurseries.close_idle()

    # These override any setting, and may be meant for another project's Celery.
    for name in [name for name in os.environ if name.startswith("CELERY_")]:
        del os.environ[name]
    # Celery warns against root, but messages are only JSON, and a sandbox gives root up.
    warnings.simplefilter("ignore", SecurityWarning)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # where it announces its shutdown
    # Here, what a killed process leaves behind is removed with the worker's folder.
    tempfile.tempdir = str(broker.folder_of(shift.worker.id))
    own = broker.broker_of(shift.worker.id)
    app.conf.update(
        broker_url=own.url,
        broker_transport_options=own.options,
        task_default_queue=broker.queue_name(shift.worker.id),
    )
    gc.freeze()  # or the collector copies every page that a child shares with this process
    app.Worker(
        hostname=f"{shift.worker.id}@{shift.worker.host}",
        concurrency=shift.worker.processes,
        pool_cls="prefork",
        quiet=True,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    ).start()
