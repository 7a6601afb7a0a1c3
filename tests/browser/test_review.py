import pytest
from playwright.sync_api import expect

from review.gate import open_review
from review.models import Assignment, Review
from tests.browser.steps import accessibility_faults, log_in, spills_on_a_phone
from tests.review.studio import CAMPAIGN, PASSWORD, STAFF_PAGE, Account, Studio
from tests.tasks import RIGHT

MARKUP = "<img src=x onerror=alert(1)> is </textarea> **fine**"


@pytest.fixture
def visit(browser, live_server, own_store, tmp_path, new_page):
    """Logs a new account in to a console where one passing attempt waits."""
    studio = Studio(tmp_path)
    studio.freeze()
    studio.attempt("night-owl", {"calc.py": RIGHT + "# by Night Owl\n"})

    def visit(name, role="reviewer"):
        Account(name, role)
        page = new_page(viewport={"width": 1400, "height": 900})
        log_in(page, live_server.url, name, PASSWORD)
        return page

    return visit


def start(page):
    page.get_by_role("button", name="Start reviewing").click()
    expect(page.get_by_role("button", name="Add a comment on line 2 of")).to_be_attached()


def assert_usable(page):
    assert accessibility_faults(page) == []
    assert not spills_on_a_phone(page)


def test_two_reviewers_disagree_and_staff_see_the_dispute(visit, live_server):
    staff = visit("operator", "staff")
    staff.goto(live_server.url + STAFF_PAGE)
    assert_usable(staff)
    staff.get_by_role("button", name="Open review").click()
    expect(staff.get_by_text("1 sample is not fully reviewed.")).to_be_visible()

    by_mouse = visit("first-reviewer")
    assert_usable(by_mouse)
    start(by_mouse)
    expect(by_mouse.get_by_role("table")).to_contain_text("# by MASKED")
    by_mouse.get_by_role("button", name="Add a comment on line 2 of calc.py").click()
    by_mouse.get_by_role("textbox", name="Comment on line 2 of calc.py").fill(MARKUP)
    for criterion in ("Correctness", "Design", "Readability"):
        by_mouse.get_by_role("group", name=criterion).get_by_text("5", exact=True).click()
    by_mouse.get_by_text("Merge", exact=True).click()
    assert_usable(by_mouse)
    by_mouse.get_by_role("button", name="Submit review").click()
    expect(by_mouse.get_by_text("1 of 1 reviewed")).to_be_visible()

    by_keys = visit("second-reviewer")
    start(by_keys)
    assert "onerror" not in by_keys.content()
    by_keys.keyboard.type("410rnjjcWhy sign it?")
    by_keys.keyboard.press("Control+Enter")
    by_keys.keyboard.type("sNot for us.")
    by_keys.keyboard.press("Control+Enter")
    expect(by_keys.get_by_text("Nothing is waiting for you")).to_be_visible()
    review = Review.objects.last()
    assert review.scores == {"correctness": 4, "design": 1, "readability": None}
    assert (review.summary, review.comments[0]["quote"]) == ("Not for us.", "# by MASKED")

    staff.reload()
    expect(staff.get_by_text("1 sample is disputed.")).to_be_visible()
    assert_usable(staff)
    staff.get_by_role("link", name="Disputed").click()
    staff.get_by_role("link", name="add", exact=True).click()
    expect(staff.get_by_text("merge against reject; design 1 against 5")).to_be_visible()
    expect(staff.get_by_text(MARKUP)).to_be_visible()
    rejection = staff.get_by_role("article").filter(has_text="second-reviewer")
    rejection.get_by_text("Add a rebuttal").click()
    rejection.get_by_role("textbox").fill("The task allows comments.")
    rejection.get_by_role("button", name="Save rebuttal").click()
    expect(rejection).to_contain_text("Rebuttal by operator")
    assert_usable(staff)


def test_a_draft_survives_a_reload_whether_or_not_it_reached_the_server(visit):
    open_review(CAMPAIGN)
    page = visit("first-reviewer")
    start(page)
    page.keyboard.type("3vcSaved comment")
    expect(page.get_by_text("Draft saved")).to_be_visible()
    assert "Saved comment" in Assignment.objects.get().draft["comments"]
    page.reload()
    expect(page.get_by_role("textbox", name="Comment on")).to_have_value("Saved comment")

    page.route("**/draft/", lambda route: route.abort())
    page.get_by_label("Summary").fill("Unsaved summary")
    page.reload()
    expect(page.get_by_label("Summary")).to_have_value("Unsaved summary")
    expect(page.get_by_role("textbox", name="Comment on")).to_have_value("Saved comment")
    assert page.locator(":checked[type=radio]").evaluate_all("all => all.map(r => r.value)") == [
        "3",
        "revise",
    ]

    page.keyboard.press("x")
    page.get_by_role("button", name="Go back to the one you skipped").click()
    expect(page.get_by_label("Summary")).to_have_value("Unsaved summary")
    assert not Review.objects.exists()
