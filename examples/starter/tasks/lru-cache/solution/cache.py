class Cache:
    """Holds at most `capacity` values."""

    def __init__(self, capacity):
        self.capacity = capacity
        self._values = {}

    def __len__(self):
        return len(self._values)

    def get(self, key, default=None):
        if key not in self._values:
            return default
        self._values[key] = self._values.pop(key)
        return self._values[key]

    def put(self, key, value):
        self._values.pop(key, None)
        self._values[key] = value
        if len(self._values) > self.capacity:
            del self._values[next(iter(self._values))]
