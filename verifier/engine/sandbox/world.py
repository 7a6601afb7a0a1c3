"""What a sandbox can see: the mounts, files and environment that bubblewrap is asked for."""

import importlib.util
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from verifier.engine.guest.cell import USER_ID, WORKSPACE
from verifier.engine.runtime import Runtime

GUEST_ROOT = "/cacb"  # holds the package cacb_guest
LENT_ROOT = "/cacb/lent"  # holds CACB's pytest, for a runtime that has none
PYTHON = "/runtime/bin/python"

_SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"
# Not all of /usr: people keep applications, and so tasks, in /usr/src and /usr/local/src.
_SYSTEM = [
    *(f"/usr/{name}" for name in ("bin", "sbin", "lib", "lib32", "lib64", "libexec")),
    *(f"/usr/{name}" for name in ("include", "share")),
    *(f"/usr/local/{name}" for name in ("bin", "lib", "lib64", "libexec", "include")),
    *("/bin", "/sbin", "/lib", "/lib32", "/lib64"),
    *("/etc/alternatives", "/etc/ld.so.cache"),
]
_PYTEST = ("pytest", "_pytest", "pluggy", "iniconfig", "packaging", "pygments", "py")
_ETC = {
    "passwd": f"sandbox:x:{USER_ID}:{USER_ID}::/tmp:/bin/sh\n",
    "group": f"sandbox:x:{USER_ID}:\n",
    "hosts": "127.0.0.1 localhost sandbox\n::1 localhost\n",
}


@dataclass(frozen=True)
class World:
    binds: dict[str, Path]  # read-only, by their place inside
    links: dict[str, str]
    files: dict[str, bytes]
    masked: list[str]  # covered with an empty folder
    environment: dict[str, str]


def world_for(runtime: Runtime, secret: Path, with_pytest: bool) -> World:
    """`secret` is CACB's home, which stays out of sight wherever it is."""
    system = [Path(path) for path in _SYSTEM] + sorted(Path("/etc").glob("java*"))
    links = {str(path): str(path.readlink()) for path in system if path.is_symlink()}
    binds = {str(path): path for path in system if path.exists() and not path.is_symlink()}

    # An interpreter outside the system gets a neutral path, which no traceback can give away.
    prefix = runtime.prefix
    if prefix not in (Path("/usr"), Path("/usr/local")):
        prefix = Path("/python")
        for name in ("bin", "lib", "lib64", "include"):
            if (runtime.prefix / name).is_dir():
                binds[f"/python/{name}"] = (runtime.prefix / name).resolve()
    masked = _masks(binds, secret)

    # /runtime is a virtual environment, so `python` finds the task's packages and no others.
    executable = prefix / runtime.executable.relative_to(runtime.prefix)
    for name in ("python", "python3"):
        links[f"/runtime/bin/{name}"] = str(executable)
    # Without these on its library path, a relocated interpreter loads the system's libpython.
    for library in runtime.prefix.glob("lib/libpython*.so*"):
        links[f"/runtime/lib/{library.name}"] = f"{prefix}/lib/{library.name}"
    minor = ".".join(runtime.lock.python.split(".")[:2])
    packages = f"/runtime/lib/python{minor}/site-packages"
    if runtime.packages:
        binds[packages] = runtime.packages
    if with_pytest and not (runtime.packages and (runtime.packages / "_pytest").is_dir()):
        binds.update({f"{LENT_ROOT}/{path.name}": path for path in _own_pytest()})

    files = {f"/etc/{name}": text.encode() for name, text in _ETC.items()}
    files["/runtime/pyvenv.cfg"] = (
        f"home = {executable.parent}\ninclude-system-site-packages = false\n".encode()
    )
    guest = Path(__file__).parents[1] / "guest"
    for source in guest.rglob("*.py"):
        files[f"{GUEST_ROOT}/cacb_guest/{source.relative_to(guest)}"] = source.read_bytes()

    environment = {
        "PATH": f"/runtime/bin:{packages}/bin:{_SYSTEM_PATH}",
        "LD_LIBRARY_PATH": "/runtime/lib",
        "HOME": "/tmp",
        "USER": "sandbox",
        "PWD": WORKSPACE,
        # The same on every worker, so that a verdict is too.
        "LANG": "C.UTF-8",
        "TZ": "UTC",
        "PYTHONHASHSEED": "0",
        "PYTHONUTF8": "1",
        # Numeric libraries start a thread for each core, and each counts against the limits.
        "OMP_NUM_THREADS": "1",
        "OPENBLAS_NUM_THREADS": "1",
    }
    return World(binds, links, files, masked, environment)


def has_program(name: str, runtime: Runtime) -> bool:
    """Whether the sandbox's PATH holds a program of this name."""
    if name in ("python", "python3"):
        return True
    scripts = f"{runtime.packages}/bin:" if runtime.packages else ""
    return shutil.which(name, path=scripts + _SYSTEM_PATH) is not None


def _masks(binds: dict[str, Path], secret: Path) -> list[str]:
    """The places inside at which a bind would show the host's packages, or CACB itself."""
    ours = [secret, Path(__file__).parents[3]]
    if sys.prefix != sys.base_prefix:
        ours.append(Path(sys.prefix))
    masked: set[Path] = set()
    for inside, source in binds.items():
        private = [path.resolve() for path in ours]
        if source.name.startswith("lib"):
            private += [path.resolve() for path in source.glob("python*/*-packages")]
        masked.update(
            inside / path.relative_to(source)
            for path in private
            if path.is_relative_to(source) and path.is_dir()
        )
    return sorted(str(path) for path in masked if masked.isdisjoint(path.parents))


def _own_pytest() -> list[Path]:
    specs = [importlib.util.find_spec(name) for name in _PYTEST]
    origins = [Path(spec.origin) for spec in specs if spec and spec.origin]
    code = [path.parent if path.name == "__init__.py" else path for path in origins]
    return code + [info for path in code for info in path.parent.glob(f"{path.name}-*.dist-info")]
