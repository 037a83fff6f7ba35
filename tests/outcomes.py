"""A pytest plugin for tests/run: writes each test's outcome at once, so that a crash loses none."""

import pytest


class Outcomes:
    def __init__(self, path):
        self._path = path
        self._phases = set()

    def _write(self, outcome):
        with open(self._path, "a", encoding="ascii") as file:
            print(outcome, file=file)

    def pytest_collectreport(self, report):
        if not report.passed:
            self._write(report.outcome)

    def pytest_runtest_logreport(self, report):
        self._phases.add(report.outcome)
        if report.when == "teardown":
            self._write(min(self._phases, key=["failed", "skipped", "passed"].index))
            self._phases.clear()


def pytest_addoption(parser):
    parser.addoption("--outcomes", help="the file that gets a line for each test")


@pytest.hookimpl(trylast=True)
def pytest_configure(config):
    config.pluginmanager.register(Outcomes(config.getoption("outcomes")))
