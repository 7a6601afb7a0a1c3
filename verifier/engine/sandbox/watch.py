"""Waits on cells while holding them to their budgets."""

import select
import signal
import time
from enum import Enum, auto

from verifier.engine.guest.wire import HEADER, Garbled, frame
from verifier.engine.sandbox import limits
from verifier.engine.sandbox.cell import Cell

_TICK_SECONDS = 0.05


class Limit(Enum):
    CPU = auto()
    WALL = auto()
    MEMORY = auto()


class LimitHit(Exception):
    """A cell went past its budget, and has been ended."""

    def __init__(self, cell: Cell, limit: Limit) -> None:
        self.cell = cell
        self.limit = limit


class Watch:
    """Every wait drains the cells' output, and may raise LimitHit for any of them.

    The cells share one clock, since each waits while another works.
    """

    def __init__(self, *cells: Cell) -> None:
        self._cells = cells
        self._unread = {cell: bytearray() for cell in cells}
        self._poll = select.poll()
        self._outputs = {cell.output_fd: cell for cell in cells}
        self._feeds = {cell.feed.fileno(): cell for cell in cells}
        for fd in (*self._outputs, *self._feeds):
            self._poll.register(fd, select.POLLIN)
        self._started = self._last_tick = time.monotonic()
        self._wall = self._waited = 0.0

    def read(self, cell: Cell, most: int = 1 << 16) -> bytes:
        """The next bytes on the cell's channel, or none once it is closed."""
        while True:
            self._wait(cell.channel.fileno(), select.POLLIN)
            try:
                return cell.channel.recv(most)
            except BlockingIOError:
                continue
            except ConnectionError:
                return b""

    def receive(self, cell: Cell, most: int) -> bytes:
        """The next frame. Raises EOFError if the channel closes, Garbled past `most` bytes."""
        # Kept between calls, so that another cell's LimitHit loses no part of a frame.
        unread = self._unread[cell]
        end = HEADER.size
        while True:
            if len(unread) >= HEADER.size:
                (size,) = HEADER.unpack_from(unread)
                if size > most:
                    raise Garbled(f"a message of {size:,} bytes, over the limit of {most:,}")
                end = HEADER.size + size
            if len(unread) >= end:
                body = bytes(unread[HEADER.size : end])
                del unread[:end]
                return body
            if not (chunk := self.read(cell)):
                raise EOFError
            unread += chunk

    def send(self, cell: Cell, body: bytes) -> None:
        """Sends one frame. If the program is gone, the next read tells."""
        unsent = memoryview(frame(body))
        while unsent:
            try:
                unsent = unsent[cell.channel.send(unsent) :]
            except BlockingIOError:
                self._wait(cell.channel.fileno(), select.POLLOUT)
            except ConnectionError:
                return

    def exit_status(self, cell: Cell) -> int:
        """Waits for the program to end. A negative status is the signal that ended it."""
        while cell.status is None:
            self._step()
        if cell.status == -signal.SIGXCPU:
            cell.end()
            raise LimitHit(cell, Limit.CPU)
        return cell.status

    def _wait(self, fd: int, event: int) -> None:
        self._poll.register(fd, event)
        try:
            while fd not in self._step():
                pass
        finally:
            self._poll.unregister(fd)

    def _step(self) -> list[int]:
        if time.monotonic() - self._last_tick >= _TICK_SECONDS:
            self._tick()
        ready = [fd for fd, _ in self._poll.poll(_TICK_SECONDS * 1000)]
        for fd in ready:
            if fd in self._feeds:
                self._feeds[fd].note_exit()
                self._poll.unregister(fd)
            elif fd in self._outputs and not self._outputs[fd].drain():
                self._poll.unregister(fd)
        return ready

    def _tick(self) -> None:
        now = time.monotonic()
        waited = sum(cell.measure().waited for cell in self._cells)
        # A long gap means that the worker itself was kept waiting, and the cells with it.
        elapsed = min(now - self._last_tick, 4 * _TICK_SECONDS)
        self._wall = max(0.0, self._wall + elapsed - (waited - self._waited))
        self._last_tick, self._waited = now, waited
        wall = max(self._wall, (now - self._started) / limits.CLOCK_FACTOR)
        for cell in self._cells:
            if cell.running and cell.status is None and (limit := _passed(cell, wall)):
                cell.end()
                raise LimitHit(cell, limit)


def _passed(cell: Cell, wall: float) -> Limit | None:
    budget = cell.order.budget
    if cell.usage.memory > budget.memory:
        return Limit.MEMORY
    if cell.usage.cpu > budget.cpu_seconds:
        return Limit.CPU
    return Limit.WALL if wall > budget.wall_seconds else None
