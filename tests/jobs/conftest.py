import pytest

from verifier import workers


@pytest.fixture
def worker(db):
    with workers.on_duty(1, in_place=False) as heartbeat:
        yield heartbeat.worker
