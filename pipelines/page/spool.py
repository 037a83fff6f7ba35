"""The table, which metricssink writes to the disk as CSV while the source runs."""

import os
import tempfile
from collections.abc import Iterator

import cudamatrix

CHUNK = 1 << 16


class Spool:
    def __init__(self, path: str | None) -> None:
        """Without a path the file has no name, so that not even a kill leaves it behind. It is not
        in /tmp, which is often memory."""
        self._path = path
        self._folder = os.environ.get("TMPDIR") or "/var/tmp"
        self._file = open(path, "xb+") if path else tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115
        self._start = 0  # of the rows that are downloaded; 0 is after the header
        self.location = f"/dev/fd/{self._file.fileno()}"

    @property
    def name(self) -> str:
        """For messages."""
        return self._path or f"the table in {self._folder}"

    @property
    def sink(self) -> cudamatrix.Element:
        return cudamatrix.Element(
            "metricssink", location=self.location, format="csv", append=True, wall_clock=True
        )

    @property
    def size(self) -> int:
        return os.fstat(self._file.fileno()).st_size - self._start

    def _read(self, start: int, end: int) -> bytes:
        return os.pread(self._file.fileno(), min(end - start, CHUNK), start)

    def _end_of_rows(self) -> int:
        """A row that is just being written does not count."""
        size = self._start + self.size
        start = max(0, size - CHUNK)
        return start + self._read(start, size).rfind(b"\n") + 1

    def clear(self) -> None:
        self._start = self._end_of_rows()

    def download(self) -> tuple[int, Iterator[bytes]]:
        """The length of the table as it is now, and its parts."""
        start, end = self._start, self._end_of_rows()
        header = self._read(0, start).partition(b"\n")

        def parts() -> Iterator[bytes]:
            yield header[0] + header[1]
            yield from (self._read(at, end) for at in range(start, end, CHUNK))

        return len(header[0] + header[1]) + end - start, parts()

    def close(self) -> None:
        if self._path and self._start + self.size == 0:
            os.unlink(self._path)
        self._file.close()
