"""Builds small task folders, and attempts at them."""

import json
from pathlib import Path

WRONG = "def add(a, b):\n    return a - b\n"
RIGHT = "def add(a, b):\n    return a + b\n"
PUBLIC_ONLY = "def add(a, b):\n    return 3\n"

WORKSPACE = {"calc.py": "def add(a, b):\n    raise NotImplementedError\n"}
SOLUTION = {"calc.py": RIGHT}
PUBLIC = {"examples.py": "from calc import add\n\nassert add(1, 2) == 3\n"}
HIDDEN = {"more.py": "from calc import add\n\nassert add(20, 22) == 42\nassert add(-1, 1) == 0\n"}


def write_files(folder, files):
    """Writes {path: text or bytes} below `folder`, and returns the folder."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def write_task(
    folder,
    *,
    id="add",
    workspace=WORKSPACE,
    solution=SOLUTION,
    public=None,
    hidden=None,
    checks=None,
    instruction="Make `add(a, b)` in calc.py return the sum.\n",
    files=None,
    **keys,
):
    """Writes a task, by default `add` with a public and a hidden script, and returns its folder.

    `workspace`, `solution`, `public` and `hidden` are {path: content} within those folders, and
    `files` within the task. Giving `public` or `hidden` replaces both defaults. `checks` is a list
    of dicts; by default each .py file of public/ and hidden/ is a check on the solution's modules,
    `pytest` if it is named test_*, else `script`. Other keywords become keys of task.toml, such as
    `canary="…"`, `scope={"deny": ["vendor/"]}` or `limits={"cpu_seconds": 1}`.
    """
    if public is None and hidden is None:
        public, hidden = PUBLIC, HIDDEN
    parts = {"workspace": workspace, "solution": solution, "public": public, "hidden": hidden}
    content = {
        f"{part}/{name}": text
        for part, held in parts.items()
        for name, text in (held or {}).items()
    }
    if checks is None:
        sources = [name for name in solution or workspace if name.endswith(".py")]
        modules = [name.removesuffix(".py").replace("/", ".") for name in sources]
        checks = [
            {
                "kind": "pytest" if Path(path).name.startswith("test_") else "script",
                "path": path,
                "modules": modules,
            }
            for path in content
            if path.startswith(("public/", "hidden/")) and path.endswith(".py")
        ]
    spec = {"format": 1, "id": id, "title": f"The {id} task", **keys, "check": checks}
    content["task.toml"] = "".join(f"{key} = {_toml(value)}\n" for key, value in spec.items())
    content["instruction.md"] = instruction
    return write_files(folder, content | (files or {}))


def _toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(k)} = {_toml(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False)
