def merge(bookings):
    raise NotImplementedError
