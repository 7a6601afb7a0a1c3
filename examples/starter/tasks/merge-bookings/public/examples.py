from bookings import merge

assert merge([]) == []
assert merge([(540, 600), (570, 630), (720, 780)]) == [(540, 630), (720, 780)]
