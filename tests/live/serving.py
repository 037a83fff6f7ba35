"""Runs pipelines/live as a user does, and talks to it as the page does."""

import csv
import http.client
import importlib
import io
import json
import signal
import subprocess
import sys
import time
import zlib
from urllib.parse import urlsplit

import numpy as np

from support import ROOT

TIMEOUT = 60
LOOK = {
    "size": [800, 600],
    "ends": "extremes",
    "scale": "linear",
    "charts": {"fields": [], "tier": 0},
}


def imported(name):
    """A module of pipelines/."""
    if str(ROOT / "pipelines") not in sys.path:
        sys.path.insert(0, str(ROOT / "pipelines"))
    return importlib.import_module(name)


def command(*arguments):
    return [sys.executable, str(ROOT / "pipelines" / "live"), "--port", "0", *map(str, arguments)]


def noise(*shape, dtype=np.uint16):
    return np.random.default_rng(shape).integers(100, 4000, shape).astype(dtype)


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text, newline="")))


def eventually(look):
    """What `look` gives, once that is true."""
    deadline = time.monotonic() + TIMEOUT
    while not (found := look()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.03)
    return found


class Refused(Exception):
    pass


class Live:
    def __init__(self, *arguments, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "errors": "replace"}
        self.process = subprocess.Popen(command(*arguments), **pipes, **options)
        self.address = self.process.stdout.readline().strip()
        assert self.address.startswith("http://127.0.0.1:"), self.process.communicate()[1]
        self.host, self.path = urlsplit(self.address)[1:3]

    def interrupt(self):
        """Its exit status after Ctrl+C, and all that it said."""
        self.process.send_signal(signal.SIGINT)
        said = self.process.communicate(timeout=TIMEOUT)[1]
        assert "Traceback" not in said
        return self.process.returncode, said

    def kill(self):
        if self.process.returncode is None:
            self.process.kill()
            assert "Traceback" not in self.process.communicate()[1]

    def fetch(self, path, body=None, **headers):
        """The status and the body. A path that begins with a slash goes without the secret."""
        headers = {"Origin": f"http://{self.host}", **headers}
        connection = http.client.HTTPConnection(self.host, timeout=TIMEOUT)
        try:
            connection.request(
                "GET" if body is None else "POST",
                path if path.startswith("/") else self.path + path,
                body,
                {name: value for name, value in headers.items() if value is not None},
            )
            response = connection.getresponse()
            return response.status, response.read()
        finally:
            connection.close()

    def send(self, path, /, **members):
        status, body = self.fetch(path, json.dumps(members))
        if status != 200:
            raise Refused(body.decode())
        body = zlib.decompress(body)
        end = 4 + int.from_bytes(body[:4], "little")
        answer = json.loads(body[4:end])
        if picture := answer.get("picture"):
            shape = (-1, picture["height"], picture["width"])
            answer["levels"] = np.frombuffer(body[end:], np.uint8).reshape(shape)
        return answer

    def look(self, **members):
        return self.send("look", **LOOK | members)

    def look_at(self, frame=None, state=None, **members):
        """The first look that has this frame, or any, and this state."""

        def look():
            answer = self.look(**members)
            number = answer.get("frame", {}).get("origin", {}).get("frame")
            is_there = number is not None and frame in (None, int(number))
            return is_there and state in (None, answer["state"]) and answer

        return eventually(look)

    def table(self):
        status, body = self.fetch("table.csv")
        assert status == 200
        return rows_of(body.decode())
