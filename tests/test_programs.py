"""Runs the test programs that the meson.build files declare, so that one command counts all."""

import json
import os
import subprocess

import pytest

from support import BUILD, ROOT

SKIPPED = 77
PATIENCE = 4  # times the declared limit, for emulators, sanitizers and busy machines


def declared_tests():
    """Meson's list, with its paths moved to where the build and the sources now lie."""
    info = BUILD / "meson-info"
    if not (info / "intro-tests.json").exists():
        return [pytest.param(None, marks=pytest.mark.skip(reason=f"there is no {info}"))]
    then = json.loads((info / "meson-info.json").read_text())["directories"]
    text = (info / "intro-tests.json").read_text()
    text = text.replace(then["build"], "@BUILD@").replace(then["source"], "@SOURCE@")
    text = text.replace("@BUILD@", json.dumps(str(BUILD))[1:-1])
    text = text.replace("@SOURCE@", json.dumps(str(ROOT))[1:-1])
    programs = [test for test in json.loads(text) if test["name"] != "suite"]  # which runs us
    return [pytest.param(test, id=test["name"]) for test in programs]


@pytest.mark.parametrize("test", declared_tests())
def test_program(test):
    environment = {**os.environ, **test["env"]}
    if "LD_LIBRARY_PATH" in os.environ and "LD_LIBRARY_PATH" in test["env"]:
        environment["LD_LIBRARY_PATH"] += ":" + os.environ["LD_LIBRARY_PATH"]
    done = subprocess.run(
        test["cmd"],
        cwd=test["workdir"] or BUILD,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        timeout=PATIENCE * test["timeout"] if test["timeout"] > 0 else None,
        check=False,
    )
    if done.returncode == SKIPPED:
        pytest.skip(done.stdout.strip().rpartition("\n")[2])
    assert done.returncode == 0, done.stdout
