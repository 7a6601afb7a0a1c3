import json
import shutil

import pytest

from tests.tasks import RIGHT, WRONG, write_task
from verifier import campaigns
from verifier.engine.errors import UserError, VerifierFault
from verifier.engine.files.store import StagingStore
from verifier.engine.tasks.task import load_task
from verifier.models import Campaign
from verifier.persistence import lookup
from verifier.reports import build_report, export

pytestmark = pytest.mark.django_db

HARDER = {"more.py": "from calc import add\n\nassert add(2, 2) == 4\n"}


def test_freezing_the_same_tasks_again_makes_no_version(cast):
    again = cast.freeze()

    assert (again.created, again.version.number) == (False, 1)


def test_a_new_version_says_what_changed_without_naming_hidden_files(cast):
    cast.write_task("add", hidden=HARDER, public={"examples.py": HARDER["more.py"]})
    cast.write_task("third")
    shutil.rmtree(cast.tasks / "more/add")

    version = cast.freeze().version

    assert version.number == 2
    assert version.changes == [
        "Added 1 task: third.",
        "Removed 1 task: more/add.",
        "Changed the hidden checks and public checks of 1 task: add.",
    ]
    assert lookup.version(cast.name, 1).tasks.count() == 2


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"workspace": {"calc.py": RIGHT}}, "untouched workspace passes"),
        ({"solution": {"calc.py": WRONG}}, "reference does not pass.*examples.py"),
        ({"scope": {"deny": ["calc.py"]}}, "scope.*calc.py"),
    ],
)
def test_an_invalid_task_is_refused_and_nothing_is_stored(own_store, tmp_path, keys, words):
    write_task(tmp_path / "tasks/good", id="good")
    write_task(tmp_path / "tasks/poor", id="poor", **keys)

    with pytest.raises(UserError, match=f"(?s)poor.*{words}.*--skip-invalid"):
        campaigns.freeze("sums", [tmp_path / "tasks"], processes=1)

    assert not Campaign.objects.exists()
    assert not list(own_store.digests())


def test_when_no_task_is_valid_each_is_named_with_its_own_cause(own_store, tmp_path):
    write_task(tmp_path / "tasks/a", id="solved", workspace={"calc.py": RIGHT})
    write_task(tmp_path / "tasks/b", id="wrong", solution={"calc.py": WRONG})

    with pytest.raises(UserError) as refused:
        campaigns.freeze("sums", [tmp_path / "tasks"], skip_invalid=True, processes=1)

    first, second = str(refused.value).splitlines()
    assert first.startswith("No task is valid. solved: the untouched workspace passes")
    assert second.startswith("wrong: the reference does not pass")


def test_processes_freeze_to_the_same_digest_as_one_does(cast):
    parallel = campaigns.freeze("other", [cast.tasks], processes=2).version

    assert parallel.digest == cast.version.digest


def test_skipped_tasks_are_listed_and_their_samples_left_out(cast):
    from verifier import submissions

    cast.write_task("poor", workspace={"calc.py": RIGHT})
    (cast.write_task("unreadable") / "task.toml").write_text("id = ")
    version = cast.freeze(skip_invalid=True).version
    samples = cast.patches(RIGHT)
    samples.write_text(samples.read_text() + cast.patches(RIGHT, task="poor").read_text())

    submitted = submissions.submit(cast.name, samples, participant="agent-a")

    assert sorted(version.skipped.values_list("task_id", flat=True)) == ["poor", "unreadable"]
    assert version.tasks.count() == 2
    assert submitted.runs[0].total == 1
    assert "did not freeze: poor" in submitted.notices[0]


def test_invalid_tasks_can_be_kept_in_the_denominator(cast):
    cast.write_task("poor", workspace={"calc.py": RIGHT})
    skipping = cast.freeze(skip_invalid=True).version
    counting = cast.freeze(count_invalid=True).version
    cast.submit(RIGHT)

    report = build_report(counting)

    assert counting.number == skipping.number + 1
    assert (build_report(skipping).tasks, report.tasks, report.unfrozen) == (2, 3, ("poor",))
    assert report.results[0].pass_at[1] == 1 / 3
    assert json.loads(export(report, "swebench").text)["total_instances"] == 3


def test_an_interrupted_resumable_freeze_goes_on_where_it_stopped(own_store, tmp_path, monkeypatch):
    monkeypatch.setenv("CACB_HOME", str(tmp_path / "home"))
    folders = [write_task(tmp_path / id, id=id) for id in ("one", "two")]
    seen = []

    def freeze(stop):
        def progress(done, total):
            seen.append((done, total))
            if stop:
                raise KeyboardInterrupt

        staging = StagingStore(own_store)
        tasks = [load_task(folder, staging) for folder in folders]
        options = {"resumable": True, "processes": 1, "progress": progress}
        return campaigns.freeze_tasks("sums", tasks, [], staging, **options)

    with pytest.raises(KeyboardInterrupt):
        freeze(stop=True)
    version = freeze(stop=False).version

    assert seen == [(1, 2), (1, 1)]
    assert version.tasks.count() == 2


def test_a_missing_sandbox_never_gets_a_task_skipped(cacb, tmp_path):
    task = write_task(tmp_path / "add")

    done = cacb("freeze", "sums", task, "--skip-invalid", env={"PATH": ""}, status=2)

    assert "bubblewrap" in done.stderr
    assert "No task is valid" not in done.stderr


def test_two_tasks_cannot_share_an_id(own_store, tmp_path):
    folders = [write_task(tmp_path / name) for name in ("one", "two")]

    with pytest.raises(UserError, match=r"one and .*two both have the id 'add'"):
        campaigns.freeze("sums", folders)


@pytest.mark.parametrize("name", ["", "a/b", "..", "two words", "x" * 201, "nul\0"])
def test_a_name_that_cannot_be_an_address_is_refused(tmp_path, name):
    with pytest.raises(UserError, match="cannot name a campaign"):
        campaigns.freeze(name, [tmp_path])


def test_freezing_again_fixes_a_damaged_task(cast, own_store):
    digest = cast.version.tasks.first().verifier_digest
    own_store.path_of(digest).write_bytes(b"damaged")
    with pytest.raises(VerifierFault):
        own_store.get(digest)

    assert not cast.freeze().created
    assert own_store.get(digest)
