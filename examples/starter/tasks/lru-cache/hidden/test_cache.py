# canary-cache-08aa7d52
import pytest
from cache import Cache


@pytest.fixture
def full():
    cache = Cache(2)
    cache.put("old", 1)
    cache.put("new", 2)
    return cache


def test_reading_a_key_keeps_it(full):
    full.get("old")
    full.put("third", 3)
    assert (full.get("old"), full.get("new")) == (1, None)


def test_replacing_a_value_drops_nothing(full):
    full.put("new", 20)
    assert len(full) == 2
    assert (full.get("old"), full.get("new")) == (1, 20)


def test_a_miss_gives_the_default(full):
    assert full.get("absent", "fallback") == "fallback"


def test_none_is_a_value(full):
    full.put("old", None)
    assert full.get("old", "fallback") is None
