"""The table, which metricssink writes to the disk as CSV while the source runs."""

import os
import tempfile
from collections.abc import Iterator

import cudamatrix

CHUNK = 1 << 16


class Spool:
    def __init__(self, path: str | None, keep: bool) -> None:
        """Without a path it is a temporary file, though not in /tmp, which is often memory. Unless
        it is to be kept it has no name, so that not even a kill leaves it behind."""
        folder = os.environ.get("TMPDIR") or "/var/tmp"
        self.path = path
        self.name = path or f"the table in {folder}"  # for messages
        try:
            if path:
                self._fd = os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o666)
            else:
                self._fd, self.path = tempfile.mkstemp(".csv", "cudamatrix-live-", folder)
        except OSError as error:
            advice = "Name another file with --table."
            raise OSError(f"Cannot write {self.name}: {error.strerror}. {advice}") from None
        if self.path and not (path or keep):
            os.unlink(self.path)
            self.path = None
        self._start = 0  # of the rows that are downloaded; 0 is after the header
        self.location = f"/dev/fd/{self._fd}"

    @property
    def sink(self) -> cudamatrix.Element:
        return cudamatrix.Element(
            "metricssink", location=self.location, format="csv", append=True, wall_clock=True
        )

    @property
    def size(self) -> int:
        return os.fstat(self._fd).st_size - self._start

    def _read(self, start: int, end: int) -> bytes:
        return os.pread(self._fd, min(end - start, CHUNK), start)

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
        if self.path and self._start + self.size == 0:
            os.unlink(self.path)
        os.close(self._fd)
