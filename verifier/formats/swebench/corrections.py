"""Reads corrections.toml: where a spec, as it is written, cannot work here."""

import tomllib
from functools import cache
from pathlib import Path

from pydantic import Field

from verifier.engine.building import network_allowed
from verifier.engine.tasks.spec import Table


class Correction(Table):
    python: str | None = None  # in place of the spec's
    test_cmd: str | None = None  # likewise
    without: tuple[str, ...] = ()  # packages of the spec to leave out
    skip: tuple[str, ...] = ()  # commands of the spec to leave out, by a part of their text
    conda: tuple[str, ...] = ()  # added
    requirements: tuple[str, ...] = ()  # installed over the spec's
    setup: tuple[str, ...] = ()  # run before the project is installed
    env: dict[str, str] = Field(default_factory=dict)


class Row(Correction):
    repo: str
    versions: tuple[str, ...] = ()  # none means all
    offline: bool = False  # only where set-up has no network
    reason: str = Field(min_length=1)

    def applies(self, repo: str, version: str) -> bool:
        named = self.repo == repo and (not self.versions or version in self.versions)
        return named and not (self.offline and network_allowed())


@cache
def rows() -> tuple[Row, ...]:
    table = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
    return tuple(map(Row.model_validate, table["correction"]))


def correction_for(repo: str, version: str) -> Correction:
    """All the rows that apply, as one."""
    merged = Correction().model_dump()
    for row in rows():
        if row.applies(repo, version):
            for key, value in row.model_dump(include=set(merged), exclude_unset=True).items():
                if isinstance(value, tuple):
                    value = merged[key] + value
                merged[key] = merged[key] | value if isinstance(value, dict) else value
    return Correction(**merged)
