from dataclasses import replace

import pytest

from verifier.engine.authoring import python_metadata, requirement_files
from verifier.engine.building import allow_network
from verifier.engine.errors import UserError
from verifier.formats.swebench import corrections, package_lists
from verifier.formats.swebench.commands import PipInstall, sort_commands, split_test_command
from verifier.formats.swebench.instances import Instance
from verifier.formats.swebench.specs import AS_OF, Specs

INSTANCE = Instance("", "id", "django/django", "abc", "", "", "", (), version="3.0")


def test_the_published_specs_are_read_and_each_correction_is_for_one_of_them():
    specs = Specs()
    spec = specs.of(INSTANCE)

    assert (spec.python, spec.as_of) == ("3.6", AS_OF)
    assert spec.reqs_path == ("tests/requirements/py3.txt",)
    for row in corrections.rows():
        for version in row.versions:
            assert specs.of(replace(INSTANCE, repo=row.repo, version=version))
    with pytest.raises(UserError, match=r'no spec for django/django, version "0.1"'):
        specs.of(replace(INSTANCE, version="0.1"))


def test_a_file_of_specs_runs_in_the_sandbox_and_may_print(tmp_path):
    (tmp_path / "constants.py").write_text(
        "import os\n"
        "print('loading')\n"
        f"SEEN = os.path.exists({str(tmp_path)!r})\n"
        "SPEC = {'python': 3.9, 'test_cmd': f'pytest {SEEN}'}\n"
        "MAP_REPO_VERSION_TO_SPECS = {'django/django': {'3.0': SPEC}}\n"
    )
    spec = Specs(tmp_path / "constants.py").of(replace(INSTANCE, repo="Django/Django"))

    assert (spec.python, spec.test_cmd, spec.as_of) == ("3.9", ("pytest False",), None)


def test_a_spec_that_only_an_image_can_serve_is_refused_by_what_it_lacks():
    spec = {"install": ["make"], "test_cmd": ["make check"]}

    with pytest.raises(UserError, match=r'without an image. "python"'):
        Specs().of(replace(INSTANCE, spec=spec))


def test_the_rows_of_corrections_that_apply_are_joined():
    old, newer = (corrections.correction_for("django/django", v) for v in ("2.2", "3.0"))

    assert (old.python, newer.python) == ("3.6", None)
    assert old.env["LC_ALL"] == newer.env["LC_ALL"] == "C.UTF-8"
    assert corrections.correction_for("owner/calc", "2.2") == corrections.Correction()


def test_a_stand_in_for_a_download_is_used_only_where_set_up_has_no_network():
    offline = corrections.correction_for("matplotlib/matplotlib", "3.6")
    with allow_network():
        online = corrections.correction_for("matplotlib/matplotlib", "3.6")

    assert "freetype" in offline.conda
    assert (online.conda, online.skip, online.setup) == ((), (), ())
    assert online.without == offline.without


def test_downloads_and_variables_are_taken_out_of_a_specs_lines():
    kept = "grep -q 'a;b' setup.py && sed -i 's/a/b/' setup.py 2>&1 || true"
    found = sort_commands(
        [
            "apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y x && mkdir build",
            kept,
            "pip install -U 'numpy<2' -i https://example.com/simple -r more.txt",
            "python -m pip install -v --no-build-isolation -e '.[test, dev]'; make data",
            "make locales",
            "export LANG='C.UTF-8'",
        ],
        skip=["locale"],
    )

    assert found.installs == [
        PipInstall(["numpy<2"], ["more.txt"]),
        PipInstall(extras=["test", "dev"]),
    ]
    assert (found.before, found.after) == (["mkdir build", kept], ["make data"])
    assert found.env == {"LANG": "C.UTF-8"}


@pytest.mark.parametrize(
    "line", ["pip install .", "python setup.py build; python setup.py install"]
)
def test_no_line_is_kept_that_would_install_a_copy_of_the_starting_code(line):
    found = sort_commands([line])

    assert (found.installs_project, found.before, found.after) == (True, [], [])


def test_a_test_command_may_begin_with_variables():
    assert split_test_command("A='b c' bin/test -k x=1") == (
        {"A": "b c"},
        ["bin/test", "-k", "x=1"],
    )


def test_requirements_files_are_read_with_what_they_include():
    files = {
        "r/dev.txt": b"\xef\xbb\xbf-r base.txt\r\n-e .[x]\r\nb==2 \\\r\n --hash=0\r\n./local\r\n",
        "r/base.txt": b"# note\na >= 1 ; os_name != 'a/b'  # why\n-r dev.txt\ngit+https://x/y\n",
    }

    assert list(requirement_files.requirements_in("r/dev.txt", files.get)) == [
        "a >= 1 ; os_name != 'a/b'",
        "b==2",
    ]


def test_a_conda_environment_file_gives_packages_for_conda_and_for_pip():
    text = b"dependencies:\n  - other::numpy>=1.2  # why\n  - pip:\n    - attrs\n    - -e .\n"

    assert package_lists.conda_environment("e.yml", lambda _: text) == (["numpy>=1.2"], ["attrs"])
    with pytest.raises(UserError, match=r"e.yml is not a conda environment"):
        package_lists.conda_environment("e.yml", lambda _: b"- [")


def test_a_projects_needs_follow_its_extras_and_the_tasks_python():
    declared = [
        "always (>=1)",
        'old ; python_version < "3.8"',
        'new ; python_version >= "3.8"',
        'My_Calc[docs] ; extra == "test"',
        'sphinx[lint] ; extra == "docs"',
        'unasked ; extra == "dev"',
    ]

    assert python_metadata.needed("my-calc", declared, ["test"], "3.6.15") == [
        "always>=1",
        "old",
        "sphinx[lint]",
    ]
