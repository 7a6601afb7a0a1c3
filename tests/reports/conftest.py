"""Each fixture imports what it needs, since this file is read before Django is set up."""

import pytest


@pytest.fixture
def league(db, tmp_path):
    """A frozen campaign with the tasks `one` and `two`, and no attempts."""
    from tests.reports.league import League

    return League(tmp_path)


@pytest.fixture(scope="module")
def played(django_db_setup, django_db_blocker, tmp_path_factory):
    from tests.reports.league import shared_season

    with shared_season(django_db_blocker, tmp_path_factory.mktemp("season")) as league:
        yield league


@pytest.fixture
def season(played, db):
    return played
