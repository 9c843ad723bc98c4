import os
import shutil
import signal
import subprocess
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

from benchmarks.timing import command


@contextmanager
def editor(results, *options):
    """The running command and its address."""
    arguments = command("review", f"results={results}", "open=false", *options)
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, process.stdout.readline().split()[-1]
        finally:
            process.send_signal(signal.SIGTERM)


@pytest.fixture(scope="package")
def browser():
    if not (program := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, chromium_sandbox=os.geteuid() != 0)


@pytest.fixture
def page(browser):
    with browser.new_context(viewport={"width": 1500, "height": 900}) as context:
        page, errors = context.new_page(), []
        page.on("pageerror", errors.append)
        page.set_default_timeout(10_000)
        yield page
        assert not errors
