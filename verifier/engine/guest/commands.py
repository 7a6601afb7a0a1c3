"""Runs commands in a cell and collects what they print, up to a bound."""

from __future__ import annotations

import json
import os
import select
import subprocess
from typing import Any

from .cell import FIRST_CHANNEL, WORKSPACE
from .execute import NOT_STARTED
from .wire import Channel

STDERR_BYTES = 1 << 16


def run(argv: list[str], stdin: bytes, most_out: int, most_err: int) -> tuple[int, bytes, bytes]:
    """The exit status, stdout and stderr. One byte more than a bound shows that it was passed."""
    pipe = subprocess.PIPE
    try:
        child = subprocess.Popen(argv, stdin=pipe, stdout=pipe, stderr=pipe, cwd=WORKSPACE)
    except OSError as error:
        return NOT_STARTED, b"", os.fsencode(f"{argv[0]}: {error.strerror}\n")
    with child:
        assert child.stdin and child.stdout and child.stderr
        out, err = bytearray(), bytearray()
        sinks = {child.stdout.fileno(): (out, most_out), child.stderr.fileno(): (err, most_err)}
        feeding, unsent = [child.stdin.fileno()], memoryview(stdin)
        os.set_blocking(feeding[0], False)
        while sinks or feeding:
            # A detached grandchild may hold the pipes open, so the command's exit ends the wait.
            ended = child.poll() is not None
            readable, writable, _ = select.select(list(sinks), feeding, [], 0 if ended else 0.02)
            for fd in readable:
                kept, most = sinks[fd]
                chunk = os.read(fd, 1 << 20)
                kept += chunk[: most + 1 - len(kept)]
                if not chunk:
                    del sinks[fd]
            if ended:
                break
            if writable:
                try:
                    unsent = unsent[os.write(feeding[0], unsent) :]
                except BrokenPipeError:
                    unsent = unsent[:0]
                if not unsent:
                    child.stdin.close()
                    feeding = []
    return child.returncode, bytes(out), bytes(err)


def main(arguments: dict[str, Any]) -> None:
    worker = Channel(FIRST_CHANNEL)
    while True:
        request = json.loads(worker.receive())
        status, out, err = run(request["argv"], worker.receive(), request["most"], STDERR_BYTES)
        for part in (b"%d" % status, out, err):
            worker.send(part)
