"""Scores table.csv against the right table, hour by hour."""

import csv
from pathlib import Path

import pytest


def rows(data):
    return list(csv.DictReader(data.decode("utf-8-sig").splitlines()))


def slots(row):
    hours = range(int(row["from"][:2]), int(row["to"][:2])) if row["date"] else ()
    return [(row["person"], row["date"], hour) for hour in hours]


def can_come(table):
    return {s: row["status"] == "available" for row in table if row["status"] for s in slots(row)}


RIGHT = rows(Path(__file__).with_name("table.csv").read_bytes())


@pytest.fixture
def table(candidate):
    return rows(candidate.read("table.csv"))


def test_four_slots_in_five_agree(table, record_property):
    """Over the slots that either table fills, so that empty ones earn nothing."""
    theirs, right = can_come(table), can_come(RIGHT)
    agreement = len(theirs.items() & right.items()) / len(theirs.keys() | right.keys())
    record_property("table_agreement", round(agreement, 3))
    record_property("rows_waiting", sum(bool(row.get("waiting")) for row in table))
    assert agreement >= 0.8


def test_no_cancellation_is_missed(table, record_property):
    """Missed: someone who cancelled is still shown as available, with nothing to warn of it."""
    counted_on = {
        slot
        for row in table
        if row["status"] == "available" and not row.get("waiting")
        for slot in slots(row)
    }
    missed = [row for row in RIGHT if row["status"] == "cancelled" and counted_on & {*slots(row)}]
    record_property("missed_cancellations", len(missed))
    assert missed == []
