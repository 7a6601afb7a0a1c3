import pytest

from tests.servers import Redis


@pytest.fixture
def worker(db):
    from verifier import workers

    with workers.on_duty(1, in_place=False) as heartbeat:
        yield heartbeat.worker


@pytest.fixture
def site(cacb, tmp_path):
    from tests.jobs.site import Site

    return Site(cacb, tmp_path)


@pytest.fixture
def redis():
    server = Redis()
    server.start()
    yield server
    server.remove()
