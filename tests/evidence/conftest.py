import pytest


@pytest.fixture
def lab(db, own_store, tmp_path):
    from tests.evidence.lab import Lab  # Django is not set up yet when pytest reads this file

    return Lab(tmp_path / "lab")


@pytest.fixture
def live_lab(transactional_db, lab):
    """The same, with real commits that other threads and processes can see."""
    return lab
