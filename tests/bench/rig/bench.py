"""What a case is, and what it is given."""

import contextlib
import ctypes
import functools
import os
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from rig.device import Device
from rig.outcome import Skip, WrongResult
from rig.peers import load_torch
from rig.table import Row

SKIP_STATUS = 77


class Case:
    """A name, and a function that is called as `measure(bench, *arguments)` and yields rows."""

    def __init__(self, name: str, measure: Callable[..., Iterable[Row]], *arguments: Any) -> None:
        self.name, self._measure, self._arguments = name, measure, arguments

    def rows(self, bench: "Bench") -> Iterable[Row]:
        """Checks and measures."""
        return self._measure(bench, *self._arguments)


class Bench:
    """The build, its back ends and its programs."""

    def __init__(self, build: Path) -> None:
        self.build = build
        self.cleanup = contextlib.ExitStack()  # unwound when each case ends
        plugins = [str(build), *filter(None, [os.environ.get("GST_PLUGIN_PATH")])]
        os.environ["GST_PLUGIN_PATH"] = os.pathsep.join(plugins)

    def _built(self, name: str) -> Path:
        path = self.build / "tests" / "bench" / name
        if not path.exists():
            raise Skip(f"{path} is not built")
        return path

    @functools.cached_property
    def library(self) -> ctypes.CDLL:
        """The functions in native/."""
        return ctypes.CDLL(str(self._built("libbench.so")))

    @functools.cached_property
    def _gpu(self) -> Device:
        return Device(self.library, cuda=True)

    def gpu(self) -> Device:
        """The CUDA back end; without a GPU the case is skipped."""
        self.cleanup.callback(self._gpu.release)
        return self._gpu

    def cpu(self, threads: int = 0) -> Device:
        """The CPU back end, newly opened."""
        device = Device(self.library, cuda=False, threads=threads)
        self.cleanup.callback(device.close)
        return device

    def torch(self) -> Any:
        """PyTorch, or None where it is missing or has no GPU."""
        return load_torch()

    def folder(self) -> Path:
        """An empty folder, until the case ends."""
        return Path(self.cleanup.enter_context(tempfile.TemporaryDirectory()))

    def command(
        self, *words: object, env: Mapping[str, str] | None = None, timeout: float = 120
    ) -> str:
        """Runs a command that finds the plugin, and returns what it prints.

        Exit status 77 skips the case and any other but 0 fails it, with the command's last words.
        """
        try:
            done = subprocess.run(
                [str(word) for word in words],
                env={**os.environ, **(env or {})},
                capture_output=True,
                text=True,
                timeout=timeout,
                check=False,
            )
        except FileNotFoundError as error:
            raise Skip(f"{words[0]} is not installed") from error
        except subprocess.TimeoutExpired as error:
            raise WrongResult(f"{words[0]} ran for more than {timeout} s") from error
        if done.returncode != 0:
            why = (done.stderr or done.stdout)[-400:] or f"exit status {done.returncode}"
            raise (Skip if done.returncode == SKIP_STATUS else WrongResult)(why)
        return done.stdout

    def program(self, name: str, *words: object, env: Mapping[str, str] | None = None) -> str:
        """The same for a program that tests/bench/meson.build builds."""
        return self.command(self._built(name), *words, env=env)
