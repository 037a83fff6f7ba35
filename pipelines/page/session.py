"""What all tabs share: the source, the regions, the table and the charts.

No Python stands between the source and the table. The server only looks at the newest frame when a
tab asks, so a slow tab gets fewer pictures and holds up nothing.
"""

import math
import threading
import time
import warnings
from collections.abc import Callable
from typing import Any

import cudamatrix
from page.charts import Charts
from page.player import FASTEST_RATE, MEASURE, Pace, Player
from page.regions import Regions, Size
from page.request import Refusal, Request
from page.spool import Spool
from page.still import Settings, Still

SLOW_RATE = 10  # frames a second, below which a changed region does not wait for the next frame
TABLES_IN_A_TURN = 4  # each change of the regions begins another
WARNING_SECONDS = 10  # on the page
AFTER_AN_ERROR = "The measuring has stopped. The table has all rows up to here."


class Session:
    def __init__(
        self,
        title: str,
        source: cudamatrix.File | cudamatrix.Source,
        regions: Regions,
        spool: Spool,
        measuring: Settings,
        validity: Settings,
        pace: Pace,
        say: Callable[[str], None],
    ) -> None:
        self._title, self._regions, self.spool, self._say = title, regions, spool, say
        self._measuring = measuring | validity
        self._charts = Charts()
        self._charted_serial = 0
        self._changed_before = (0, 0)  # the frames before this one had other regions
        self._warning = ("", -math.inf)
        self._woken = threading.Event()
        self._lock = threading.Lock()  # over all but the still
        self._still_lock = threading.Lock()  # taken first
        self._still = Still(self._measuring, validity)
        self._player = Player(source, self._elements, pace)

    def _measure(self, **more: object) -> cudamatrix.Element:
        regions = self._regions.text or None
        return cudamatrix.Element("cudareduce", regions=regions, **self._measuring, **more)

    def _elements(self) -> list[cudamatrix.Element]:
        # This gate passes every frame. Before one, no element downloads frames ahead.
        gate = cudamatrix.Element("metricsgate", field="count", min=0)
        return [self._measure(name=MEASURE), gate, self.spool.sink]

    @property
    def has_begun(self) -> bool:
        with self._lock:
            return self._player.newest()[0] is not None

    @property
    def error(self) -> str:
        return self._player.error.replace(f'"{self.spool.location}"', self.spool.name)

    def turn(self) -> None:
        """Call it again and again. Raises an error that comes before any frame."""
        with self._lock, warnings.catch_warnings():
            warnings.simplefilter("always", cudamatrix.PipelineWarning)
            warnings.showwarning = self._warn
            try:
                self._chart()
                seconds = self._player.turn()
            except cudamatrix.Error as error:
                self._player.error = str(error)
                if self._player.newest()[0] is None:
                    raise cudamatrix.Error(self.error) from None
                self._say(f"{self.error}\n{AFTER_AN_ERROR} The page stays up until Ctrl+C.")
                seconds = 0
        self._woken.wait(seconds)
        self._woken.clear()

    def _chart(self) -> None:
        for _ in range(TABLES_IN_A_TURN):
            if not (table := self._player.stream.read(0)):
                return
            after_jump = self._charted_serial != self._player.serial
            self._charts.add(table.of(MEASURE), self._regions.ids_by_name(), after_jump)
            self._charted_serial = self._player.serial

    def close(self) -> None:
        """The locks stay taken, so that no request that is still under way goes on."""
        self._still_lock.acquire()
        self._lock.acquire()
        self._player.close()
        self._still.close()

    def _warn(self, message: Warning | str, *_: object, **__: object) -> None:
        self._warning = (str(message), time.monotonic())
        self._say(f"Warning: {message}")

    def answer(self, name: str, request: Request) -> tuple[dict[str, Any], bytes]:
        """To a request of the page: what goes as JSON, and the levels of a picture."""
        try:
            if name == "look":
                return self._look(request)
            with self._lock:
                changed = self._change(name, request)
            self._woken.set()
        except cudamatrix.Error as error:
            raise Refusal(str(error)) from error
        return changed or {}, b""

    def _change(self, name: str, request: Request) -> dict[str, Any] | None:
        player, regions = self._player, self._regions
        actions: dict[str, Callable[[], Any]] = {
            "add": lambda: regions.described(regions.add(request, self._size())),
            "change": lambda: regions.change(request, self._size()),
            "remove": lambda: regions.remove(request),
            "play": player.play,
            "pause": player.pause,
            "step": lambda: player.step(request.whole("by", -1, 1)),
            "go": lambda: player.go(request.whole("position")),
            "pace": lambda: player.set_pace(
                request.number("rate", 0, FASTEST_RATE), request.choice("loop", (False, True))
            ),
            "clear": self._clear,
        }
        if name not in actions:
            raise Refusal("There is no such request.")
        before = regions.text
        answer: dict[str, Any] | None = actions[name]()
        if regions.text != before:
            player.stream.set(MEASURE, regions=regions.text)
            self._changed_before = (player.serial, player.stream.frames_read)
        return answer

    def _size(self) -> Size:
        if not self._still.size:
            raise Refusal("Wait for the first frame.")
        return self._still.size

    def _clear(self) -> None:
        self.spool.clear()
        self._charts = Charts()

    def _look(self, request: Request) -> tuple[dict[str, Any], bytes]:
        player = self._player
        with self._still_lock:
            with self._lock:
                answer = {**self._status(), "charts": self._charts.answer(request.part("charts"))}
                frame, key = player.newest()
                regions, ids = self._regions.text, self._regions.ids_by_name()
                flows = player.state in ("playing", "live") and player.measured_rate > SLOW_RATE
                is_outdated = key < self._changed_before and not flows
            if not frame:
                return answer, b""
            self._still.take(frame, key)
            if is_outdated:
                self._still.measure_again(regions)
            of_the_frame, levels = self._still.answer(request, ids)
        return answer | of_the_frame, levels

    def _status(self) -> dict[str, Any]:
        player = self._player
        warning, since = self._warning
        message = warning if time.monotonic() - since < WARNING_SECONDS else ""
        file = {"position": player.position, "length": player.length, **vars(player.pace)}
        sink = cudamatrix.Element("metricssink", format="csv")
        return {
            "source": self._title,
            "state": player.state,
            "message": f"{self.error}\n{AFTER_AN_ERROR}" if player.error else message,
            "backend": player.backend,
            "measured": player.measured_rate,
            "file": file if player.is_file else None,
            "regions": [self._regions.described(id) for id in self._regions.ids()],
            "table_bytes": self.spool.size,
            "command": cudamatrix.launch_line(player.source, self._measure(), sink),
        }
