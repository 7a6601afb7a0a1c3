# canary-slugify-5d1c08e7
import pytest
from slug import slugify


@pytest.mark.parametrize(
    ("title", "slug"),
    [
        pytest.param("  Ten -- tips  ", "ten-tips", id="separators"),
        pytest.param("Große Straße in Łódź", "grosse-strasse-in-lodz", id="spellings"),
        pytest.param("R&D, salt & pepper", "r-and-d-salt-and-pepper", id="ampersand"),
        pytest.param("Don't panic", "dont-panic", id="apostrophe"),
        pytest.param("snake_case 2.0", "snake-case-2-0", id="underscore"),
        pytest.param("?!", "", id="no-words"),
    ],
)
def test_cleaning(title, slug):
    assert slugify(title) == slug


def test_a_long_slug_loses_whole_words():
    assert slugify("one two three", max_length=12) == "one-two"
    assert slugify("one two three", max_length=7) == "one-two"


def test_a_long_first_word_is_cut():
    assert slugify("Incomprehensibilities abound", max_length=8) == "incompre"
