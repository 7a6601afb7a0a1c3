from datetime import timedelta


def parse_duration(text):
    return timedelta(seconds=int(text))
