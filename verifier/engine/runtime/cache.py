"""The folder `runtimes` in CACB's home. What is in it is whole, and never changes."""

import fcntl
import os
import re
import shutil
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import mkdtemp

from verifier.engine.errors import UserError
from verifier.engine.files.caches import hold
from verifier.engine.files.digests import digest_json
from verifier.engine.home import home
from verifier.engine.runtime.integrity import record
from verifier.engine.runtime.interpreters import Interpreter

_OLD = 1_700_000_000  # before the time of any starting file


def cache_folder() -> Path:
    return home() / "runtimes"


def shared_folder(name: str) -> Path:
    """A folder whose files several entries draw on, such as downloads."""
    return hold(cache_folder() / name)


def entry_name(name: str) -> str:
    """The entry that a name in the folder belongs to, as its lock and its listing do."""
    return re.sub(r"(-[0-9a-f]{24}\.[a-z]+)\..*|\.building-.*", r"\1", name)


def backdate(file: Path) -> None:
    """A package's header that looked newer than set-up's output would have it all compiled again.

    Python's sources keep their times, which their bytecode names.
    """
    if file.suffix != ".py" and file.stat().st_mtime > _OLD:
        os.utime(file, (_OLD, _OLD))


def cached(
    kind: str, interpreter: Interpreter | None, key: Sequence[str], build: Callable[[Path], Path]
) -> Path:
    """The entry for `key`, made now if it is missing.

    `build` gets an empty folder to work in, and returns the file or folder to keep. However many
    processes ask at once, one builds; if it is interrupted, the next starts afresh.
    """
    version = interpreter.version if interpreter else "any"
    digest = digest_json([version, os.uname().machine, sorted(key)])
    target = hold(cache_folder() / f"{version}-{digest[-24:]}.{kind}")
    if target.exists():
        return target
    try:
        home().mkdir(mode=0o700, parents=True, exist_ok=True)
        target.parent.mkdir(exist_ok=True)
        with open(f"{target}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            try:
                if not target.exists():
                    _build(target, build)
            finally:
                # Closing is not enough if another thread forked while we held it.
                fcntl.flock(lock, fcntl.LOCK_UN)
    except OSError as error:
        raise UserError(
            f"The runtime could not be built: {error.strerror or error}.",
            "Check that CACB_HOME is writable and has free space.",
        ) from error
    return target


def _build(target: Path, build: Callable[[Path], Path]) -> None:
    prefix = f"{target.name}.building-"
    for abandoned in target.parent.glob(f"{prefix}*"):
        shutil.rmtree(abandoned, ignore_errors=True)
    # Its name is new each time: the uv of a killed builder may still be writing.
    stage = Path(mkdtemp(prefix=prefix, dir=target.parent))
    try:
        built = build(stage)
        if built.is_dir():
            record(built, target)
        # After a power cut, a name that exists must not lead to empty files.
        subprocess.run(["sync", "--file-system", built], check=False)
        built.rename(target)
    finally:
        shutil.rmtree(stage, ignore_errors=True)
