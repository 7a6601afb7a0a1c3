class Cache:
    """Holds at most `capacity` values."""

    def __init__(self, capacity):
        self.capacity = capacity
        self._values = {}

    def __len__(self):
        return len(self._values)

    def get(self, key, default=None):
        return self._values.get(key, default)

    def put(self, key, value):
        if len(self._values) >= self.capacity:
            self._values.clear()
        self._values[key] = value
