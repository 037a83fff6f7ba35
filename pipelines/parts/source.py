"""Finds the elements that read a user's file."""

import subprocess
import sys
from pathlib import Path

from parts.launch import LaunchError, Record, records_of, setting

SETUP = Path(__file__).parents[2] / "tools" / "setup"


def first_record(source: list[str]) -> Record:
    for record in records_of([*source, "!", "cudareduce", "backend=cpu"]):
        return record
    raise LaunchError("It holds no frame.")


def open_source(path: Path, properties: list[str]) -> tuple[list[str], Record]:
    """The elements that read a file, and the record of its first frame."""
    if path.exists() and not path.is_file():
        raise LaunchError(f"{path} is not a regular file, so it cannot be read twice.")
    location = setting("location", path)
    matrices = ["matrixfilesrc", location, *(setting(*each.split("=", 1)) for each in properties)]
    video = ["filesrc", location, "!", "decodebin", "!", "videoconvert"]
    try:
        return matrices, first_record(matrices)
    except LaunchError as as_matrices:
        for installed in (False, True):
            try:
                return video, first_record(video)
            except LaunchError as as_video:
                if installed or "missing a plug-in" not in str(as_video):
                    raise LaunchError(f"{as_matrices}\nRead as a video: {as_video}") from None
            subprocess.run([SETUP, "video"], stdout=sys.stderr, check=False)
        raise
