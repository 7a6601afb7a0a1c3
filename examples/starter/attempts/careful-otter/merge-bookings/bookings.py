def merge(bookings):
    """The busy periods, earliest first."""
    for start, end in bookings:
        if end <= start:
            raise ValueError(f"({start}, {end}) does not end after it starts")

    periods = []
    for start, end in sorted(bookings):
        if periods and start <= periods[-1][1]:
            start, earlier_end = periods.pop()
            end = max(end, earlier_end)
        periods.append((start, end))
    return periods
