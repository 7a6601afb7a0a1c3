"""Where an installation keeps its database, store, keys and caches."""

import os
from pathlib import Path


def home() -> Path:
    """The folder named by `CACB_HOME`, or the default. It may not exist yet."""
    if chosen := os.environ.get("CACB_HOME"):
        return Path(chosen).expanduser().absolute()
    data = os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share"
    return Path(data) / "cacb"
