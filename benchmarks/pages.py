"""Each page in Chromium, from its address to its content, beside its own requests alone."""

import time

from benchmarks.browser import DESKTOP, chromium, sign_in

PICTURES = "[...document.images].filter(image => image.naturalWidth).length >= %d"
DRAWN = "!!document.querySelector('main:not([aria-busy]) %s')"


def measure(b, keyword):
    concept = b.get("/concepts").json()["items"][0]["id"]
    shown = {
        "first": ("", PICTURES % 12),
        "similar images": (f"?image={b.ids[0]}", PICTURES % 12),
        "keyword search": (f"?q={keyword}", PICTURES % 12),
        "an image": (f"image?id={b.ids[0]}", PICTURES % 1),
        "concepts": ("concepts", DRAWN % "h1"),
        "review": (f"review?id={concept}", PICTURES % 1),
        "duplicates": ("duplicates", DRAWN % "h1"),
        "map": ("map", DRAWN % "canvas"),
    }
    with chromium() as browser:
        context = browser.new_context(viewport=DESKTOP)
        sign_in(context, b.client.url)
        for name, (address, is_ready) in shown.items():
            with context.new_page() as page:
                _row(b, page, f"Page: {name}", f"{b.client.url}/#/{address}", is_ready)


def _row(b, page, name, url, is_ready):
    asked = []
    page.on("response", lambda answer: asked.append(answer.url))

    def show(_):
        page.goto("about:blank")
        page.goto(url)
        deadline = time.monotonic() + 30
        while not page.evaluate(is_ready):
            assert time.monotonic() < deadline, f"{url} did not load"

    show(0)
    requests = [each for each in dict.fromkeys(asked) if "/api/v1/" in each]
    thumbnails = [each for each in requests if "/thumbnail" in each]
    requests = [each for each in requests if each not in thumbnails[12:]]

    def bare(_):
        page.goto("about:blank")
        page.goto(f"{b.client.url}/healthz")
        for each in requests:
            b.client.get(each).raise_for_status()

    b.row(name, show, bare, "a blank page, and its requests", runs=5)
