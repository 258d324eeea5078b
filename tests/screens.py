"""Fixtures for a browser."""

import logging
import os
import re
import shutil
from contextlib import contextmanager

import pytest
from looking import PHONE


def program(name, *other_names):
    path = next(filter(None, map(shutil.which, (name, *other_names))), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return path


def chromium_options():
    # Chromium looks up its maker's hosts at every start.
    rules = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    return {"executable_path": program("chromium"), "args": [rules]}


@pytest.fixture(scope="session")
def browser():
    pytest.importorskip("flask")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(**chromium_options())


@contextmanager
def tab(browser, **device):
    """It may raise no script error, and load nothing from elsewhere."""
    faults = []
    with browser.new_context(**device) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
        page.on("request", lambda r: r.url.startswith(("http://127.0.0.1:", "data:")) or faults.append(r.url))
        yield page
    assert not faults


@pytest.fixture
def page(browser):
    with tab(browser, viewport={"width": 1280, "height": 800}) as page:
        yield page


@pytest.fixture
def phone(browser):
    with tab(browser, **PHONE) as page:
        yield page


@pytest.fixture
def served_url(caplog):
    """Call it for the address that the live view has just announced."""
    pytest.importorskip("flask")
    caplog.set_level(logging.INFO, "streamshape")
    return lambda: re.findall(r"http://\S+", caplog.text)[-1]
