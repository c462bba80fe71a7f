"""Frame times of the grid and the map with the 5,404 images of `architecture`, in Chromium.

Each movement is made once a frame, with thumbnails arriving as they would. A page that moves
nothing is the floor. Without a GPU, Chromium also paints on the processor.
"""

import argparse
import tempfile

import numpy as np

from benchmarks.browser import DESKTOP, chromium, sign_in
from benchmarks.service import COLLECTIONS, serving, settle

FRAMES = 300
RECORD = """async (frames) => {
  const frame = document.querySelector(".pannable");
  const wheel = (deltaY) =>
    frame.dispatchEvent(new WheelEvent("wheel", { deltaY, clientX: 700, clientY: 450 }));
  const times = [];
  for (let n = 0; n <= frames; n++) {
    times.push(await new Promise(requestAnimationFrame));
    %s;
  }
  return times;
}"""


def report(page, name, movement):
    devtools = page.context.new_cdp_session(page)
    devtools.send("Performance.enable", {"timeDomain": "threadTicks"})

    def busy():
        metrics = devtools.send("Performance.getMetrics")["metrics"]
        return next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")

    before = busy()
    intervals = np.diff(page.evaluate(RECORD % movement, FRAMES))
    median, slow = np.percentile(intervals, [50, 95])
    print(f"| {name} | {median:.1f} | {slow:.1f} | {(busy() - before) * 1000 / FRAMES:.1f} |")


def measure(page, url):
    print("| Movement | Median frame, ms | 95th percentile, ms | Main thread's CPU, ms a frame |")
    print("|---|---|---|---|")
    page.goto(url)
    page.wait_for_selector(".tile")
    report(page, "None (the floor)", "")
    report(page, "Grid: scroll 1,800 pixels a second", "scrollBy(0, 30)")
    page.locator(".tile > a").first.focus()
    page.keyboard.press("Space")
    page.get_by_role("button", name="Select all").click()
    page.get_by_text("5,404 selected").wait_for()
    report(page, "Grid: the same, all loaded and selected", "scrollBy(0, 30)")
    page.goto(f"{url}/#/map")
    page.wait_for_selector("canvas")
    report(page, "Map: redraw all of it", "wheel(n % 2 ? 1 : -1)")
    report(page, "Map: zoom in 20 times and out", "wheel(n < frames / 2 ? -8 : 8)")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="A data folder to keep, which saves the import next time.")
    with tempfile.TemporaryDirectory() as temporary:
        data = parser.parse_args().data or temporary
        with serving(data, COLLECTIONS / "architecture" / "images") as api:
            settle(api)
            with chromium() as browser:
                context = browser.new_context(viewport=DESKTOP)
                context.set_default_timeout(120_000)
                sign_in(context, api.url)
                measure(context.new_page(), api.url)


if __name__ == "__main__":
    main()
