"""Browser fixtures. Chromium is found on PATH or at BTD_CHROMIUM, and is required in CI."""

import os
import shutil
import threading
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import Locator, expect, sync_playwright

EXECUTABLE_NAMES = ("chromium", "chromium-browser", "google-chrome", "chrome")
OFFLINE_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
TIMEOUT_MS = 20_000


@pytest.fixture(scope="session")
def browser():
    path = os.environ.get("BTD_CHROMIUM") or next(
        filter(None, map(shutil.which, EXECUTABLE_NAMES)), None
    )
    if not path:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("browser tests need Chromium: put it on PATH or set BTD_CHROMIUM")
    # Playwright runs an event loop in this thread, which Django would reject as an async context.
    os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "true"
    expect.set_options(timeout=TIMEOUT_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=OFFLINE_FLAGS)


@pytest.fixture
def page_load_wait(monkeypatch):
    """Wait for DOMContentLoaded before each action: Playwright may act before scripts run."""

    def wrap_action(action):
        def run_when_loaded(locator, *arguments, **options):
            locator.wait_for(state="attached")
            locator.page.wait_for_load_state("domcontentloaded")
            return action(locator, *arguments, **options)

        return run_when_loaded

    for name in ("check", "click", "fill", "press", "select_option", "set_input_files"):
        monkeypatch.setattr(Locator, name, wrap_action(getattr(Locator, name)))


@pytest.fixture
def blank_page(browser, page_load_wait):
    """A page on which a script error or a CSP violation fails the test."""
    context = browser.new_context(viewport={"width": 1280, "height": 860})
    context.set_default_timeout(TIMEOUT_MS)
    page = context.new_page()
    errors = []
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.on(
        "console",
        lambda message: "Content Security" in message.text and errors.append(message.text),
    )
    yield page
    context.close()
    assert not errors


@pytest.fixture
def page(blank_page, live_server, transactional_db, authenticated_client, settings):
    """A page signed in as `owner`, with a worker running. URLs are `live_server.url + path`."""
    from btd_site.core.jobs import run_worker

    name = settings.SESSION_COOKIE_NAME
    cookie = {
        "name": name,
        "value": authenticated_client.cookies[name].value,
        "url": live_server.url,
    }
    blank_page.context.add_cookies([cookie])
    stop = threading.Event()
    worker = threading.Thread(target=run_worker, args=(stop,))
    worker.start()
    yield blank_page
    blank_page.goto("about:blank")
    stop.set()
    worker.join()


@pytest.fixture
def check_page():
    """Assert that a page passes axe and fits 360 px. Screenshots go to BTD_SCREENSHOTS if set."""

    def check_layout(page, name):
        directory, desktop_size = os.environ.get("BTD_SCREENSHOTS"), page.viewport_size
        page.wait_for_function("() => !document.querySelector('.htmx-request, .htmx-settling')")
        results = Axe().run(page)
        for suffix, size in (("", desktop_size), ("-phone", {"width": 360, "height": 740})):
            page.set_viewport_size(size)
            if directory:
                page.screenshot(path=Path(directory) / f"{name}{suffix}.png", full_page=True)
        overflow = page.evaluate("document.documentElement.scrollWidth - innerWidth")
        page.set_viewport_size(desktop_size)
        assert results.violations_count == 0, results.generate_report()
        assert overflow <= 0, f"{name} is {overflow} px too wide for a phone"

    return check_layout
