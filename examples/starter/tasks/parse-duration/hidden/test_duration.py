# canary-duration-c27f6a13
import unittest
from datetime import timedelta

from duration import parse_duration


class ParseDurationTest(unittest.TestCase):
    def test_every_unit(self):
        self.assertEqual(parse_duration("1d2h3m4s"), timedelta(seconds=93784))

    def test_spaces_between_parts(self):
        self.assertEqual(parse_duration(" 1h 5s "), timedelta(seconds=3605))

    def test_zero(self):
        self.assertEqual(parse_duration("0s"), timedelta())

    def test_units_out_of_order_are_refused(self):
        self.assertRaises(ValueError, parse_duration, "30m1h")

    def test_other_text_is_refused(self):
        for text in ("", "h", "5x", "1h30", "-5s"):
            self.assertRaises(ValueError, parse_duration, text)
