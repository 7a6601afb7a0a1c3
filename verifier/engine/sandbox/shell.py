"""Runs commands, one after another, in one cell."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from verifier.engine.guest.commands import STDERR_BYTES
from verifier.engine.guest.wire import Garbled
from verifier.engine.runtime import Runtime
from verifier.engine.sandbox.cell import Cell, Order
from verifier.engine.sandbox.limits import MB, Budget
from verifier.engine.sandbox.watch import Watch
from verifier.engine.store import Store
from verifier.engine.tree import Tree


@dataclass(frozen=True)
class Finished:
    status: int  # negative for a signal
    stdout: bytes
    stderr: bytes
    cut: bool  # it printed more than was asked for


class Shell:
    def __init__(self, cell: Cell) -> None:
        self.cell = cell
        self._watch = Watch(cell)

    def run(self, argv: Sequence[str], stdin: bytes = b"", most: int = MB) -> Finished:
        """Keeps `most` bytes of stdout.

        Raises LimitHit; or EOFError or Garbled if the command wrecked the process that ran it.
        """
        self._watch.send(self.cell, json.dumps({"argv": list(argv), "most": most}).encode())
        self._watch.send(self.cell, stdin)
        try:
            status = int(self._watch.receive(self.cell, 8))
        except ValueError as error:
            raise Garbled("an exit status that is not a number") from error
        stdout = self._watch.receive(self.cell, most + 1)
        stderr = self._watch.receive(self.cell, STDERR_BYTES + 1)
        return Finished(status, stdout[:most], stderr, len(stdout) > most)


@contextmanager
def open_shell(
    runtime: Runtime,
    budget: Budget,
    files: Tree,
    store: Store,
    env: Mapping[str, str] | None = None,
) -> Iterator[Shell]:
    with Cell(Order(runtime, budget, files, "commands", env=env or {}), store) as cell:
        yield Shell(cell)
