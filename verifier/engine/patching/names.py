"""The file names in a patch's headers, which git quotes and prefixes."""

import re
from itertools import takewhile

_QUOTED = re.compile(rb'"((?:[^"\\]|\\.)*+)"')
_ESCAPE = re.compile(rb"\\([0-3][0-7][0-7]|.)")
_LETTERS = dict(zip(b"abfnrtv", b"\a\b\f\n\r\t\v", strict=True))
_PREFIX_DIFFERENCE = 32
_EPOCH = re.compile(rb"\t(?:1970-01-01|1969-12-31) \d\d:\d\d:00(?:\.0+)?(?: |$)")


def unquote(raw: bytes) -> str:
    if quoted := _QUOTED.match(raw):
        raw = _ESCAPE.sub(_unescape, quoted[1])
    return raw.decode(errors="surrogateescape")


def _unescape(match: re.Match[bytes]) -> bytes:
    code = match[1]
    return bytes([int(code, 8) if len(code) == 3 else _LETTERS.get(code[0], code[0])])


def side_name(raw: bytes) -> str | None:
    """The name after `---` or `+++`; None for no file."""
    name = unquote(raw.partition(b"\t")[0])
    return None if name.rstrip() == "/dev/null" else name


def is_dated_1970(raw: bytes) -> bool:
    """Which is how `diff -N` marks a file that one side lacks."""
    return _EPOCH.search(raw) is not None


def git_name(raw: bytes) -> str | None:
    """The one path that `diff --git a/x b/x` names twice, with or without prefixes.

    None if the two differ. Names may hold spaces, so only their sameness shows where one ends.
    """
    for space in re.finditer(b" ", raw):
        if abs(2 * space.start() - len(raw)) > _PREFIX_DIFFERENCE:
            continue
        old, new = unquote(raw[: space.start()]), unquote(raw[space.end() :])
        if old == new:
            return old
        if "/" in old and unprefixed(old) == unprefixed(new):
            return unprefixed(old)
    return None


def unprefixed(name: str) -> str:
    return name if name.startswith("/") else name.partition("/")[2] or name


def candidates(old: str | None, new: str | None) -> list[str]:
    """What the two names of a plain diff may mean, likeliest first. It states no prefix."""
    names = [re.sub(r"^(\./)+", "", name) for name in (new, old) if name is not None]
    stripped = [unprefixed(name) for name in names]
    if len(set(names)) == 2:
        prefixed = stripped[0] == stripped[1]
    else:
        prefixed = all(name.startswith(("a/", "b/")) for name in names)
    if prefixed:
        return stripped + names
    return [*names, *filter(None, [shared_end(old, new)]), *stripped]


def shared_end(old: str | None, new: str | None) -> str | None:
    """The path below the two folders that were compared, however deep each of them lies."""
    if old is None or new is None or old == new:
        return None
    pairs = zip(reversed(old.split("/")), reversed(new.split("/")), strict=False)
    shared = [name for name, _ in takewhile(lambda pair: pair[0] == pair[1], pairs)]
    return "/".join(reversed(shared)) or None
