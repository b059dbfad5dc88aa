"""A real Chromium. A test module imports both `browser` and `page`."""

import shutil

import pytest

BROWSERS = ("chromium", "chromium-browser", "google-chrome")


def chromium_path():
    return next(filter(None, map(shutil.which, BROWSERS)), None)


@pytest.fixture(scope="module")
def browser():
    """Of module scope, because Playwright keeps an event loop running until it is closed."""
    playwright = pytest.importorskip("playwright.sync_api")
    if (program := chromium_path()) is None:
        pytest.skip("no chromium on PATH")
    with playwright.sync_playwright() as driver:
        started = driver.chromium.launch(executable_path=program)
        yield started
        started.close()


@pytest.fixture
def page(browser):
    """`requests` holds every URL asked for but `data:` ones; `problems` holds errors and dialogs."""
    context = browser.new_context(viewport={"width": 1280, "height": 900})
    opened = context.new_page()
    opened.requests, opened.problems = [], []
    opened.on(
        "request", lambda request: request.url.startswith("data:") or opened.requests.append(request.url)
    )
    opened.on("pageerror", lambda error: opened.problems.append(str(error)))
    opened.on("console", lambda line: line.type == "error" and opened.problems.append(line.text))
    opened.on("dialog", lambda dialog: (opened.problems.append(dialog.message), dialog.dismiss()))
    yield opened
    context.close()
