"""Reads and writes the coordinator's files."""

import codecs
import os
import re
from pathlib import Path


class Problem(Exception):
    """Something that the coordinator can fix. The text says how."""


def read_text(path: Path) -> str:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise Problem(f"Cannot read {path}: {error.strerror}.") from None
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    for encoding in ("utf-16",) if wide else ("utf-8-sig", "cp1252"):
        try:
            text = data.decode(encoding)
        except UnicodeDecodeError:
            continue
        if "\0" not in text:
            return text.replace("\r\n", "\n").replace("\r", "\n")
    raise Problem(f"{path} is not text. Save it as plain text or CSV, in UTF-8.")


def write_text(path: Path, text: str) -> None:
    """All or nothing, so that an interruption loses no earlier decision."""
    draft = path.with_name(f"{path.name}.part")
    try:
        draft.write_text(text, encoding="utf-8", newline="")
        os.replace(draft, path)
    except OSError as error:
        raise Problem(f"Cannot write {path}: {error.strerror}.") from None


def plain(text: str) -> str:
    """One line, with the spaces and apostrophes of a keyboard and no control characters."""
    text = re.sub(r"\x1b\[[0-9;]*m", "", text)  # colours, from a chat copied off a terminal
    text = " ".join(text.replace("’", "'").replace("‘", "'").split())
    return "".join(character for character in text if character.isprintable())
