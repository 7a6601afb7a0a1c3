"""From a Parquet file and predictions to a report, with no clone and no environments file."""

import json
import sys

import pyarrow as pa
from pyarrow import parquet

from tests.tasks import write_files
from tests.verifier.engine.repositories import Clone

SPECS = """
SPEC = {
    "python": "%d.%d",
    "packages": "requirements.txt",
    "pip_packages": ["six==1.16.0"],
    "pre_install": ["apt-get install -y gcc", "sed -i s/=UNPINNED/=3.7/ setup.py"],
    "install": "python -m pip install .[test]",
    "eval_commands": ["export GREETING=hello"],
    "test_cmd": "MODE=quick pytest -rA",
}
MAP_REPO_VERSION_TO_SPECS = {"owner/calc": {"1.2": SPEC}}
MAP_REPO_TO_REQS_PATHS = {"owner/calc": ["absent.txt", "dev.txt"]}
""" % sys.version_info[:2]  # noqa: UP031

SETUP = """
import os
import setuptools
from setuptools import Extension, setup

del setuptools.findall  # so it cannot run twice in one process

EXTRAS = {"test": ["pytest", "idna==UNPINNED"]}
setup(
    name="calc",
    version=os.environ["SETUPTOOLS_SCM_PRETEND_VERSION"],
    package_dir={"": "lib"},
    py_modules=["calc"],
    ext_modules=[Extension("factor", ["factor.c"])],
    extras_require=EXTRAS,
    setup_requires=["mccabe==0.6.1"],
)
"""
FACTOR = """#include <Python.h>
static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, "factor"};
PyMODINIT_FUNC PyInit_factor(void) {
    PyObject *module = PyModule_Create(&definition);
    PyModule_AddIntConstant(module, "VALUE", 3);
    return module;
}
"""
CALC = "import factor\n\ndef double(n):\n    return n * factor.VALUE\n"
TESTS = """
import os
from importlib.metadata import version

import calc

def test_the_environment_is_the_one_that_the_harness_would_have():
    assert (version("six"), version("idna"), version("calc")) == ("1.16.0", "3.7", "1.2.0")
    assert (version("toml"), version("mccabe")) == ("0.10.1", "0.6.1")
    assert (os.environ["GREETING"], os.environ["MODE"]) == ("hello", "quick")

def test_double():
    assert calc.double(3) == 6
"""


def test_grade_clones_builds_and_counts_what_it_cannot_build(cacb, github, tmp_path):
    files = {"setup.py": SETUP, "factor.c": FACTOR, "lib/calc.py": CALC}
    clone = Clone(write_files(github / "owner/calc", {"dev.txt": "six==1.15.0\ntoml==0.10.1\n"}))
    clone.git("init", "--quiet")
    base = clone.commit("Start", files)
    clone.commit(
        "Fix", {"lib/calc.py": CALC.replace("factor.VALUE", "2"), "tests/test_a.py": TESTS}
    )
    instance = {
        "instance_id": "calc-1",
        "repo": "owner/calc",
        "version": "1.2",
        "base_commit": base,
        "environment_setup_commit": "0" * 40,
        "problem_statement": "double(3) is 9",
        "patch": clone.git("diff", base, "--", "lib"),
        "test_patch": clone.git("diff", base, "--", "tests"),
        "FAIL_TO_PASS": '["tests/test_a.py::test_double"]',
        "PASS_TO_PASS": '["tests/test_a.py"]',
    }
    instances = [instance | {"instance_id": "calc-0", "version": "0.1"}, instance]
    parquet.write_table(pa.Table.from_pylist(instances), tmp_path / "test.parquet")
    (tmp_path / "constants.py").write_text(SPECS)
    write_files(clone.path, {"factor.c": FACTOR.replace("3)", "2)")})
    patches = {"in-c": clone.git("diff", "--", "factor.c"), "idle": ""}
    predictions = [
        {"instance_id": id, "model_name_or_path": model, "model_patch": patch}
        for id in ("calc-0", "calc-1")
        for model, patch in patches.items()
    ]
    (tmp_path / "predictions.json").write_text(json.dumps(predictions))

    done = cacb(
        *("grade", tmp_path / "test.parquet", tmp_path / "predictions.json", "--json"),
        *("--specs", tmp_path / "constants.py"),
    )

    report = json.loads(done.stdout)
    assert (report["campaign"], report["tasks"], report["unfrozen"]) == ("test", 2, ["calc-0"])
    scores = {row["participant"]: row["pass_at"]["1"] for row in report["results"]}
    assert scores == {"in-c": 0.5, "idle": 0}
    assert "Could not freeze calc-0: " in done.stderr
    assert 'no spec for owner/calc, version "0.1"' in done.stderr
