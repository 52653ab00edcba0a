import os
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

PATIENCE = 30_000  # milliseconds, for a machine that is busy with other tests
expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        assert not os.environ.get("CI"), "CI must test the page, and Chromium is not on PATH"
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser):
    """Opens an address in a new tab. A script error, an alert or a request to anywhere else fails the test."""
    context, faults = browser.new_context(), []
    context.set_default_timeout(PATIENCE)

    def visit(address, width=1366, part="review"):
        page, home = context.new_page(), re.match(r"file:.*html|http://[^/]+/", address)[0]
        page.set_viewport_size({"width": width, "height": 650})
        page.on("console", lambda message: "ERR_CONNECTION" in message.text or faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: request.url.startswith((home, "data:")) or faults.append(request.url))
        page.on("dialog", lambda dialog: (faults.append(dialog), dialog.accept()))
        page.goto(f"{address}#{part}")
        return page

    yield visit
    context.close()
    assert faults == []
