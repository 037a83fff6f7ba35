"""Runs the source: a live one as it comes, and a file at a chosen rate, frame by frame, or from
any place."""

import collections
import dataclasses
import time
from collections.abc import Callable

import cudamatrix
from page.request import Refusal

MEASURE = "measure"  # the element's name
FASTEST_RATE = 1_000_000
RATE_SECONDS = 2  # over which the frames are counted
SHORTEST_TURN, LONGEST_TURN = 0.01, 0.05  # seconds


@dataclasses.dataclass
class Pace:
    """How a file is played."""

    rate: float  # frames a second; 0 is as fast as it goes
    loop: bool
    playing: bool


def _from(file: cudamatrix.File, start: int) -> cudamatrix.File:
    """The same without its first so many frames."""
    first, count = file.number("first_frame") or 0, file.number("num_buffers")
    return file.replace(first_frame=first + start, num_buffers=count and count - start)


class Player:
    """One thread at a time may use it."""

    def __init__(
        self,
        source: cudamatrix.File | cudamatrix.Source,
        elements: Callable[[], list[cudamatrix.Element]],
        pace: Pace,
    ) -> None:
        self.source, self._elements = source, elements
        self.is_file = isinstance(source, cudamatrix.File) and not source.follows
        self.pace = pace
        self.length: int | None = None
        self.error = ""
        self.serial = 0  # of the stream, which is a new one after each jump
        self._kept: tuple[cudamatrix.Frame | None, tuple[int, int]] = (None, (0, 0))
        self._open(0)
        self._flow()

    @property
    def state(self) -> str:
        if self.error:
            return "failed"
        if self.stream.ended and not self._loops:
            return "ended"
        if not self.is_file:
            return "live" if self.stream.frames_read else "waiting"
        return "playing" if self.pace.playing else "paused"

    @property
    def _loops(self) -> bool:
        return self.is_file and self.pace.playing and self.pace.loop and self.length != 1

    @property
    def position(self) -> int:
        """Of the last frame that has gone to be measured, or else of the first that will."""
        return self._start + max(self.stream.frames_read - 1, 0)

    @property
    def measured_rate(self) -> float:
        (begun, first), (now, last) = self._counts[0], self._counts[-1]
        return (last - first) / (now - begun) if now > begun else 0

    def newest(self) -> tuple[cudamatrix.Frame | None, tuple[int, int]]:
        """The frame that was measured last, with its stream's serial and its index in that."""
        if frame := self.stream.newest():
            self._kept = frame, (self.serial, frame.index)
        return self._kept

    def play(self) -> None:
        self._need_file()
        if self.error or self.stream.ended:
            self._jump(0)
        self.pace.playing = True
        self._flow()

    def pause(self) -> None:
        self._need_file()
        if self.pace.playing:
            self.pace.playing = False
            self.stream.pause()
            if not self.stream.frames_read:
                self.stream.step()

    def step(self, by: int) -> None:
        self.pause()
        if by < 0 and self.position > 0:
            self.go(self.position - 1)
        elif by > 0:
            self.stream.step()

    def go(self, position: int) -> None:
        self._need_file()
        if position > max((self.length or 0) - 1, self.position):
            raise Refusal("That place is past the end of the file.")
        self.pace.playing = self.state == "playing"
        self._jump(position)
        self._flow()

    def set_pace(self, rate: float, loop: bool) -> None:
        self._need_file()
        self.pace.rate, self.pace.loop = rate, loop
        if self.pace.playing:
            self._flow()

    def turn(self) -> float:
        """Lets in the frames that are due. Returns the seconds until its next turn."""
        now, count = time.monotonic(), self.stream.frames_read
        if count != self._counts[-1][1] or now - self._counts[-1][0] > RATE_SECONDS:
            self._counts.append((now, count))
        while len(self._counts) > 2 and now - self._counts[1][0] > RATE_SECONDS:
            self._counts.popleft()
        if self.stream.ended and not self.error:
            self.length = self._start + count  # of a video, the total was at best an estimate
        elif self.is_file and self.length is None and (total := self.stream.total_frames):
            self.length = self._start + total
        if self.state == "playing" and self.stream.ended:
            if not self.pace.rate or now >= self._due:
                self.play()
        elif self.state == "playing" and self.pace.rate:
            # What the measuring could not keep up with is not made up for later.
            waiting = self._allowed - count
            due = int((now - self._due) * self.pace.rate) + 1 if now >= self._due else 0
            self._due += due / self.pace.rate
            if (allowed := min(due, int(2 * LONGEST_TURN * self.pace.rate) + 1 - waiting)) > 0:
                self._allowed += allowed
                self.stream.step(allowed)
            return min(max(self._due - now, SHORTEST_TURN), LONGEST_TURN)
        return LONGEST_TURN

    def close(self) -> None:
        """The frames that are being measured still get their rows."""
        self.stream.pause()
        self.stream.close()

    def _need_file(self) -> None:
        if not self.is_file:
            raise Refusal("A live source cannot be paused or wound.")

    def _open(self, start: int) -> None:
        source = self.source
        if start and isinstance(source, cudamatrix.File):
            source = _from(source, start)
        self.stream = cudamatrix.Stream(
            source, self._elements(), paused=self.is_file, hold_newest=True
        )
        self.backend = self.stream.get(MEASURE, "active-backend")
        self._start, self.error = start, ""
        self._counts = collections.deque([(time.monotonic(), 0)])
        self.serial += 1

    def _jump(self, position: int) -> None:
        self.close()
        self.newest()
        self._open(position)

    def _flow(self) -> None:
        """Has the frames flow as they now should. A stream that is paused still gives its first."""
        if not self.is_file:
            return
        if self.pace.playing and not self.pace.rate:
            self.stream.resume()
            return
        self.stream.pause()
        self.stream.step()
        self._allowed = self.stream.frames_read + 1
        self._due = time.monotonic() + 1 / (self.pace.rate or 1)
