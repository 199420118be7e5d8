from contextlib import ExitStack
from functools import cache

import pytest

from tests.browsers import BROWSERS, WINDOW, Page


@pytest.fixture(scope="session")
def started():
    """Gives a browser by its name. Each starts once, when it is first needed."""
    with ExitStack() as running:

        @cache
        def start(name):
            driver = running.enter_context(BROWSERS[name]())
            driver.set_window_size(*WINDOW)
            return driver

        yield start


@pytest.fixture(params=BROWSERS)
def visit(request, started):
    """Opens a file as a `Page`, in each browser. The test fails if a page reports an error."""
    page = Page(started(request.param))
    yield page.open
    faults = page.faults()
    page.driver.get("about:blank")
    assert faults == []
