"""Finds the broker of a worker, and sends it messages.

Each worker listens on a queue of its own. Without `CACB_BROKER_URL` it also has a broker of its
own, in `CACB_HOME/workers/<its id>`: a private Redis if one is installed, else a folder of files.
"""

import fcntl
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kombu import Connection
from kombu.exceptions import KombuError
from redis import RedisError

from cacb_site.celery import WORK, app
from cacb_site.supervisor import Part, started
from verifier.engine.errors import UserError
from verifier.engine.home import home

_SCHEMES = ("redis", "rediss", "redis+socket")
_SOCKET_PATH_BYTES = 107
_TIMEOUT_SECONDS = 3
_MESSAGE_SECONDS = 60
_FAILURES = (OSError, KombuError, RedisError)


@dataclass(frozen=True)
class Broker:
    url: str
    options: dict[str, Any]

    def connect(self) -> Connection:
        limits = dict.fromkeys(("socket_timeout", "socket_connect_timeout"), _TIMEOUT_SECONDS)
        connection = Connection(self.url, transport_options={**self.options, **limits})
        connection.ensure_connection(max_retries=0)
        return connection

    def check(self) -> None:
        try:
            self.connect().release()
        except _FAILURES as error:
            raise UserError(
                f"Cannot reach the broker: {str(error).rstrip('.')}.",
                "Check CACB_BROKER_URL and that Redis is running, or unset it for a private one.",
            ) from error


def shared() -> Broker | None:
    url = os.environ.get("CACB_BROKER_URL", "").strip()
    if not url:
        return None
    url = url.replace("unix://", "redis+socket://", 1) if url.startswith("unix://") else url
    try:
        if url.partition("://")[0] in _SCHEMES and Connection(url).hostname is not None:
            return Broker(url, {})
    except ValueError:
        pass
    # The URL may hold a password, so no message repeats it.
    raise UserError(
        "CACB_BROKER_URL is not a Redis URL.",
        "Write it as redis://:PASSWORD@HOST:6379/0, rediss://… or redis+socket:///absolute/path.",
    )


def queue_name(worker_id: str) -> str:
    return f"cacb.{worker_id}"


def folder_of(worker_id: str) -> Path:
    return home() / "workers" / worker_id


def make_folder(worker_id: str, stack: ExitStack) -> None:
    """It lasts until `stack` closes. Those that killed workers left, and so unlocked, go now."""
    folder = folder_of(worker_id)
    home().mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.parent.mkdir(exist_ok=True)
    with _locked(folder.parent):
        for other in folder.parent.iterdir():
            with suppress(OSError), _locked(other, fcntl.LOCK_NB):
                shutil.rmtree(other)
        folder.mkdir(mode=0o700)
        stack.enter_context(_locked(folder))
    stack.callback(shutil.rmtree, folder, ignore_errors=True)


@contextmanager
def _locked(folder: Path, flags: int = 0) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | flags)
        yield
    finally:
        os.close(descriptor)


def _redis_command(worker_id: str) -> list[str] | None:
    """Starts a worker's private Redis. None if there is none, or no URL could name its socket."""
    program, socket = shutil.which("redis-server"), folder_of(worker_id) / "socket"
    too_long = len(os.fsencode(socket)) > _SOCKET_PATH_BYTES
    if program is None or too_long or set(str(socket)) & set("?#%;"):
        return None
    private = ["--port", "0", "--unixsocket", str(socket), "--unixsocketperm", "600"]
    return [program, *private, "--save", "", "--dir", str(socket.parent), "--logfile", os.devnull]


def start_embedded(worker_id: str, stack: ExitStack) -> Part | None:
    """Runs until `stack` closes. Gives the Redis process, if there is one."""
    folder = folder_of(worker_id)
    if command := _redis_command(worker_id):
        redis = stack.enter_context(started(Part("broker", lambda: os.execv(command[0], command))))
        while redis.is_alive():
            if (folder / "socket").exists():
                return redis
            time.sleep(0.01)
    (folder / "messages").mkdir()  # also when Redis is installed but does not start
    return None


def broker_of(worker_id: str) -> Broker:
    if broker := shared():
        return broker
    folder = folder_of(worker_id)
    if not (messages := folder / "messages").is_dir():
        return Broker(f"redis+socket://{folder}/socket", {})
    places = {"data_folder_in": messages, "data_folder_out": messages, "control_folder": folder}
    return Broker(
        "filesystem://", {"polling_interval": 0.05, **{k: str(v) for k, v in places.items()}}
    )


def ring(worker_id: str, processes: int) -> bool:
    """Wakes that many of a worker's processes. False if its broker cannot be reached."""
    try:
        with broker_of(worker_id).connect() as connection:
            producer = app.amqp.Producer(connection, auto_declare=False)
            for _ in range(processes):
                message = app.amqp.create_task_message(
                    os.urandom(16).hex(), WORK, expires=_MESSAGE_SECONDS, ignore_result=True
                )
                producer.publish(
                    message.body,
                    headers=message.headers,
                    routing_key=queue_name(worker_id),
                    serializer="json",
                    retry=False,
                )
    except (*_FAILURES, UserError):
        return False
    return True
