"""Runs the commands that a benchmark is made of."""

import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from verifier.engine.errors import UserError

Argv = Sequence[str | Path]


def run(
    argv: Argv,
    *,
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
    accept: tuple[int, ...] = (0,),
) -> str:
    done = subprocess.run(
        argv, env=env, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True, errors="replace"
    )
    if done.returncode not in accept:
        raise UserError(
            f"{' '.join(map(str, argv))} exited with {done.returncode}:\n"
            f"{(done.stdout + done.stderr)[-3000:]}"
        )
    return done.stdout


@contextmanager
def running(
    argv: Argv, log: Path, env: Mapping[str, str] | None = None
) -> Iterator[Callable[[], None]]:
    """A server, for the length of the block. Yields a function that raises if it has died."""
    with log.open("wb") as output:
        process = subprocess.Popen(argv, env=env, stdout=output, stderr=output)

    def require_alive() -> None:
        if process.poll() is not None:
            raise UserError(f"{argv[0]} stopped:\n{log.read_text(errors='replace')[-3000:]}")

    try:
        yield require_alive
    finally:
        process.terminate()
        try:
            process.wait(60)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


def wait_until(ready: Callable[[], bool], require_alive: Callable[[], None]) -> None:
    while not ready():
        require_alive()
        time.sleep(0.05)
