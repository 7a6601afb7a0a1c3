import pytest

from tests.verifier.engine.runtime.conftest import index  # noqa: F401
from verifier.engine.runtime import default_runtime
from verifier.formats.swebench.pip_replay import Packages
from verifier.formats.swebench.specs import Spec


@pytest.mark.parametrize(
    ("later", "left"),
    [
        (["old>=1"], ("old==1.0",)),
        (["old", "leaf"], ("leaf==1.0", "old==1.0")),
        (["old>=2"], ("old==3.0",)),
        (["old<3", "demanding"], ("demanding==1.0", "old==2.0")),
    ],
)
def test_a_release_with_no_wheel_stays_installed_where_it_fits(index, later, left):  # noqa: F811
    index.add_source("old", "1.0")
    index.add_wheel("old", "2.0")
    index.add_wheel("old", "3.0")
    index.add_wheel("demanding", "1.0", requires=["old>=2"])
    packages = Packages(default_runtime(), Spec(python="3", test_cmd="pytest"), (), "")

    packages.install(["old==1.0"])
    packages.install(later)

    assert packages.pins() == left
