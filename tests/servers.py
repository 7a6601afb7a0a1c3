"""Private PostgreSQL and Redis servers, reachable only through unix sockets."""

import os
import pwd
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path


def wait_until(condition, what, seconds=120):
    """Polls until `condition()` is true, and returns that. The limit only ends a hung test."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return value


class Postgres:
    def __init__(self):
        # Not under pytest's folder: that is closed to other users, and too long for a socket.
        self.folder = Path(tempfile.mkdtemp(prefix="cacb-pg-"))
        self.process = None
        self.owner = {}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            nobody = pwd.getpwnam("nobody")
            os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
            self.owner = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}

    def url(self, database):
        return f"postgres://cacb@/{database}?host={self.folder}"

    def start(self):
        data = self.folder / "data"
        options = {"cwd": self.folder, "stdout": subprocess.DEVNULL, **self.owner}
        if not data.exists():
            plain = ["--no-sync", "--no-locale", "--encoding=UTF8", "--auth=trust"]
            subprocess.run([_program("initdb"), "-U", "cacb", *plain, data], check=True, **options)
        private = ["-k", self.folder, "-c", "listen_addresses=", "-c", "fsync=off"]
        with (self.folder / "log").open("ab") as log:
            command = [_program("postgres"), "-D", data, *private]
            self.process = subprocess.Popen(command, stderr=log, **options)
        wait_until(self._answers, "PostgreSQL")

    def execute(self, statement):
        import psycopg

        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(statement)

    def stop(self):
        """As a crash would: no checkpoint, and every connection is cut."""
        if self.process:
            self.process.send_signal(signal.SIGQUIT)
            self.process.wait()
            self.process = None

    def remove(self):
        self.stop()
        shutil.rmtree(self.folder)

    def _answers(self):
        import psycopg

        assert self.process.poll() is None, (self.folder / "log").read_text()
        try:
            self.execute("SELECT 1")
        except psycopg.OperationalError:
            return False
        return True


class Redis:
    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="cacb-redis-"))
        self.socket = self.folder / "socket"
        self.url = f"redis+socket://{self.socket}"
        self.process = None

    def client(self):
        import redis

        return redis.Redis(unix_socket_path=str(self.socket))

    def start(self):
        self.socket.unlink(missing_ok=True)
        self.process = subprocess.Popen(
            ["redis-server", "--port", "0", "--unixsocket", self.socket, "--save", ""],
            cwd=self.folder,
            stdout=subprocess.DEVNULL,
        )
        wait_until(self.socket.exists, "Redis")

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.wait()
            self.process = None

    def remove(self):
        self.stop()
        shutil.rmtree(self.folder)


def _program(name):
    # Debian keeps the server's programs off the PATH.
    folders = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    found = shutil.which(name, path=os.pathsep.join([*map(str, folders), os.environ["PATH"]]))
    assert found, f"{name} is missing: install PostgreSQL's server"
    return found
