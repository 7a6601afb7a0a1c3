from datetime import timedelta

from duration import parse_duration

assert parse_duration("45") == timedelta(seconds=45)
assert parse_duration("1h30m") == timedelta(minutes=90)
assert parse_duration("2d") == timedelta(days=2)
