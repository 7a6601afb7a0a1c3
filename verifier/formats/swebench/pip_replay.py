"""Works out what a spec's runs of pip would leave installed, without installing anything.

Each run keeps what fits, and replaces the rest. The outcome may hold conflicts, as pip's does.
"""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence

from packaging.requirements import Requirement

from verifier.engine.authoring import requirement_files
from verifier.engine.authoring.requirement_files import name_of
from verifier.engine.runtime import Runtime
from verifier.engine.runtime.conda import get_interpreter
from verifier.engine.runtime.packages import pin
from verifier.formats.swebench.specs import Spec

_EXACT = re.compile(r"[\w.-]+ ?==[^*]*$")


class Packages:
    def __init__(self, base: Runtime, spec: Spec, without: Collection[str], recorded: str) -> None:
        """`recorded` is what `pip freeze` printed when the instance was made, if that is known."""
        self.interpreter = get_interpreter(base.lock.python)
        self._as_of = spec.as_of
        self._undated: dict[str, None] = {}
        self._without = set(map(name_of, without))
        self._from_conda = _conda_pins(base) if base.conda else {}
        self._pins = dict(self._from_conda)
        lines = requirement_files.lines_of(recorded)
        pins = (re.fullmatch(r"(\w[\w.-]*)==(\d[\da-z.]*)", line) for line in lines)
        self._recorded = {name_of(m[1]): f"{name_of(m[1])}=={m[2]}" for m in pins if m}

    def install(self, requirements: Iterable[str]) -> None:
        wanted = [
            line
            for line in requirements
            if name_of(line) not in self._without and line.lower() not in self._from_conda
        ]
        # An exact version needs no date, and an index may not know when it came out.
        self._undated |= dict.fromkeys(name_of(line) for line in wanted if _EXACT.match(line))
        pins = self._choose(wanted)
        # uv passes over a preferred version that has no wheel, where pip would leave it installed.
        replaced = {name for name, line in pins.items() if self._pins.get(name, line) != line}
        replaced.difference_update(self._recorded)
        met = [line for line in wanted if name_of(line) in replaced and _is_met(line, self._pins)]
        if met:
            fewer = self._choose([line for line in wanted if line not in met])
            if all(_is_met(line, self._pins | fewer) for line in met):
                pins = fewer
        self._pins |= pins

    def _choose(self, wanted: Sequence[str]) -> dict[str, str]:
        pins = pin(
            self.interpreter,
            wanted,
            as_of=self._as_of,
            package_as_of=self._undated if self._as_of else None,
            prefer=list((self._pins | self._recorded).values()),
        )
        return {name_of(line): line for line in pins}

    def remove(self, name: str) -> None:
        self._pins.pop(name_of(name), None)

    def pins(self, filling: "Packages | None" = None) -> tuple[str, ...]:
        """Those beside conda's. `filling` gives the packages that are not installed here."""
        pins = filling._pins | self._pins if filling else self._pins
        return tuple(sorted(set(pins.values()).difference(self._from_conda.values())))


def _is_met(line: str, pins: Mapping[str, str]) -> bool:
    """Never one with extras, whose packages may be missing."""
    requirement, version = Requirement(line), pins[name_of(line)].partition("==")[2]
    return not requirement.extras and requirement.specifier.contains(version, prereleases=True)


def _conda_pins(runtime: Runtime) -> dict[str, str]:
    """The Python packages among conda's, by name."""
    found = runtime.prefix.glob("lib/python3*/site-packages/*.*-info")
    matches = (re.match(r"([^\W_][\w.]*)-(\d[\da-z.]*)", path.stem) for path in sorted(found))
    return {name_of(m[1]): f"{name_of(m[1])}=={m[2]}" for m in matches if m}
