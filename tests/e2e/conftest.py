"""Chromium, a shared server, and pages that are checked for script errors and external requests."""

import shutil
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.browser import get_button, wait_for_layer_bars
from tests.support.server import run_server
from viewer.server.examples import collect_examples
from viewer.server.inference_executor import warm_up_models

expect.set_options(timeout=30_000)


@pytest.fixture(scope="session", autouse=True)
def preload_models():
    """Load the models first, so that their start-up counts against no page's timeout."""
    warm_up_models()


# Not session-scoped: Playwright keeps an event loop running in this thread until it exits.
@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture(scope="module")
def shared_tab(browser):
    """Reloading one tab reuses its renderer and caches, at under half the cost of a new tab."""
    return browser.new_context().new_page()


@pytest.fixture(scope="module")
def server_url():
    """A local viewer with the two built-in examples."""
    with run_server(collect_examples()[:2]) as url:
        yield url


@pytest.fixture
def visitor(browser, shared_tab):
    """A function that loads a URL in a page, whose `request_urls` lists its requests.

    With `login` or `is_isolated`, the page shares no cookies or storage with other pages.
    """
    hosts_by_page, script_errors = {}, []

    def record_request(request):
        request.frame.page.request_urls.append(request.url)

    def record_error(error):
        script_errors.append(error)

    def open_page(url, width=1366, height=768, login=None, is_isolated=False):
        if login or is_isolated:
            page = browser.new_page()
        else:
            page = shared_tab.context.new_page() if shared_tab in hosts_by_page else shared_tab
        hosts_by_page[page] = urlsplit(url).netloc
        page.set_viewport_size({"width": width, "height": height})
        page.request_urls = []
        page.on("request", record_request)
        page.on("pageerror", record_error)
        page.goto(url)
        if login:
            for input_type, text in zip(("text", "password"), login, strict=True):
                page.fill(f"input[type={input_type}]", text)
            get_button(page, "Login").click()
        expect(page.get_by_text("Synthetic scan")).to_be_visible()
        return page

    yield open_page
    for page in hosts_by_page:
        if page is shared_tab:
            page.unroute_all(behavior="ignoreErrors")
            page.goto("about:blank")
            page.mouse.move(0, 0)
            page.remove_listener("request", record_request)
            page.remove_listener("pageerror", record_error)
        else:
            page.close()
    for page, host in hosts_by_page.items():
        assert {urlsplit(url).netloc for url in page.request_urls} - {""} == {host}
    assert not script_errors


@pytest.fixture
def page(visitor, server_url):
    """A page on the welcome screen."""
    return visitor(server_url)


@pytest.fixture
def example_page(page):
    """A page that shows the synthetic example."""
    page.get_by_text("Synthetic scan").click()
    wait_for_layer_bars(page)
    return page


@pytest.fixture
def oedema_path(write_image, oedema):
    return write_image("oedema_OD.png", oedema)


@pytest.fixture
def healthy_path(write_image, healthy):
    return write_image("healthy_OS.png", healthy)
