"""Steps that the browser tests share."""

from axe_playwright_python.sync_playwright import Axe

PHONE = {"width": 375, "height": 740}


def log_in(page, url, name, password):
    page.goto(f"{url.rstrip('/')}/login/")
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(password)
    page.get_by_role("button", name="Log in").click()
    page.wait_for_url(lambda address: "/login/" not in address)


def accessibility_faults(page):
    """What axe finds serious or critical on the open page: all rules light, then contrast dark."""
    faults = []
    for scheme, rules in (("light", {}), ("dark", {"runOnly": ["color-contrast"]})):
        page.emulate_media(color_scheme=scheme)
        found = Axe().run(page, options={"resultTypes": ["violations"], **rules})
        faults += [
            f"{page.url} ({scheme}): {violation['id']}: {node['html']}"
            for violation in found.response["violations"]
            if violation["impact"] in ("serious", "critical")
            for node in violation["nodes"]
        ]
    page.emulate_media(color_scheme="light")
    return faults


def spills_on_a_phone(page):
    """Whether the open page, as a whole, would have to be scrolled sideways."""
    size = page.viewport_size
    page.set_viewport_size(PHONE)
    width = page.evaluate("document.documentElement.scrollWidth")
    page.set_viewport_size(size)
    return width > PHONE["width"]
