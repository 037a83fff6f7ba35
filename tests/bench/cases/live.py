"""The page of pipelines/live on a 4K file at full speed, with an HTTP client for a browser."""

import csv
import http.client
import json
import statistics
import subprocess
import sys
import time
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import numpy as np
from rig import Bench, Case, Row, at_least, rate, require, share

PROGRAM = Path(__file__).parents[3] / "pipelines" / "live"
HEIGHT, WIDTH, STACK, LINKS = 2160, 3840, 16, 900
TURNS, SECONDS = 3, 0.4
PICTURE_SECONDS = 1 / 30  # the page asks no more often
LOOK = {"size": [1280, 720], "ends": "extremes", "scale": "linear"}


def write_run(folder: Path) -> np.ndarray:
    """A long run, of links to one stack that is larger than the caches. Every frame is the one
    returned: a noisy beam, and a detector's gap that reads 0."""
    y, x = (np.arange(side, dtype=np.float32) for side in (HEIGHT, WIDTH))
    beam = np.outer(np.exp(-(((y - 1000) / 300) ** 2)), np.exp(-(((x - 1900) / 500) ** 2)))
    light = 100 + 3000 * beam
    noise = np.random.default_rng(0).standard_normal(light.shape, np.float32)
    frame = (light + np.sqrt(light) * noise).astype(np.uint16)
    frame[:, 1000:1010] = 0
    with open(folder / ".stack.npy", "wb") as stack:
        header = {"descr": frame.dtype.str, "fortran_order": False, "shape": (STACK, HEIGHT, WIDTH)}
        np.lib.format.write_array_header_1_0(stack, header)
        stack.writelines([frame] * STACK)
    for number in range(LINKS):
        (folder / f"{number}.npy").symlink_to(".stack.npy")
    return frame


class Tab:
    def __init__(self, address: str) -> None:
        self.host, self.path = urlsplit(address)[1:3]
        self.connection = http.client.HTTPConnection(self.host, timeout=20)
        self.charts: dict[str, Any] = {"fields": ["sum", "mean", "max"], "tier": 1}
        self.seen = None

    def post(self, name: str, members: dict[str, Any]) -> bytes:
        headers = {"Origin": f"http://{self.host}"}
        self.connection.request("POST", self.path + name, json.dumps(members), headers)
        return zlib.decompress(self.connection.getresponse().read())

    def look(self) -> tuple[dict[str, Any], bytes]:
        packed = self.post("look", {**LOOK, "charts": self.charts, "seen": self.seen})
        end = 4 + int.from_bytes(packed[:4], "little")
        answer = json.loads(packed[4:end])
        self.seen = answer.get("picture", {}).get("key", self.seen)
        if points := answer["charts"]["points"]:
            self.charts |= {"series": answer["charts"]["series"], "since": points[-1]["index"]}
        return answer, packed[end:]

    def watch(self) -> float:
        """The pictures in a second."""
        begun = asked = time.monotonic()
        pictures = 0
        while asked < begun + SECONDS:
            pictures += bool(self.look()[1])
            time.sleep(max(0, asked + PICTURE_SECONDS - time.monotonic()))
            asked = time.monotonic()
        return pictures / (asked - begun)

    def table(self) -> list[dict[str, str]]:
        self.connection.request("GET", self.path + "table.csv")
        return list(csv.DictReader(self.connection.getresponse().read().decode().splitlines()))


def page(bench: Bench, backend: str) -> Iterator[Row]:
    if backend == "cuda":
        bench.gpu()
    frame = write_run(folder := bench.folder())
    options = ["--port=0", "--paused", "--rate=0", "--valid-min=1", f"--backend={backend}"]
    command = [sys.executable, PROGRAM, folder, *options]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    server = bench.cleanup.enter_context(subprocess.Popen(command, text=True, **pipes))
    bench.cleanup.callback(server.kill)
    total = str(frame.sum())
    pixels = np.maximum.reduce([frame[y::3, x::3] for y in range(3) for x in range(3)])
    low, high = pixels[pixels > 0].min(), pixels.max()
    expected = np.where(pixels > 0, (pixels / 1 - low) * 254 / (high - low), 255)

    address = server.stdout.readline().strip()
    require(bool(address), "" if address else server.stderr.read())
    tab = Tab(address)
    while not (levels := tab.look()[1]):
        time.sleep(0.1)
    error = np.abs(np.frombuffer(levels, np.uint8) - expected.ravel()).max()
    require(error < 0.51, "the picture is wrong")

    tab.post("play", {})
    time.sleep(SECONDS / 2)
    pictures, edges = [], [time.time_ns()]
    for _ in range(TURNS):
        time.sleep(SECONDS)
        edges.append(time.time_ns())
        pictures.append(tab.watch())
        edges.append(time.time_ns())
    require(tab.look()[0]["state"] == "playing", "the run ended too soon")
    rows = tab.table()
    found = [(int(row["frame"]), row["sum"]) for row in rows]
    require(found == list(enumerate([total] * len(rows))), "a row is missing or wrong")
    times = np.array([row["time"].removesuffix("Z") for row in rows], "M8[ns]").astype(np.int64)
    rates = np.diff(np.searchsorted(times, edges)) / np.diff(edges) * 1e9
    shown = rate(statistics.median(pictures), 1, "pictures/s")
    yield Row(shown, target=at_least(rate(20, 1, "pictures/s")), detail="1280×720 pictures")
    measured, unwatched = (rate(statistics.median(each), 1) for each in (rates[1::2], rates[::2]))
    yield Row(measured, "with no tab", unwatched, share(0.9), "measuring")


def cases() -> Iterator[Case]:
    yield Case("the page, 4K uint16 with a gap, GPU", page, "cuda")
    yield Case("the page, 4K uint16 with a gap, CPU", page, "cpu")
