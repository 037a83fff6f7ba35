"""Runs the contract suite's programs, and counts each of their cases as a test.

A process runs all the selected cases of one back end and scenario. A failure ends it, so the cases
after that one get another. One case by hand: build/tests/contract/contract-test -p PATH
"""

import collections
import re
import subprocess

import pytest

from support import BUILD

PROGRAMS = [BUILD / "tests" / "contract" / name for name in ("contract-test", "contract-cuda-test")]
PASSED = re.compile(r"^ok \d+ (\S+)(?: # SKIP (.*))?$", re.MULTILINE)


def run(program, *arguments):
    """The programs bound their own waits."""
    return subprocess.run(
        [program, "--tap", *arguments],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        check=False,
    )


def listed_cases():
    for program in PROGRAMS:
        if not program.exists():
            yield pytest.param(program, None, marks=pytest.mark.skip(reason=f"no {program}"))
            continue
        listing = run(program, "-l")
        assert listing.returncode == 0, listing.stdout
        for path in re.findall(r"^(?:# )?(/\S+)$", listing.stdout, re.MULTILINE):
            marks = [pytest.mark.gpu] if path.startswith("/cuda/") else []
            yield pytest.param(program, path, id=path[1:], marks=marks)


def group_of(path):
    """A CUDA context takes long to create, so all cases of a real GPU share a process."""
    _, backend, scenario, *_ = path.split("/")
    return backend if backend == "cuda" else (backend, scenario)


class Outcomes:
    def __init__(self, paths):
        self._waiting = collections.defaultdict(list)
        self._known = {}
        for path in filter(None, paths):
            self._waiting[group_of(path)].append(path)

    def of(self, program, path):
        """The reason why a case was skipped, and the output of its failure; either may be empty."""
        while path not in self._known:
            self._run(program, self._waiting[group_of(path)])
        return self._known[path]

    def _run(self, program, waiting):
        done = run(program, *(word for path in waiting for word in ("-p", path)))
        self._known |= {path: (reason, "") for path, reason in PASSED.findall(done.stdout)}
        left = [path for path in waiting if path not in self._known]
        if done.returncode != 0 or left:
            # A leak is reported only at the exit, and falls on the last case.
            failed = left.pop(0) if left else waiting[-1]
            self._known[failed] = ("", f"status {done.returncode}\n{PASSED.sub('', done.stdout)}")
        waiting[:] = left


@pytest.fixture(scope="module")
def outcomes(request):
    items = (item for item in request.session.items if item.path == request.path)
    return Outcomes(item.callspec.params["path"] for item in items)


@pytest.mark.parametrize(("program", "path"), list(listed_cases()))
def test_case(outcomes, program, path):
    skipped, failure = outcomes.of(program, path)
    if failure:
        pytest.fail(re.sub(r"\n+", "\n", failure), pytrace=False)
    if skipped:
        pytest.skip(skipped)
