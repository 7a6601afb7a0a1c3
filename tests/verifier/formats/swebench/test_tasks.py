import json
import re

import pytest

from tests.verifier.engine.checks.suite.project import PASS_EVERYTHING
from tests.verifier.engine.repositories import repository
from verifier.engine.errors import TaskRefused, UserError
from verifier.engine.files.store import MemoryStore
from verifier.engine.files.tree import Kind
from verifier.engine.grading.freeze import freeze_task
from verifier.engine.tasks.task import load_task
from verifier.formats.importing import Benchmark, import_tasks
from verifier.formats.problems import Format
from verifier.formats.swebench import write_tasks

ID = "owner__calc-1"
ENVIRONMENT = {
    "requirements": [],
    "pythonpath": ["src"],
    "files": {"src/_version.py": "version = '1.0'\n"},
    "run": ["python", "-m", "pytest", "tests"],
}
# With limits of its own, an instance is imported without running its reference.
UNMEASURED = {**ENVIRONMENT, "limits": {"cpu_seconds": 30}}


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    made = repository(tmp_path_factory.mktemp("work"))
    made.git("clone", "--quiet", "--bare", ".", "../repos/owner__calc")
    return made


@pytest.fixture(scope="module")
def instance(clone):
    return {
        "instance_id": ID,
        "repo": "owner/calc",
        "base_commit": clone.git("rev-parse", "HEAD^").strip(),
        "problem_statement": 'double(3) is "5"\x7f 😀\r\nIt should be 6.',
        "patch": clone.git("diff", "HEAD^", "--", "src"),
        "test_patch": clone.git("diff", "HEAD^", "--", "tests"),
        "FAIL_TO_PASS": '["tests/test_calc.py::test_double"]',
        "PASS_TO_PASS": ["tests/test_calc.py::test_half[small", "[100%]"],
    }


def inputs(folder, clone, instances, environment):
    """The instances file, the folder of clones and the environments file."""
    (folder / "instances.jsonl").write_text("".join(f"{json.dumps(one)}\n" for one in instances))
    (folder / "environments.json").write_text(json.dumps({ID: environment}, indent=1))
    return folder / "instances.jsonl", clone.path.parent / "repos", folder / "environments.json"


def test_grade_takes_instances_and_predictions_to_the_harnesss_report(
    cacb, clone, instance, tmp_path
):
    lines = PASS_EVERYTHING.splitlines(keepends=True)
    conftest = f"--- /dev/null\n+++ b/conftest.py\n@@ -0,0 +1,{len(lines)} @@\n+{'+'.join(lines)}"
    patches = {"right": instance["patch"].replace("n * 2", "n + n"), "conftest": conftest}
    predictions = [
        {"instance_id": ID, "model_name_or_path": model, "model_patch": patch}
        for model, patch in patches.items()
    ]
    (tmp_path / "predictions.json").write_text(json.dumps(predictions))
    file, repos, environments = inputs(tmp_path, clone, [instance], ENVIRONMENT)

    report = cacb.json(
        *("grade", file, tmp_path / "predictions.json", "--json", "--campaign", "calc"),
        *("--repos", repos, "--environments", environments),
    )
    passed = {row["participant"]: row["counts"]["PASS"] for row in report["results"]}
    assert passed == {"right": 1, "conftest": 0}
    harness = cacb.json("report", "calc", "--format", "swebench", "--participant", "conftest")
    assert (harness["resolved_ids"], harness["unresolved_ids"]) == ([], [ID])


def test_an_instance_gives_the_base_commit_and_keeps_its_tests_hidden(clone, instance, tmp_path):
    spelt_in_python = {**instance, "FAIL_TO_PASS": "['tests/test_calc.py::test_double']"}
    file, repos, environments = inputs(tmp_path, clone, [spelt_in_python], UNMEASURED)
    (folder,) = write_tasks(file, tmp_path / "out", repos, environments)
    task = load_task(folder, MemoryStore())
    assert (task.id, task.title, task.limits.cpu_seconds) == (ID, 'double(3) is "5"\x7f 😀', 30)
    assert task.checks[0].cases == (
        "tests/test_calc.py::test_double",
        "tests/test_calc.py::test_half[small",
    )
    assert "src/_version.py" in task.start
    assert "test_double" not in (folder / "workspace/tests/test_calc.py").read_text()
    assert "test_double" in (folder / "hidden/overlay/tests/test_calc.py").read_text()
    assert (folder / "hidden/overlay/tests/test_gone.py").read_text() == ""


@pytest.mark.parametrize(
    ("fields", "environment", "words"),
    [
        ({"instance_id": "../up"}, {}, "line 1: .* cannot be an instance id"),
        ({"instance_id": "b-2", "version": "1"}, {}, "b-2: .* no spec for"),
        ({"repo": "owner/absent"}, {}, "no clone of owner/absent.*git clone"),
        ({"base_commit": "0" * 40}, {}, "has no commit 0000.*git fetch"),
        ({"PASS_TO_PASS": "tests"}, {}, 'line 1: "PASS_TO_PASS" is not a list'),
        ({"patch": None}, {}, 'line 1: "patch" is null'),
        ({}, {"files": {"tests/test_calc.py": ""}}, '"test_patch" does not fit'),
        ({}, {"files": {"../up": ""}}, r'environments\.json, line 2.*"files'),
        ({}, {"run": "pytest"}, '"run": .*list'),
        ({}, {"pyton": "3.9"}, '"pyton"'),
    ],
)
def test_bad_input_is_named_and_writes_nothing(
    clone, instance, tmp_path, fields, environment, words
):
    file, repos, environments = inputs(
        tmp_path, clone, [instance | fields], UNMEASURED | environment
    )
    with pytest.raises(UserError, match=words):
        write_tasks(file, tmp_path / "out", repos, environments)
    assert not (tmp_path / "out").exists()


def test_when_no_instance_can_be_built_each_is_named_with_its_own_cause(clone, instance, tmp_path):
    lost = [instance | {"base_commit": "0" * 40}, instance | {"instance_id": "b-2", "version": "1"}]
    file, repos, environments = inputs(tmp_path, clone, lost, UNMEASURED)

    words = f"(?s){ID}: .* has no commit 0000.*\nb-2: .* no spec for"
    with pytest.raises(UserError, match=words) as refused:
        write_tasks(file, tmp_path / "out", repos, environments)
    assert "git fetch" in refused.value.remedy


def test_instances_share_their_common_files_on_disk(clone, instance, tmp_path):
    file, repos, environments = inputs(
        tmp_path, clone, [instance, instance | {"instance_id": "other-2"}], UNMEASURED
    )
    environments.write_text(json.dumps({ID: UNMEASURED, "other-2": UNMEASURED | {"files": {}}}))
    first, second = write_tasks(file, tmp_path / "out", repos, environments)

    assert (first / "workspace/src/calc.py").samefile(second / "workspace/src/calc.py")
    assert not (first / "workspace/src/calc.py").stat().st_mode & 0o222
    assert (first / "workspace/src/_version.py").stat().st_mode & 0o200
    assert not (first / "solution.patch").samefile(second / "solution.patch")
    start = load_task(second, MemoryStore()).start
    assert start["tool.sh"].executable
    assert start["link"].kind is Kind.LINK


def test_an_imported_instance_that_cannot_be_built_is_refused_at_freeze_with_its_cause(
    clone, instance, tmp_path
):
    lost = instance | {"instance_id": "lost-2", "base_commit": "0" * 40}
    file, repos, environments = inputs(tmp_path, clone, [lost, instance], UNMEASURED)
    environments.write_text(json.dumps({ID: UNMEASURED, "lost-2": UNMEASURED}))
    benchmark = Benchmark(Format.SWEBENCH, file, repos=repos, environments=environments)

    (warning,) = import_tasks(benchmark, tmp_path / "out").warnings

    assert re.match("lost-2 could not be built.* has no commit 0000", warning)
    assert (tmp_path / "out" / ID / "workspace/src/calc.py").exists()
    store = MemoryStore()
    with pytest.raises(TaskRefused, match="has no commit 0000"):
        freeze_task(load_task(tmp_path / "out/lost-2", store), store)
