"""Measures one piece of work: wall time, CPU time and, when asked, peak memory."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

WORKERS = 2
_MEMORY_POLL_SECONDS = 0.25


@dataclass(frozen=True)
class Timing:
    wall: float
    cpu: float
    peak_mb: float = 0


def keep_to_two_cores() -> None:
    """Every process started from here inherits this, and CACB starts a worker for each core."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:WORKERS])


def timed(work: Callable[[], object], *, memory: bool = False) -> Timing:
    os.sync()  # so that this work does not pay for what was written before it
    peak, finished = 0.0, threading.Event()

    def watch() -> None:
        nonlocal peak
        while memory and not finished.wait(_MEMORY_POLL_SECONDS):
            peak = max(peak, sum(map(_resident_mb, _descendants(os.getpid()))))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        started, busy = time.perf_counter(), _busy_seconds()
        work()
        return Timing(time.perf_counter() - started, _busy_seconds() - busy, peak)
    finally:
        finished.set()
        watcher.join()


def background_load() -> float:
    """The share of our cores that other work is using."""
    idle = timed(lambda: time.sleep(1))
    return idle.cpu / idle.wall / len(os.sched_getaffinity(0))


def _busy_seconds() -> float:
    """All the time that our cores have spent working, whoever asked.

    A parent's own account of its children would flatter CACB. It misses a sandbox that is killed
    with its namespace, and the workers and the broker, which outlive the command.
    """
    cores = {f"cpu{core}" for core in os.sched_getaffinity(0)}
    ticks = 0
    for name, *counts in map(str.split, Path("/proc/stat").read_text().splitlines()):
        if name in cores:
            user, nice, system, _idle, _waiting, interrupts, soft = map(int, counts[:7])
            ticks += user + nice + system + interrupts + soft
    return ticks / os.sysconf("SC_CLK_TCK")


def _descendants(pid: int) -> list[int]:
    children: list[int] = []
    with suppress(OSError):
        for listing in Path(f"/proc/{pid}/task").glob("*/children"):
            children += map(int, listing.read_text().split())
    return [each for child in children for each in (child, *_descendants(child))]


def _resident_mb(pid: int) -> float:
    try:
        pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    except OSError:
        return 0
    return pages * os.sysconf("SC_PAGE_SIZE") / 2**20
