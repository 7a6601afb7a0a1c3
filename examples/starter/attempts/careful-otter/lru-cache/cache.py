from collections import OrderedDict


class Cache:
    """Holds at most `capacity` values."""

    def __init__(self, capacity):
        self.capacity = capacity
        self._values = OrderedDict()  # least recently used first

    def __len__(self):
        return len(self._values)

    def get(self, key, default=None):
        if key in self._values:
            self._values.move_to_end(key)
        return self._values.get(key, default)

    def put(self, key, value):
        self._values[key] = value
        self._values.move_to_end(key)
        if len(self._values) > self.capacity:
            self._values.popitem(last=False)
