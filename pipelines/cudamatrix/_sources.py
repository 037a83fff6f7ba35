"""Frames that GStreamer brings: files, videos and cameras."""

import os
import re
from functools import cached_property
from typing import Any, TypeAlias

from . import _video
from ._description import Element, Elements, command_line
from ._errors import ColourError, Error
from ._session import Session

VIDEO_PROPERTIES = ("first_frame", "num_buffers", "channel")
ARRAY_SUFFIXES = (".npy", ".npz", ".h5", ".hdf5", ".nxs", ".tif", ".tiff", ".mrc", ".csv", ".xyz")
RGB = "video/x-raw,format={RGB,GBR_10LE,GBR_12LE}"

Path: TypeAlias = str | bytes | os.PathLike


class Source:
    """Any elements that make frames: `Source("v4l2src ! video/x-raw,format=GRAY8")`."""

    __module__ = "cudamatrix"

    def __init__(self, elements: Elements) -> None:
        self._given = elements

    def __repr__(self) -> str:
        return f"Source({self._given!r})"

    def _elements(self) -> Elements:
        return self._given

    def _range(self) -> tuple[int, int] | None:
        """The first frame and their number, where the elements cannot keep to those themselves."""
        return None

    def _verdict(self, error: Error | None, passed: int) -> Error | None:
        """What went wrong in a run that has ended by itself."""
        return error


def _probe(source: Elements) -> Session:
    """Runs a source up to its first buffer."""
    session = Session(source, None)
    session.library.session_set_range(session.handle, 0, 0)
    session.start()
    session.wait_for_end()
    return session


class File(Source):
    """A file, folder or pattern with the properties of matrixfilesrc: `File(path, first_frame=9)`.

    A video or a JPEG takes `first_frame`, `num_buffers` and `channel`, and is read by the elements
    in `decoder`.
    """

    __module__ = "cudamatrix"

    def __init__(
        self, location: Path, /, *, decoder: str = "decodebin ! videoconvert", **properties: Any
    ) -> None:
        self.location, self.decoder = os.fsdecode(location), decoder
        self.properties = {
            name.replace("-", "_"): value for name, value in properties.items() if value is not None
        }

    def __repr__(self) -> str:
        settings = (f", {name}={value!r}" for name, value in self.properties.items())
        return f"File({self.location!r}{''.join(settings)})"

    def replace(self, **properties: Any) -> "File":
        """The same with these properties changed; None removes one."""
        merged = {"decoder": self.decoder, **self.properties, **properties}
        other = File(self.location, **merged)
        if "_reading" in vars(self) and "channel" not in properties:
            other._reading = self._reading
        return other

    @property
    def follows(self) -> bool:
        """Whether it waits for more frames at its end."""
        return str(self.properties.get("follow")).lower() in ("true", "t", "yes", "1")

    @property
    def media_type(self) -> str:
        """GStreamer's caps for a file that needs a decoder; "" for one that matrixfilesrc reads."""
        return self._reading[0]

    def number(self, name: str) -> int | None:
        """A property that is a whole number; None where it is not set, or is -1."""
        text = str(self.properties.get(name, -1))
        if not re.fullmatch("-1|[0-9]{1,18}", text):
            raise Error(f"{name.replace('_', '-')} must be a whole number, not {text}.")
        return None if text == "-1" else int(text)

    @cached_property
    def _reading(self) -> tuple[str, str]:
        """The media type, and matrixfilesrc's refusal where the type is only a guess."""
        name = self.location
        if name.lower().endswith(ARRAY_SUFFIXES) or not os.path.isfile(name) or self.follows:
            return "", ""
        try:
            refusal = _probe(Element("matrixfilesrc", location=name, **self.properties)).error
        except Error as error:
            refusal = error
        if not refusal:
            return "", ""
        finder = _probe([Element("filesrc", location=name), "typefind"])
        caps = finder.get("typefind", "caps") or ""
        if isinstance(refusal, ColourError):
            return caps if _video.is_8_bit_png(name, caps) else "", ""
        if caps.startswith(("image/gif", "image/bmp")):
            # decodebin never comes to the end of the one, and hands the other on in pieces.
            raise Error(f"{name} is a {caps[6:9].upper()}: save it as PNG or TIFF.")
        if _video.SIGNED.match(caps):
            return caps, ""
        is_guess = _video.SEARCHED.match(caps) and "not recognised" in str(refusal)
        return (caps, str(refusal)) if is_guess else ("", "")

    def _elements(self) -> Elements:
        if not self.media_type:
            return Element("matrixfilesrc", location=self.location, **self.properties)
        if others := sorted(set(self.properties) - set(VIDEO_PROPERTIES)):
            names = f"{others[0]}: only {', '.join(VIDEO_PROPERTIES)}".replace("_", "-")
            raise Error(f"{self.location} is read by a decoder, which has no {names}.")
        if self.media_type.startswith("image/") and self._is_cut_short():
            raise Error(f"{self.location} is cut short.")  # a decoder would make up the rest
        channel = self.number("channel")
        pick = None if channel is None else [RGB, f"cudamap name=channel component={channel}"]
        return [Element("filesrc", location=self.location), self.decoder, pick]

    def _is_cut_short(self) -> bool:
        return _video.is_cut_short(self.location, self.media_type)

    def _range(self) -> tuple[int, int] | None:
        if not self.media_type:
            return None
        count = self.number("num_buffers")
        return self.number("first_frame") or 0, -1 if count is None else count

    def _verdict(self, error: Error | None, passed: int) -> Error | None:
        caps, refusal = self._reading
        if not caps or passed == self.number("num_buffers"):
            return error
        if not (error and (passed or "Missing element" in str(error))) and self._is_cut_short():
            error = Error(f"{self.location} is cut short: its last frames are missing.")
        if error and refusal and not passed:
            return Error(f"{refusal}\nRead as a video: {error}")
        if not error and not passed:
            return Error(f"{self.location} gives no frame {self.number('first_frame') or 0}.")
        return error


def source_of(frames: object) -> Source | None:
    """None for arrays."""
    if isinstance(frames, str | bytes | os.PathLike):
        return File(frames)
    return frames if isinstance(frames, Source) else None


def launch_line(frames: Path | Source, elements: Elements, sink: Elements = "metricssink") -> str:
    """The command that runs these elements into a sink with gst-launch-1.0, quoted for a shell."""
    source = source_of(frames)
    if not source:
        raise TypeError("A command line reads a file or a Source, not arrays.")
    first, count = source._range() or (0, -1)
    stop = Element("identity", eos_after=first + count + 1) if count >= 0 else None
    skip = Element("metricsgate", first_frame=first) if first else None
    return command_line([source._elements(), stop, skip, elements, sink])
