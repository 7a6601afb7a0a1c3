"""The staff console in Chromium, against the real server and worker."""

import json
import re
import shutil

import pytest
from playwright.sync_api import expect

from tests.browser.steps import accessibility_faults, log_in, spills_on_a_phone
from tests.tasks import PUBLIC, PUBLIC_ONLY, RIGHT, WORKSPACE, write_files, write_task

PASSWORD = "correct horse"
VENDOR = {"vendor/table.py": "TABLE = {}\n"}
MARKUP = "<img src=x onerror=alert(1)>"
HIDDEN = {
    "test_more.py": "from calc import add\n\n"
    "def test_larger(record_property):\n"
    "    record_property('score', 1)\n"
    "    assert add(20, 22) == 42\n"
}


def work(code, **others):
    return VENDOR | {"calc.py": code} | others


def zipped(folder, works):
    for task, files in works.items():
        write_files(folder / task, files)
    return shutil.make_archive(folder, "zip", folder)


def upload_attempts(page, url, participant, archive, identity="declared"):
    page.goto(f"{url}/campaigns/sums/upload/")
    page.get_by_label("File", exact=True).set_input_files(archive)
    page.get_by_label("Participant").fill(participant)
    page.get_by_label("Identity").select_option(identity)
    page.get_by_role("button", name="Upload and verify").click()
    # No reload follows: the page has to bring the verdicts in by itself.
    expect(page.get_by_role("heading", name=re.compile(r"^(\d) of \1 verified"))).to_be_visible()


@pytest.fixture(scope="module")
def site(install, browser, tmp_path_factory):
    """A campaign and its verdicts, all made through the pages."""
    folder = tmp_path_factory.mktemp("uploads")
    keys = {"workspace": WORKSPACE | VENDOR, "scope": {"deny": ["vendor/"]}}
    for task in ("add", "sum"):
        write_task(folder / "tasks" / task, id=task, public=PUBLIC, hidden=HIDDEN, **keys)
    cacb = install()
    cacb("user", "add", "staff", "--role", "staff", "--password-stdin", input=PASSWORD)
    with cacb.serving(), browser.new_context() as context:
        context.set_default_timeout(120_000)
        page = context.new_page()
        log_in(page, cacb.url, "staff", PASSWORD)
        page.get_by_role("link", name="New campaign").click()
        page.get_by_label("Campaign").fill("sums")
        tasks = shutil.make_archive(folder / "tasks", "zip", folder / "tasks")
        page.get_by_label("Tasks", exact=True).set_input_files(tasks)
        page.get_by_role("button", name="Upload and freeze").click()
        page.get_by_text("Froze version 1 of sums").wait_for()
        cacb.freeze_page = page.url

        noisy = f"def add(a, b):\n    print({MARKUP!r})\n    return 3\n"
        sly = {"add": work(noisy), "sum": work(RIGHT, **{"vendor/table.py": "TABLE = None\n"})}
        for number, (participant, works, identity) in enumerate(
            [
                ("careful", {"add": work(RIGHT), "sum": work(RIGHT)}, "declared"),
                ("sly", sly, "declared"),
                ("sly", {"add": work(RIGHT)}, "declared"),
                ("unsigned", {"add": work(PUBLIC_ONLY), "sum": work(RIGHT)}, "attested"),
            ]
        ):
            archive = zipped(folder / f"run-{number}", works)
            upload_attempts(page, cacb.url, participant, archive, identity)
        cacb.cookies = context.storage_state()
        page.close()
        yield cacb


@pytest.fixture
def console(site, new_page):
    return new_page(storage_state=site.cookies, base_url=site.url)


def open_cell(page, words):
    page.goto("/campaigns/sums/")
    page.get_by_role("region", name="Tasks", exact=True).get_by_role(
        "link", name=words, exact=True
    ).first.click()
    expect(page.get_by_role("heading", name="Gates")).to_be_visible()
    return page.url


def test_from_login_to_a_failing_case_and_a_forbidden_change(site, page):
    log_in(page, site.url, "staff", PASSWORD)
    page.get_by_role("link", name="sums").click()
    page.get_by_role("link", name="Hidden only").first.click()
    expect(page.locator(".answer")).to_contain_text("FAIL")
    case = page.locator(".case")
    expect(case.get_by_text("test_larger", exact=True)).to_be_visible()
    expect(case.get_by_text("add(20, 22)").first).to_be_visible()
    expect(case.get_by_text(MARKUP)).to_be_visible()
    expect(page.locator("main img")).to_have_count(0)

    page.keyboard.press("f")
    expect(page.locator(".answer")).to_contain_text("vendor/table.py")
    forbidden = page.locator(".file").first
    expect(forbidden.locator("summary")).to_contain_text(re.compile(r"forbidden\s*deny: vendor/"))
    expect(forbidden.locator("tr.added .code")).to_have_text("TABLE = None")


def test_filters_work_from_the_keyboard_and_live_in_the_address(console):
    console.goto("/verdicts/")
    console.get_by_label("Outcome").select_option("FAIL")
    console.get_by_role("heading", name="Verdicts").click()
    console.keyboard.press("/")
    console.keyboard.type("vendor")
    console.keyboard.press("Enter")
    expect(console).to_have_url("/verdicts/?q=vendor&outcome=FAIL")
    expect(console.locator("tbody tr")).to_have_text([re.compile(r"FAIL\s+sum\s+sly")])


def test_two_participants_are_compared_and_the_report_is_exported(console):
    console.goto("/campaigns/sums/")
    expect(console.get_by_role("region", name="Metrics")).to_contain_text("sum 2, n = 2")
    console.get_by_role("link", name="Compare").click()
    console.get_by_label("Participant A").select_option("careful")
    console.get_by_label("Participant B").select_option("sly")
    console.get_by_role("button", name="Compare").click()
    expect(console.get_by_role("heading", name="careful does better on 2 tasks")).to_be_visible()

    console.get_by_text("Export").press("Enter")
    with console.expect_download() as download:
        console.get_by_role("link", name="JSON").click()
    report = json.loads(download.value.path().read_text())
    scores = [(row["participant"], row["kind"], row["pass_at"]["1"]) for row in report["results"]]
    assert scores[:3] == [("careful", "first", 1), ("sly", "first", 0), ("sly", "post-hoc", 0.5)]


def test_a_worker_replays_a_verdict_and_its_digest_is_copied_whole(console):
    open_cell(console, "Pass")
    console.get_by_role("button", name="Replay").click()
    expect(console.locator("#replays .badge")).to_have_text("same")

    console.context.grant_permissions(["clipboard-read", "clipboard-write"])
    console.get_by_role("button", name="Copy the result digest").click()
    expect(console.locator("#announcer")).to_have_text("Copied")
    assert re.fullmatch("sha256:[0-9a-f]{64}", console.evaluate("navigator.clipboard.readText()"))


def test_the_queue_shows_the_worker_and_retries_a_paused_attempt(console):
    console.goto("/queue/")
    expect(console.get_by_text("live", exact=True)).to_be_visible()
    console.get_by_role("button", name="Retry as declared: sum by unsigned").click()
    console.get_by_text("will be verified again").wait_for()
    console.goto("/verdicts/?participant=unsigned&task=sum")
    console.locator("tbody a").first.click()
    expect(console.locator("aside").get_by_text("PASS")).to_be_visible()


def test_every_page_is_accessible_light_and_dark_and_fits_a_phone(site, console, page):
    campaign = "/campaigns/sums/"
    verdicts = [open_cell(console, words) for words in ("Hidden only", "Scope", "Paused")]
    run = console.get_by_role("link", name=re.compile("^Run ")).get_attribute("href")
    addresses = [
        *("/", "/upload/", "/verdicts/", "/queue/", "/users/", "/users/1/", "/hosts/", "/nowhere/"),
        *(campaign + rest for rest in ("", "runs/", "versions/", "upload/", "tasks/add/")),
        f"{campaign}tasks/add/?file=0",
        f"{campaign}compare/?a=careful&b=sly",
        site.freeze_page,
        run,
        *verdicts,
        f"{verdicts[1]}files/0/",
    ]
    page.goto(f"{site.url}/login/")
    faults = accessibility_faults(page)
    for address in addresses:
        console.goto(address)
        console.evaluate("document.querySelectorAll('details:not(.menu)').forEach(d => d.open = 1)")
        faults += accessibility_faults(console)
        if spills_on_a_phone(console):
            faults.append(f"{address} is wider than a phone")
    assert not faults, "\n".join(faults)
