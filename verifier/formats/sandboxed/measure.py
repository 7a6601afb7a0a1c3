"""Runs a reference on its tests, to learn what it needs and, for tables, what it returns."""

import base64
import copy
import json
import os
import random
import resource
import sys
import time
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from verifier.formats.sandboxed import answers, mbpp_inputs
else:
    import answers
    import mbpp_inputs

# Work is counted in lines run and bytes returned, which, unlike seconds, never vary.
HEAVY_LINES = 2_000_000
HEAVY_BYTES = 1_000_000
# No interpreter runs that many lines this quickly, so most references need no counting.
SURELY_LIGHT_SECONDS = 0.01
# A larger expected value is kept as a fingerprint.
BULKY_BYTES = 16_384
# A copy shares nothing, so a larger result would take the checker many gigabytes to hold.
MAX_RESULT_MB = 128


class _Enough(BaseException):
    pass


class _TooLarge(Exception):
    pass


def main() -> None:
    """Reads the job from stdin, and answers on stdout."""
    job = json.load(sys.stdin)
    with os.fdopen(os.dup(1), "w") as answer:
        os.dup2(2, 1)  # whatever the reference prints stays out of the answer
        try:
            needs, tables = measure(job)
        except _TooLarge:
            deed = f"returns over {MAX_RESULT_MB} MB for one input, too much to copy to the checker"
            json.dump({"failure": deed}, answer)
        except Exception as error:
            json.dump({"failure": f"raised {type(error).__name__} on its own tests"}, answer)
        else:
            encoded = {name: base64.b64encode(table).decode() for name, table in tables.items()}
            json.dump({"needs": needs, "tables": encoded}, answer)


def measure(job: dict[str, Any]) -> tuple[dict[str, Any], dict[str, bytes]]:
    """What the reference needed in its most demanding check, and the recorded tables."""
    tables: dict[str, bytes] = {}
    if "asserts" in job:
        seconds, _ = _timed(partial(_run_asserts, job))
        slowest, heavy = seconds, _runs_many_lines(partial(_run_asserts, job), seconds)
    else:
        seconds, slowest, heavy = 0.0, 0.0, False
        for name, rows in job["tables"].items():
            inputs = [mbpp_inputs.restore(job["task"], row) for row in rows]
            tables[name], times, returned = _record(job, inputs)
            seconds, slowest = max(seconds, sum(times)), max(slowest, *times)
            heavy = heavy or returned > HEAVY_BYTES
            heavy = heavy or _runs_many_lines(partial(list, _results(job, inputs)), sum(times))
    memory_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    return {"seconds": seconds, "slowest": slowest, "heavy": heavy, "memory_mb": memory_mb}, tables


def _run_asserts(job: dict[str, Any]) -> None:
    module = type(sys)("solution")
    sys.modules["solution"] = module
    random.seed(0)
    exec(compile(job["reference"], "solution.py", "exec"), vars(module))
    exec(compile(job["asserts"], "test.py", "exec"), {})


def _results(job: dict[str, Any], inputs: list[Any]) -> Iterator[tuple[float, Any]]:
    function = answers.load_function(job["reference"], job["function"])
    for arguments in inputs:
        yield _timed(partial(function, *copy.deepcopy(arguments)))


def _record(job: dict[str, Any], inputs: list[Any]) -> tuple[bytes, list[float], int]:
    times, expected, fingerprints, returned = [], [], {}, 0
    for at, (seconds, value) in enumerate(_results(job, inputs)):
        if job["rule"] == "match":
            value = value is not None
        digest, size = answers.fingerprint(value)
        if size > MAX_RESULT_MB * 2**20:
            raise _TooLarge
        if size > BULKY_BYTES:
            fingerprints[at], value = digest, None
        times.append(seconds)
        expected.append(copy.deepcopy(value))
        returned += size
    table = {key: job[key] for key in ("reference", "function", "rule", "tolerance")}
    table |= {"inputs": inputs, "expected": expected, "fingerprints": fingerprints}
    pieces: list[bytes] = []
    answers.write_plainly(table, pieces.append)
    return zlib.compress(b"".join(pieces)), times, returned


def _timed(work: Callable[[], Any]) -> tuple[float, Any]:
    started = time.thread_time()
    value = work()
    return time.thread_time() - started, value


def _runs_many_lines(work: Callable[[], Any], seconds: float) -> bool:
    if seconds < SURELY_LIGHT_SECONDS:
        return False
    lines = 0

    def count(*_: object) -> Any:
        nonlocal lines
        lines += 1
        if lines > HEAVY_LINES:
            raise _Enough
        return count

    sys.settrace(lambda frame, *_: count if frame.f_code.co_filename == "solution.py" else None)
    try:
        work()
    except _Enough:
        pass
    finally:
        sys.settrace(None)
    return lines > HEAVY_LINES


if __name__ == "__main__":
    main()
