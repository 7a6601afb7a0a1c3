"""Runs today's tool on every set in every mode, as a coordinator who decides nothing would.

    python make_attempts.py OUT

writes OUT/<mode>/<set>/table.csv, with the unflagged suggestions accepted and the rest left open.
The model's answers come from outputs/, so no model is needed.
"""

import sys
import tempfile
from pathlib import Path

from availability.__main__ import MODES, main

HERE = Path(__file__).parent


def make_attempts(out: Path) -> None:
    for task in sorted((HERE / "sets").iterdir()):
        given = [task / "public" / "chat.txt", task / "public" / "roster.csv"]
        answers = HERE / "outputs" / f"{task.name}.jsonl"
        for mode in MODES:
            table = out / mode / task.name / "table.csv"
            table.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory() as scratch:
                ledger = Path(scratch) / "ledger.json"
                _run("read", *given, ledger, "--reader", mode, "--outputs", answers)
                _run("check", ledger, "--accept-unflagged")
                _run("export", ledger, "--out", table)


def _run(*argv: str | Path) -> None:
    if status := main([str(word) for word in argv]):
        sys.exit(status)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    make_attempts(Path(sys.argv[1]))
