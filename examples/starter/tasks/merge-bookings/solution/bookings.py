def merge(bookings):
    periods = []
    for start, end in sorted(bookings):
        if end <= start:
            raise ValueError(f"the booking at {start} does not end after it starts")
        if periods and start <= periods[-1][1]:
            periods[-1] = (periods[-1][0], max(periods[-1][1], end))
        else:
            periods.append((start, end))
    return periods
