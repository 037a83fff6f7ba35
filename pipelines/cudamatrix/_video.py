"""What a file that only a decoder reads is, and whether all of it is there.

GStreamer's demuxers take the end of a file for the end of its film, wherever it comes. So the
container's outermost parts are walked here: each states its size.
"""

import mmap
import os
import re
from collections.abc import Callable
from typing import BinaryIO

# The types that a signature tells. GStreamer finds other video by a search, in arrays too.
SIGNED = re.compile(
    r"video/(webm|x-matroska|quicktime|x-msvideo|ogg|x-flv)|application/(ogg|x-3gp|x-yuv4mpeg)"
    r"|image/(jpeg|webp|jp2|x-portable-pixmap)"
)
SEARCHED = re.compile(r"video/|multipart/|application/(mxf|vnd\.rn-realmedia)")


def _number(file: BinaryIO, size: int) -> int:
    if len(data := file.read(size)) < size:
        raise EOFError
    return int.from_bytes(data, "big")


def _ebml_number(file: BinaryIO) -> int | None:
    """None where it has all its bits set, which stands for an unknown size."""
    first = _number(file, 1)
    more = 8 - first.bit_length()
    if more == 8:
        raise ValueError
    ones = (1 << 7 * (more + 1)) - 1
    value = (first << 8 * more | _number(file, more)) & ones
    return None if value == ones else value


# Each of these reads the head of a part, and returns how many bytes follow it.
def _matroska(file: BinaryIO) -> int:
    _ebml_number(file)
    return _ebml_number(file) or 0  # a live recording's parts lie in one of unknown size


def _quicktime(file: BinaryIO) -> int:
    size, name = _number(file, 4), _number(file, 4).to_bytes(4, "big")
    if size == 0 or not name.isalnum():
        raise ValueError
    return _number(file, 8) - 16 if size == 1 else size - 8


def _riff(file: BinaryIO) -> int:
    if file.read(4) != b"RIFF":
        raise ValueError
    return int.from_bytes(_number(file, 4).to_bytes(4, "big"), "little")


def _ogg(file: BinaryIO) -> int:
    head = _number(file, 27).to_bytes(27, "big")
    if head[:4] != b"OggS":
        raise ValueError
    size = sum(_number(file, head[26]).to_bytes(head[26], "big"))
    ends_stream = head[5] & 4
    return size if ends_stream or file.tell() + size < os.fstat(file.fileno()).st_size else size + 1


def _flv(file: BinaryIO) -> int:
    return 13 if file.tell() == 0 else (_number(file, 4) & 0xFFFFFF) + 11


def _y4m(path: str) -> Callable[[BinaryIO], int]:
    with open(path, "rb") as file:
        head, mark = file.readline(1024), file.tell()
        fields = {word[:1]: word[1:] for word in head.split()}
    width, height = int(fields[b"W"]), int(fields[b"H"])
    shares = {b"420": (2, 2), b"422": (2, 1), b"411": (4, 1), b"444": (1, 1)}
    across, down = shares.get(fields.get(b"C", b"420")[:3], (1, 1))
    size = width * height + 2 * -(-width // across) * -(-height // down)

    def frame(file: BinaryIO) -> int:
        if file.tell() == 0:
            return mark
        if not file.readline(1024).startswith(b"FRAME"):
            raise ValueError
        return size

    return frame


PARTS: dict[str, Callable[[BinaryIO], int]] = {
    "video/webm": _matroska,
    "video/x-matroska": _matroska,
    "video/quicktime": _quicktime,
    "application/x-3gp": _quicktime,
    "video/x-msvideo": _riff,
    "video/ogg": _ogg,
    "application/ogg": _ogg,
    "video/x-flv": _flv,
}


def _jpeg_has_an_end(data: mmap.mmap) -> bool:
    """The segments before the first scan are skipped, since one may hold a whole thumbnail."""
    at = 2
    while data[at : at + 1] == b"\xff" and data[at + 1 : at + 2] != b"\xda":
        at += 2 + int.from_bytes(data[at + 2 : at + 4], "big")
    return data.find(b"\xff\xd9", at) >= 0


def is_cut_short(path: str, caps: str) -> bool:
    size = os.path.getsize(path)
    if caps.startswith("image/jpeg"):
        with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
            return not _jpeg_has_an_end(data)
    if packet := re.search(r"mpegts.*packetsize=\(int\)(\d+)", caps):
        return size % int(packet[1]) != 0
    name = caps.partition(",")[0]
    read_head = _y4m(path) if name == "application/x-yuv4mpeg" else PARTS.get(name)
    if not read_head:
        return False
    with open(path, "rb") as file:
        try:
            while file.tell() < size:
                file.seek(max(0, read_head(file)), os.SEEK_CUR)
        except EOFError:
            return True
        except ValueError:  # what follows is no part of the container
            return False
        return file.tell() > size


def is_8_bit_png(path: str, caps: str) -> bool:
    if not caps.startswith("image/png"):
        return False
    with open(path, "rb") as png:
        return png.read(25)[-1] <= 8
