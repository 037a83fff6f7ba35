"""A server that is stopped after its test, and one browser for all tests."""

import os
import shutil

import pytest
from serving import Live

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
QUIET += ["--disable-quic", "--no-first-run", "--no-proxy-server"]
QUIET += ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


@pytest.fixture
def live(tmp_path):
    """Starts pipelines/live with these arguments. Its temporary files are the test's."""
    started = []

    def start(*arguments, **options):
        started.append(Live(*arguments, env={**os.environ, "TMPDIR": str(tmp_path)}, **options))
        return started[-1]

    yield start
    for each in started:
        each.kill()


@pytest.fixture(scope="module")
def browser():
    webdriver = pytest.importorskip("selenium.webdriver", reason="there is no python3-selenium")
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        pytest.skip("there is no chromium, or no chromium-driver")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    as_root = ["--no-sandbox"] * (os.geteuid() == 0)  # Chromium's sandbox refuses root
    for flag in ["--headless", "--disable-gpu", "--disable-dev-shm-usage", *QUIET, *as_root]:
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "WARNING"})
    with webdriver.Chrome(
        options=options, service=webdriver.chrome.service.Service(driver)
    ) as chrome:
        yield chrome
