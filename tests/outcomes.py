"""A pytest plugin for tests/run: writes each test's outcome at once, so that a crash loses none."""

from collections import defaultdict

import pytest

LONGEST = ("test_simulated_gpu.py", "test_contract.py", "test_kernels.py", "test_cluster.py")


class Outcomes:
    def __init__(self, path):
        self._path = path
        self._phases = defaultdict(set)

    def _write(self, outcome):
        with open(self._path, "a", encoding="ascii") as file:
            print(outcome, file=file)

    def pytest_collectreport(self, report):
        if not report.passed:
            self._write(report.outcome)

    def pytest_runtest_logreport(self, report):
        self._phases[report.nodeid].add(report.outcome)
        if report.when not in ("setup", "call"):  # the teardown, or the crash of a worker
            phases = self._phases.pop(report.nodeid)
            self._write(min(phases, key=["failed", "skipped", "passed"].index))


def pytest_addoption(parser):
    parser.addoption("--outcomes", help="the file that gets a line for each test")


@pytest.hookimpl(trylast=True)
def pytest_configure(config):
    if not hasattr(config, "workerinput"):  # xdist's workers report to the first process
        config.pluginmanager.register(Outcomes(config.getoption("outcomes")))


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    """A long file that began last would leave the other workers idle."""
    if hasattr(config, "workerinput"):
        items.sort(key=lambda item: item.path.name not in LONGEST)
