"""The system's Chromium, signed in to a running Borso."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from benchmarks.service import KEY

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
DESKTOP = {"width": 1440, "height": 900}
PHONE = {"width": 360, "height": 740}


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


def sign_in(context, url, key=KEY):
    headers = {"X-Borso-Page": "1"}
    assert context.request.post(f"{url}/api/v1/session", data={"key": key}, headers=headers).ok
