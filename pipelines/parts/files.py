"""Files: temporary ones, and outputs."""

import contextlib
import functools
import glob
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path


@functools.cache
def _scratch() -> tempfile.TemporaryDirectory:
    return tempfile.TemporaryDirectory(prefix="cudamatrix-")


def remove_temporaries() -> None:
    if _scratch.cache_info().currsize:
        _scratch().cleanup()


def temporary(write: Callable[[Path], None], name: str = "generated.npy") -> str:
    """A file that lasts as long as this program."""
    path = Path(tempfile.mkdtemp(dir=_scratch().name), name)
    write(path)
    return str(path)


def split_dataset(location: str) -> tuple[str, str]:
    """FILE::/dataset as the file and the rest, unless a file has that very name."""
    file, mark, dataset = location.partition("::")
    return (location, "") if os.path.lexists(location) else (file, mark + dataset)


def _files_of(location: str) -> Iterable[str]:
    file, _ = split_dataset(location)
    if os.path.isdir(file):
        return (entry.path for entry in os.scandir(file))
    return [file] if os.path.exists(file) else glob.iglob(file)


def is_among(path: Path, locations: Iterable[str]) -> bool:
    """Whether a file, under any name, is one of those that the locations name."""
    files = (file for each in locations for file in _files_of(each) if os.path.exists(file))
    return path.is_file() and any(path.samefile(file) for file in files)


def table_format(path: Path) -> str | None:
    """What metricssink is to write under a name; None for the name of a file of frames."""
    suffix = path.suffix.lower()
    if suffix in (".npy", ".npz", ".tif", ".tiff", ".png", ".webm"):
        return None
    return {".csv": "csv", ".h5": "hdf5", ".hdf5": "hdf5", ".nxs": "hdf5"}.get(suffix, "jsonl")


@contextlib.contextmanager
def whole_or_nothing(path: Path) -> Iterator[Path]:
    """A draft to write, which takes the file's place only if nothing goes wrong."""
    if path.exists() and not path.is_file():
        yield path
        return
    target = path.resolve()
    if not os.access(target if target.exists() else target.parent, os.W_OK):
        raise OSError(f"Cannot write {path}: it is read-only, or its folder is missing.")
    draft = target.with_name(f".cudamatrix-{os.urandom(6).hex()}")
    draft.touch(exist_ok=False)
    try:
        if target.exists():
            shutil.copymode(target, draft)
        yield draft
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
