"""Real Chromium on a real `borso serve`. A test fails if its page logs an error."""

import os
import socket
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from benchmarks.browser import CHROMIUM, DESKTOP, chromium, sign_in
from benchmarks.service import KEY, serving, settle
from tests.web.stock import stock

PATIENCE_MS = 60_000


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on the PATH")
    expect.set_options(timeout=PATIENCE_MS)
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """A stocked archive that is open to visitors. Each test changes only its own part."""
    with socket.create_server(("127.0.0.1", 0)) as museum:
        settings = {
            "visitors": True,
            "public_fields": "title,pattern",
            "allowed_origins": f"http://127.0.0.1:{museum.getsockname()[1]}",
            "visitor_requests_per_minute": 10_000,
            "workers": 1,
        }
        with serving(tmp_path_factory.mktemp("site"), **settings) as api:
            ids = stock(api)
            settle(api, seconds=300)
            yield SimpleNamespace(api=api, url=api.url, ids=ids, museum=museum)


@pytest.fixture
def new_page(browser):
    """`new_page(url, key)` opens a page, signed in if there is a key."""
    contexts, errors = [], []

    def open_page(url, key=None, *, refusals=(), viewport=DESKTOP, **options):
        """`refusals` are the HTTP statuses that the test provokes, which Chromium logs."""

        def log(message):
            provoked = any(f"status of {status}" in message.text for status in refusals)
            if message.type == "error" and not provoked:
                errors.append(f"{message.text} ({message.location['url']})")

        contexts.append(browser.new_context(viewport=viewport, **options))
        contexts[-1].set_default_timeout(PATIENCE_MS)
        if key:
            sign_in(contexts[-1], url.partition("/#")[0], key)
        page = contexts[-1].new_page()
        page.on("console", log)
        page.on("pageerror", lambda error: errors.append(error.stack or error.message))
        page.goto(url)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert errors == []


@pytest.fixture
def visit(new_page, site):
    """`visit(address)` opens a page of the stocked archive as an admin."""
    return lambda address="", key=KEY, **options: new_page(
        f"{site.url}/#/{address}", key, **options
    )
