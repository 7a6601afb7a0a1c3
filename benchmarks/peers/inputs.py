"""What a benchmark is given, and the sample files that it makes from that."""

import json
import secrets
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from verifier.engine.errors import UserError
from verifier.formats.records import Record, read_records


@dataclass(frozen=True)
class Inputs:
    cache: Path
    scratch: Path
    tasks: int | None  # a smaller size, to try a row out
    samples: Path | None
    evalplus: Path | None
    swebench: Path | None
    predictions: Path | None
    environments: Path | None
    repos: Path | None
    instance: str | None

    def problems(self, file: Path) -> Path:
        return self.write(islice((record for _, record in read_records(file)), self.tasks))

    def distinct_samples(self, problems: Path, copies: int) -> Path:
        """`copies` samples for each problem, each unlike any other, so nothing can be reused."""
        given = read_records(self.samples) if self.samples else read_records(problems)
        field = "completion" if self.samples else "canonical_solution"
        completions = {record["task_id"]: record.get(field) or "" for _, record in given}
        tasks = [record["task_id"] for _, record in read_records(problems)]
        if missing := [task for task in tasks if task not in completions]:
            raise UserError(f"{self.samples} lacks {missing[0]}.", "The peers need every task.")
        return self.write(
            {"task_id": task, "completion": f"{completions[task]}\n# {secrets.token_hex(8)}\n"}
            for task in tasks
            for _ in range(copies)
        )

    def write(self, records: Iterable[Record]) -> Path:
        path = self.scratch / f"{secrets.token_hex(6)}.jsonl"
        with path.open("w") as stream:
            stream.writelines(json.dumps(record) + "\n" for record in records)
        return path
