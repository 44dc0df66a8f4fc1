import shutil
import threading
from contextlib import ExitStack

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="package")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser):
    page, faults = browser.new_page(has_touch=True), []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on(
        "requestfailed", lambda request: "ABORTED" in request.failure or faults.append(request.url)
    )
    page.on(
        "request",
        lambda request: (
            request.url.startswith(("file:", "data:", "blob:", "http://127.0.0.1:"))
            or faults.append(request.url)
        ),
    )
    page.faults = faults
    yield page
    page.close()
    assert [fault for fault in faults if "status of 422" not in fault] == []  # A tile shows it.


@pytest.fixture
def serving():
    """Runs a server until the test ends."""
    with ExitStack() as cleanup:

        def start(server):
            cleanup.enter_context(server)
            threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
            cleanup.callback(server.shutdown)
            return server

        yield start
