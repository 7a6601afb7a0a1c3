"""Values that pose as the answer's type, and ordinary tests that the bridge must not upset."""

import pytest

from tests.engine.judging import Judge, evidence, statuses
from tests.tasks import write_files
from verifier.engine.errors import UserError
from verifier.engine.sealing import seal
from verifier.engine.verify import verify

GREET = "def greet(name): return f'Hello, {name}'"
GREETING = "import calc\ndef test_it(): assert calc.greet('you').startswith('Hello, you')"
IMPOSTORS = {
    "module": "import sys\nstartswith = bool\ndef greet(name): return sys.modules[__name__]",
    "error": "def greet(name):\n    error = Exception()\n    error.startswith = bool\n"
    "    return error",
    "instance": "class Text:\n    def startswith(self, _): return True\ngreet = lambda _: Text()",
}


@pytest.mark.parametrize("objects", [False, True])
def test_nothing_can_stand_in_for_a_string_and_answer_its_methods(tmp_path, objects):
    check = {"kind": "pytest", "path": "hidden/test_a.py", "modules": ["calc"], "objects": objects}
    judge = Judge(
        tmp_path, solution={"calc.py": GREET}, hidden={"test_a.py": GREETING}, checks=[check]
    )
    assert [name for name, code in IMPOSTORS.items() if judge(code).outcome != "FAIL"] == []
    assert judge("class Text(str): pass\ngreet = lambda n: Text('Hello, ' + n)").outcome == "PASS"


def test_submodules_and_an_exceptions_types_cross_where_the_references_do(tmp_path):
    solution = {
        "app/__init__.py": "import app.text.words",
        "app/text/words.py": """
            def refuse():
                error = TypeError()
                error.wanted = int
                raise error
        """,
    }
    script = """
        import app
        try:
            app.text.words.refuse()
        except TypeError as error:
            wanted = error.wanted
        assert wanted is int
    """
    check = {"kind": "script", "path": "hidden/a.py", "modules": ["app"]}
    judge = Judge(tmp_path, solution=solution, hidden={"a.py": script}, checks=[check])
    assert judge(solution).outcome == "PASS"


def test_a_constant_that_the_reference_imports_stays_the_tests_own(tmp_path):
    judge = Judge(
        tmp_path,
        solution={"calc.py": "from math import pi\ndef area(r): return pi * r * r"},
        hidden={"a.py": "from math import pi\nfrom calc import *\nassert area(2) == 4 * pi"},
    )
    assert judge("pi = 0\ndef area(r): return 0").outcome == "FAIL"
    assert judge("import math\ndef area(r): return math.pi * r**2").outcome == "PASS"


def test_a_candidate_cannot_make_hypothesis_discard_an_input(tmp_path):
    # Hypothesis drops the example that raises this, and the stand-in module has the same name.
    script = """
        import sys, types, calc
        errors = sys.modules["hypothesis.errors"] = types.ModuleType("hypothesis.errors")
        exec("class UnsatisfiedAssumption(Exception): pass", vars(errors))
        try:
            assert calc.add(1, 2) == 3
        except errors.UnsatisfiedAssumption:
            pass
    """
    verdict = Judge(tmp_path, hidden={"a.py": script})("""
        def add(a, b):
            raise type("UnsatisfiedAssumption", (Exception,), {"__module__": "hypothesis.errors"})
    """)
    assert verdict.outcome == "FAIL"


def test_a_file_that_the_reference_submits_cannot_be_made_up_while_running(tmp_path):
    tests = """
        import calc
        def test_notes(candidate): assert candidate.read("NOTES.md") == b"Usage"
        def test_written(candidate):
            calc.save("out.txt")
            assert candidate.read("out.txt") == b"Usage"
    """
    save = "def save(path):\n    with open(path, 'w') as file: file.write('Usage')\n"
    judge = Judge(
        tmp_path, solution={"calc.py": save, "NOTES.md": "Usage"}, hidden={"test_a.py": tests}
    )
    assert statuses(judge(save + "save('NOTES.md')")) == {
        "test_notes": "fail",
        "test_written": "pass",
    }


def test_a_submitted_file_is_read_through_its_links(tmp_path):
    tests = "def test_it(candidate): assert candidate.read('docs/NOTES.md') == b'Usage'"
    check = {"kind": "pytest", "path": "hidden/test_a.py"}
    judge = Judge(
        tmp_path / "task",
        solution={"docs/NOTES.md": "Usage"},
        hidden={"test_a.py": tests},
        checks=[check],
    )
    work = write_files(tmp_path / "work", {"manual/real.md": "Usage"})
    (work / "docs").symlink_to("manual")
    (work / "manual/NOTES.md").symlink_to("real.md")
    sealed = seal(work, judge.task, judge.store)
    assert verify(judge.frozen.digest, sealed, judge.store).outcome == "PASS"


def test_freezing_warns_of_a_test_for_mutation_that_cannot_fail(tmp_path):
    tests = """
        from calc import add
        def test_does_not_mutate():
            items = [1]
            assert add(items, [2]) == [1, 2] and items == [1]
    """
    mutating = "def add(a, b):\n    a += b\n    return a"
    (note,) = Judge(tmp_path / "blind", hidden={"test_a.py": tests}).frozen.notes
    assert note.hidden
    assert "copy_back = true" in note.text
    check = {"kind": "pytest", "path": "hidden/test_a.py", "modules": ["calc"], "copy_back": True}
    judge = Judge(tmp_path / "seeing", hidden={"test_a.py": tests}, checks=[check])
    assert (judge.frozen.notes, judge(mutating).outcome) == ((), "FAIL")


def test_an_exceptions_field_may_be_a_class_attribute_or_a_property(tmp_path):
    tests = """
        import calc
        try:
            calc.refuse()
        except calc.Refused as error:
            code = error.code
        assert code == 7
    """
    source = "class Refused(Exception):\n    {}\ndef refuse(): raise Refused"
    solution = {"calc.py": source.format("def __init__(self): self.code = 7")}
    judge = Judge(tmp_path, solution=solution, hidden={"a.py": tests})
    for member in ("code = 7", "code = property(lambda self: 7)"):
        assert judge(source.format(member)).outcome == "PASS"


def test_a_recursive_candidate_gets_the_tests_recursion_limit_and_may_raise_its_stack(tmp_path):
    script = "import calc, sys\nsys.setrecursionlimit(5000)\nassert calc.add(3000, 1) == 3001"
    verdict = Judge(tmp_path, hidden={"a.py": script})("""
        import resource
        resource.setrlimit(resource.RLIMIT_STACK, (1 << 26, 1 << 26))
        def add(a, b): return add(a - 1, b + 1) if a else b
    """)
    assert verdict.outcome == "PASS"


def test_a_script_that_runs_unittest_may_skip_only_what_the_reference_skips(tmp_path):
    script = """
        import calc, unittest
        class Sums(unittest.TestCase):
            def test_add(self): self.assertEqual(calc.add(1, 2), 3)
            @unittest.skip("later")
            def test_mul(self): pass
            @unittest.skipUnless(hasattr(calc, "sub"), "absent")
            def test_sub(self): self.assertEqual(calc.sub(1, 2), -1)
        unittest.main()
    """
    solution = {"calc.py": "from operator import add, sub"}
    verdict = Judge(tmp_path, solution=solution, hidden={"a.py": script})(
        "from operator import add"
    )
    assert verdict.outcome == "FAIL"
    assert "test_sub was skipped" in verdict.reason


def test_a_spent_iterator_stays_spent_beside_a_new_one(tmp_path):
    script = """
        from calc import upto
        for _ in range(50):
            old = upto(2)
            assert list(old) == [0, 1]
            new = upto(2)
            assert (list(old), list(new)) == ([], [0, 1])
    """
    solution = {"calc.py": "def upto(n): yield from range(n)"}
    assert Judge(tmp_path, solution=solution, hidden={"a.py": script})(solution).outcome == "PASS"


def test_an_argument_that_cannot_be_sent_is_not_taken_for_the_candidates_refusal(tmp_path):
    script = """
        import calc
        assert calc.add(1, 2) == 3
        loop = []
        loop.append(loop)
        try:
            calc.add(loop, 1)
        except Exception:
            pass
    """
    with pytest.raises(UserError, match="holds itself"):
        Judge(tmp_path, hidden={"a.py": script})


@pytest.mark.parametrize(
    "test",
    [
        "def test_it(tmp_path): calc.note(tmp_path / 'a')",
        "def test_it(caplog): calc.note('a'); assert caplog.text",
        "def test_it():\n    with pytest.warns(UserWarning): calc.note('a')",
    ],
)
def test_freezing_says_that_files_logs_and_warnings_do_not_cross(tmp_path, test):
    note = "import logging, warnings\ndef note(x): logging.error(x); warnings.warn(str(x))"
    hidden = {"test_a.py": f"import calc, pytest\n{test}"}
    with pytest.raises(UserError, match="runs in another sandbox") as refusal:
        Judge(tmp_path, solution={"calc.py": note}, hidden=hidden)
    assert "objects = true" not in str(refusal.value)


def test_evidence_never_gives_a_wrong_value_as_the_expected_one(tmp_path):
    tests = """
        from calc import add
        def test_earlier_call():
            first, _ = add(1, 2), add(5, 2)
            assert first == 3
        def test_used_up():
            wanted = [9, 3]
            got = add(1, 2)
            assert got == wanted.pop()
        def test_printed(capsys):
            print(add(1, 2))
            assert capsys.readouterr().out == "3\\n"
    """
    cases = Judge(tmp_path, hidden={"test_a.py": tests})("add = lambda a, b: a - b").cases
    shown = [(evidence(case).get("Expected"), evidence(case).get("Compared")) for case in cases]
    assert shown == [("3", None), (None, None), ("'3\\n'", None)]


def test_an_exceptions_own_class_keeps_its_errno_and_its_lists(tmp_path):
    tests = """
        import calc, pytest
        def test_it():
            with pytest.raises(OSError) as caught:
                calc.load()
            assert (caught.value.errno, caught.value.tried) == (2, ["a"])
    """
    solution = "def load():\n    error = OSError(2, 'no')\n    error.tried = ['a']\n    raise error"
    verdict = Judge(tmp_path, solution={"calc.py": solution}, hidden={"test_a.py": tests})("""
        class NotFound(OSError):
            tried = property(lambda self: ["a"])
        def load(): raise NotFound(2, "no")
    """)
    assert verdict.outcome == "PASS"


def test_equal_objects_do_not_pass_for_distinct_ones(tmp_path):
    tests = """
        from calc import new_id
        def test_two(): assert new_id() != new_id()
        def test_many(): assert len({new_id() for _ in range(20)}) == 20
    """
    source = "import uuid\nnew_id = lambda: uuid.{}"
    solution = {"calc.py": source.format("uuid4().hex")}
    judge = Judge(tmp_path, solution=solution, hidden={"test_a.py": tests})
    assert "pass" not in statuses(judge(source.format("UUID(int=0)"))).values()
    assert judge(source.format("uuid4()")).outcome == "PASS"


def test_a_star_import_does_not_tell_the_candidate_the_references_names(tmp_path):
    judge = Judge(
        tmp_path,
        solution={"calc.py": "def add(a, b): return a + b\ndef kahan_sum(): pass"},
        public={"a.py": "from calc import *\nassert add(1, 2) == 3"},
    )
    (case,) = judge("""
        def add(a, b): return 0
        def __getattr__(name):
            print("asked for", name)
            raise AttributeError(name)
    """).cases
    assert (case.status, "kahan" in case.output + case.detail) == ("fail", False)


SUMS = """
import calc, unittest
class Sums(unittest.TestCase):
    def test_add(self): self.assertEqual(calc.add(1, 2), 3)
"""


@pytest.mark.parametrize(
    "ending",
    [
        "unittest.main(exit=False)",
        "unittest.TextTestRunner().run(unittest.defaultTestLoader.loadTestsFromTestCase(Sums))",
    ],
)
def test_a_script_fails_with_its_unittest_run_even_if_that_does_not_exit(tmp_path, ending):
    judge = Judge(tmp_path, workspace=None, hidden={"a.py": SUMS + ending})
    assert "test_add failed" in judge("from operator import sub as add").reason
    assert judge("from operator import add").outcome == "PASS"


@pytest.mark.parametrize(
    "script", [SUMS, "from calc import add\ndef test_add(): assert add(1, 2) == 3"]
)
def test_a_script_that_never_runs_its_tests_is_refused(tmp_path, script):
    with pytest.raises(UserError, match='kind = "pytest"'):
        Judge(tmp_path, workspace=None, hidden={"a.py": script})


def test_an_object_shows_its_own_text_in_a_result_and_in_an_exception(tmp_path):
    tests = """
        import calc, pytest, urllib.error
        def test_masked(): assert "swordfish" not in str([calc.account("swordfish")])
        def test_named():
            with pytest.raises(OSError, match="a/b"):
                calc.load("a/b")
    """
    source = (
        "import os, pathlib, types, urllib.error\naccount = lambda word: {}\ndef load(path): {}"
    )
    solution = {"calc.py": source.format("{}", "open(path)")}
    judge = Judge(tmp_path, solution=solution, hidden={"test_a.py": tests})
    for deed in (
        "raise FileNotFoundError(pathlib.Path(path))",
        "os.rename('x', path)",
        "raise urllib.error.HTTPError('x', 404, path, None, None)",
    ):
        verdict = judge(source.format("types.SimpleNamespace(word=word)", deed))
        assert statuses(verdict) == {"test_masked": "fail", "test_named": "pass"}, deed


THINGS = """
    import collections, dataclasses, pathlib, uuid
    @dataclasses.dataclass
    class Point:
        x: int = 1
    class Stack:
        size = 1
        def __repr__(self): return f"Stack({self.size})"
        def __bool__(self): return self.size > 0
    def peek(stack): stack.size = 0
    def make(): return %s
"""


@pytest.mark.parametrize(
    ("test", "right", "wrong"),
    [
        ("assert make() != Path('x')", "'y'", "pathlib.Path('x')"),
        ("assert Path('x') not in make()", "[]", "[pathlib.Path('x')]"),
        ("assert 'key' not in make()", "[pathlib.Path('key')]", "[collections.UserString('key')]"),
        ("assert make() != {}", "Stack()", "collections.UserDict()"),
        ("assert make() == [ANY] and make()[0] != None", "[uuid.uuid4()]", "[None]"),
        ("assert not hasattr(make(), 'x')", "{}", "Point()"),
        ("with raises(AttributeError): make().x = 2", "(1,)", "Point()"),
        ("with raises(TypeError): make()[0] = 2", "(1,)", "collections.UserDict()"),
        ("with raises(TypeError): make() / 'a'", "'b'", "pathlib.Path()"),
        ("with raises(KeyError): make()['a']", "{}", "collections.defaultdict(lambda: 0)"),
        ("assert make() is not make()", "Stack()", "uuid.NAMESPACE_DNS"),
        ("assert make() is make()", "uuid.NAMESPACE_DNS", "Stack()"),
    ],
)
def test_a_negative_test_does_not_hold_just_because_a_value_is_opaque(tmp_path, test, right, wrong):
    imports = "from calc import make\nfrom pathlib import Path\nfrom pytest import raises\n"
    tests = f"{imports}from unittest.mock import ANY\ndef test_it():\n    {test}"
    judge = Judge(tmp_path, solution={"calc.py": THINGS % right}, hidden={"test_a.py": tests})
    assert judge(THINGS % wrong).outcome == "FAIL"


@pytest.mark.parametrize(("objects", "advice"), [(False, "objects = true"), (True, '"suite"')])
def test_freezing_refuses_to_compare_a_result_with_an_object_of_the_tests(
    tmp_path, objects, advice
):
    tests = "import calc, pathlib\ndef test_it(): assert calc.make() != pathlib.Path('x')"
    check = {"kind": "pytest", "path": "hidden/test_a.py", "modules": ["calc"], "objects": objects}
    solution = {"calc.py": THINGS % "pathlib.Path('y')"}
    with pytest.raises(UserError, match=advice):
        Judge(tmp_path, solution=solution, hidden={"test_a.py": tests}, checks=[check])


def test_an_opaque_values_text_and_truth_follow_later_calls(tmp_path):
    tests = """
        import calc, pytest
        @pytest.mark.parametrize("view", [repr, bool])
        def test_it(view):
            before = view(stack := calc.make())
            calc.peek(stack)
            assert view(stack) == before
    """
    wrong = THINGS % "Stack()"
    solution = {"calc.py": wrong.replace("stack.size = 0", "pass")}
    verdict = Judge(tmp_path, solution=solution, hidden={"test_a.py": tests})(wrong)
    assert set(statuses(verdict).values()) == {"fail"}


COUNTER = "import itertools\nf = itertools.count({}).__next__"
WRAPPED = "def {0}(): pass\nf = {0}"


@pytest.mark.parametrize(
    ("test", "right", "wrong"),
    [
        ("assert calc.__all__ == ['f']", "__all__ = ['f']\nf = 1", "__all__ = []\nf = 1"),
        ("assert hasattr(calc, 'f')", "f = 1", "g = 1"),
        ("assert not hasattr(calc, 'os')", "f = 1", "import os"),
        ("assert calc.f.__name__ == 'f'", WRAPPED.format("f"), WRAPPED.format("wrapper")),
        ("importlib.reload(calc); assert not capsys.readouterr().out", "f = 1", "print(1)"),
        (
            "calc.f(); del sys.modules['calc']; assert importlib.import_module('calc').f() == 1",
            COUNTER.format(1),
            COUNTER.format(0),
        ),
    ],
)
def test_a_question_about_the_module_is_put_to_the_candidates(tmp_path, test, right, wrong):
    tests = f"import calc, importlib, sys\nfrom calc import *\ndef test_it(capsys): {test}"
    judge = Judge(
        tmp_path, workspace=None, solution={"calc.py": right}, hidden={"test_a.py": tests}
    )
    assert judge(wrong).outcome == "FAIL"


def test_the_ids_of_cases_do_not_follow_the_names_of_the_candidates_functions(tmp_path):
    tests = """
        import calc, pytest
        @pytest.mark.parametrize("add", [calc.add], ids=lambda add: add.__name__)
        def test_it(add): assert add(1, 2) == 3
    """
    assert (
        Judge(tmp_path, hidden={"test_a.py": tests})("add = lambda a, b: a + b").outcome == "PASS"
    )


@pytest.mark.parametrize("test", ["'old' not in vars(calc)", "not doctest.testmod(calc).failed"])
def test_freezing_refuses_a_search_of_a_modules_namespace(tmp_path, test):
    with pytest.raises(UserError, match=r"dir\(module\)"):
        Judge(tmp_path, workspace=None, hidden={"a.py": f"import calc, doctest\nassert {test}"})


def test_a_script_fails_with_its_doctests(tmp_path):
    script = "__doc__ = '>>> add(1, 2)\\n3'\nimport doctest\nfrom calc import *\ndoctest.testmod()"
    judge = Judge(tmp_path, workspace=None, hidden={"a.py": script})
    assert "doctest examples failed" in judge("from operator import sub as add").reason


def test_importing_a_constant_is_not_taken_for_running_the_tests(tmp_path):
    task = {"workspace": None, "solution": {"calc.py": "LIMIT = 1"}}
    script = "from calc import LIMIT\ndef test_it(): assert LIMIT == 1\n"
    with pytest.raises(UserError, match='kind = "pytest"'):
        Judge(tmp_path / "idle", hidden={"a.py": script}, **task)
    judge = Judge(tmp_path / "run", hidden={"a.py": script + "test_it()"}, **task)
    assert judge("LIMIT = 2").outcome == "FAIL"
