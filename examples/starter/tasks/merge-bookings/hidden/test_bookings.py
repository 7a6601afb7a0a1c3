# canary-bookings-91be44a0
import pytest
from bookings import merge


def test_bookings_come_in_any_order():
    assert merge([(720, 780), (540, 600)]) == [(540, 600), (720, 780)]


def test_a_chain_of_overlaps_is_one_period():
    assert merge([(0, 20), (10, 40), (30, 60)]) == [(0, 60)]


def test_a_booking_inside_another_does_not_shorten_it():
    assert merge([(540, 720), (570, 600)]) == [(540, 720)]


def test_touching_bookings_form_one_period():
    assert merge([(540, 600), (600, 660)]) == [(540, 660)]


def test_an_empty_booking_is_refused():
    with pytest.raises(ValueError):
        merge([(600, 600)])
