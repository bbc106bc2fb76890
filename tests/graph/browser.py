"""The Chromium that is installed on this machine, driven by Playwright."""

import shutil
from contextlib import contextmanager

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu", "--disable-quic"])


def settle(page):
    """Wait until the graph is arranged and drawn."""
    page.evaluate("async () => { while (arranging || view.frame) await new Promise(requestAnimationFrame); }")
