"""The system's Chromium, driven by Playwright."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

PATIENCE = 60_000  # milliseconds; only a failing test waits this long


@pytest.fixture(scope="module")
def browser():
    """For one module: while Playwright runs, Django takes this thread to be an async one."""
    names = (os.environ.get("CACB_TEST_CHROMIUM"), "chromium", "chromium-browser", "google-chrome")
    program = next(filter(None, map(shutil.which, filter(None, names))), None)
    if program is None:
        pytest.fail("Install Chromium, or name it in CACB_TEST_CHROMIUM.")
    expect.set_options(timeout=PATIENCE)
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "true")
        chromium = playwright.chromium.launch(
            executable_path=program, args=["--disable-gpu", "--disable-quic"]
        )
        yield chromium
        chromium.close()


@pytest.fixture
def new_page(browser):
    """Opens pages, each with its own cookies. A script error or a CSP violation fails the test."""
    contexts, problems = [], []

    def note(message):
        if "Content Security Policy" in message.text:
            problems.append(message.text)

    def open_page(**options):
        context = browser.new_context(**options)
        context.set_default_timeout(PATIENCE)
        contexts.append(context)
        page = context.new_page()
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("console", note)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert problems == []


@pytest.fixture
def page(new_page):
    return new_page()
