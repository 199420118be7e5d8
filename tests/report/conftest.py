import shutil
from pathlib import Path

import pytest

OFFLINE = (
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
)


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    if (program := shutil.which("chromium")) is None:
        pytest.skip("there is no chromium on PATH")
    with api.sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=program, args=OFFLINE)
        yield launched
        launched.close()


@pytest.fixture
def visit(browser):
    """Open a file. The test fails if the page asks for anything but files, or reports an error."""
    context = browser.new_context(viewport={"width": 1200, "height": 900}, offline=True)
    page, faults = context.new_page(), []
    page.on("request", lambda each: each.url.startswith("file:") or faults.append(each.url))
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", faults.append)

    def open_file(path):
        page.goto(Path(path).resolve().as_uri())
        if not path.endswith("index.html"):
            page.locator("#inspector p, #crosshair:not(:empty)").first.wait_for()
        return page

    yield open_file
    context.close()
    assert faults == []
