"""Runs the real `cacb` command against a CACB_HOME of its own."""

import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress
from urllib.request import ProxyHandler, build_opener

from tests.servers import wait_until

COMMAND = [sys.executable, "-m", "cacb_site.cli"]


def command(arguments, prelude=""):
    """`prelude` is Python that runs first, to make this process differ from the others."""
    changed = [sys.executable, "-c", f"{prelude}\nimport cacb_site.cli as c; c.main()"]
    return [*(changed if prelude else COMMAND), *map(str, arguments)]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Installation:
    """`cacb("freeze", "demo", folder)` gives a CompletedProcess with text."""

    def __init__(self, home, **settings):
        self.home = home
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("CACB_")}
        self.env = {**inherited, "CACB_HOME": str(home), "COLUMNS": "200", **settings}
        self.url = None

    def __call__(self, *arguments, status=0, env=None, prelude="", **options):
        """Asserts that the command exits with `status`, unless that is None."""
        done = subprocess.run(
            command(arguments, prelude),
            env={**self.env, **(env or {})},
            capture_output=True,
            text=True,
            **options,
        )
        assert status in (None, done.returncode), f"{done.returncode}\n{done.stdout}{done.stderr}"
        return done

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, **options).stdout)

    @contextmanager
    def background(self, *arguments, env=None, prelude="", **options):
        """A command in a process group of its own, ended on exit. `.log` holds its stderr."""
        self.home.mkdir(exist_ok=True)
        log = self.home.parent / f"{arguments[0]}-{os.urandom(3).hex()}.log"
        with log.open("wb") as stderr:
            process = subprocess.Popen(
                command(arguments, prelude),
                env={**self.env, **(env or {})},
                start_new_session=True,
                **{"stdout": stderr, "stderr": stderr, **options},
            )
        process.log = log
        try:
            yield process
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(60)
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()

    @contextmanager
    def serving(self, **options):
        """Runs `cacb serve`, and sets `url`, which has no final slash."""
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        with self.background("serve", "--port", port, **options) as self.server:
            wait_until(self._healthy, "the console")
            yield self

    def _healthy(self):
        assert self.server.poll() is None, self.server.log.read_text()
        try:
            with build_opener(ProxyHandler({})).open(f"{self.url}/healthz", timeout=60):
                return True
        except OSError:
            return False
