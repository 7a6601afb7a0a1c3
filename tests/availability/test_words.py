"""Words for days and hours."""

from datetime import date

import pytest
from availability.claims import Unreadable
from availability.dates import read_dates
from availability.hours import read_hours, runs

WEDNESDAY = date(2026, 12, 30)


@pytest.mark.parametrize(
    ("words", "days"),
    [
        ("Wednesday", ["12-30"]),
        ("tomorrow", ["12-31"]),
        ("this evening", ["12-30"]),
        ("Thursday", ["12-31"]),
        ("next Thursday", ["01-07"]),
        ("Tue and Fri", ["01-01", "01-05"]),
        ("Sat-Mon", ["01-02", "01-03", "01-04"]),
        ("next weekend", ["01-09", "01-10"]),
        ("the 3rd", ["01-03"]),
        ("Saturday 2 January", ["01-02"]),
    ],
)
def test_days_count_from_the_message(words, days):
    assert [f"{day:%m-%d}" for day in read_dates(words, WEDNESDAY)[0]] == days


@pytest.mark.parametrize("words", ["", "soon", "last Friday", "Friday 2 January", "30 February"])
def test_a_day_is_never_guessed(words):
    with pytest.raises(Unreadable):
        read_dates(words, WEDNESDAY)


@pytest.mark.parametrize(
    ("words", "offered", "hours"),
    [
        ("after 3", True, [(15, 21)]),
        ("2pm onwards", True, [(14, 21)]),
        ("before 11", True, [(8, 11)]),
        ("10-2", True, [(10, 14)]),
        ("7-9pm", True, [(19, 21)]),
        ("9:30 to noon", True, [(10, 12)]),
        ("9:30 to noon", False, [(9, 12)]),
        ("morning and evening", True, [(8, 12), (17, 21)]),
        ("", False, [(8, 21)]),
    ],
)
def test_hours_round_towards_not_counting_on_someone(words, offered, hours):
    assert runs(read_hours(words, offered)[0]) == hours


@pytest.mark.parametrize("words", ["later", "after 25", "9:10 to 9:40", "not before 3"])
def test_an_hour_is_never_guessed(words):
    with pytest.raises(Unreadable):
        read_hours(words, offered=True)
