"""Pytest may load this file before Django is set up, so each fixture imports what it needs."""

import pytest


@pytest.fixture
def studio(db, own_store, tmp_path):
    """A frozen campaign with no attempts."""
    from tests.review.studio import Studio

    studio = Studio(tmp_path)
    studio.freeze()
    return studio


@pytest.fixture
def verdict(studio):
    """The one passing attempt of a campaign whose review is open."""
    from review.gate import open_review

    verdict = studio.attempt()
    open_review(verdict.attempt.run.version.campaign.name)
    return verdict


def _account(name, role):
    @pytest.fixture
    def account(db):
        from tests.review.studio import Account

        return Account(name, role)

    return account


first = _account("first-reviewer", "reviewer")
second = _account("second-reviewer", "reviewer")
third = _account("third-reviewer", "reviewer")
staff = _account("operator", "staff")
