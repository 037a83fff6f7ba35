"""Runs the programs in pipelines/ as a user does."""

import csv
import importlib
import sys

import numpy as np

from support import ROOT, gst_launch, run_program

PIPELINES = ROOT / "pipelines"
TIMEOUT = 180

sys.path.insert(0, str(PIPELINES))
samples = importlib.import_module("parts.samples")


def command(name, *arguments):
    return [sys.executable, str(PIPELINES / name), *map(str, arguments)]


def run(name, *arguments, **options):
    return run_program(command(name, *arguments), timeout=TIMEOUT, **options)


def refusal(name, *arguments, **options):
    """What a program that must fail says."""
    done = run(name, *arguments, check=False, **options)
    assert done.returncode > 0
    assert "Traceback" not in done.stderr
    return done.stderr


def columns(text):
    """A CSV table by column, as numbers where they are."""
    header, *rows = csv.reader(text.splitlines())
    cells = np.array([cell or "nan" for row in rows for cell in row], str).reshape(-1, len(header))
    return {
        n: c if n in ("region", "component", "file") else c.astype(float)
        for n, c in zip(header, cells.T)
    }


def table(name, *arguments, **options):
    return columns(run(name, *arguments, **options).stdout)


def noise(*shape, dtype=np.uint16):
    return np.random.default_rng(shape).integers(100, 4000, shape).astype(dtype)


def film(path, encoder="vp8enc ! webmmux", frames=20, source="videotestsrc pattern=snow"):
    caps = "video/x-raw,width=64,height=48"
    gst_launch(f"{source} num-buffers={frames} ! {caps} ! {encoder} ! filesink location={path}")
    return path


def saved(path, array):
    np.save(path, array)
    return path


def generated(name, folder):
    """The array that a recipe takes when it is given no file."""
    getattr(samples, name)(folder / "generated.npy")
    return np.load(folder / "generated.npy")
