from cache import Cache


def test_a_full_cache_drops_one_value():
    cache = Cache(2)
    for key in "abc":
        cache.put(key, key.upper())
    assert [cache.get(key) for key in "abc"] == [None, "B", "C"]
