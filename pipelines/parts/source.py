"""Finds the elements that read a user's file."""

import dataclasses
import os
import re
import subprocess
import sys
from pathlib import Path

from parts import video
from parts.files import in_utf8, split_dataset
from parts.launch import LaunchError, Listener, Record, Words, chain, element, records_of

SETUP = Path(__file__).parents[2] / "tools" / "setup"
VIDEO_PROPERTIES = ("first-frame", "num-buffers", "channel")
RGB = "video/x-raw,format={RGB,GBR_10LE,GBR_12LE}"


class ColourError(LaunchError):
    """The file is in colour, and no channel was named."""


@dataclasses.dataclass(frozen=True)
class Source:
    """A file or run that matrixfilesrc reads, or else, where it has caps, a decoder."""

    location: str
    properties: dict[str, str]
    caps: str = ""
    decoder: tuple[str, ...] = ("decodebin", "!", "videoconvert")
    first: Record = dataclasses.field(default_factory=dict)  # of the first frame
    type: str = ""  # of its cells, unless it is a video

    def changed(self, **properties: object) -> "Source":
        texts = {name.replace("_", "-"): str(value) for name, value in properties.items()}
        return dataclasses.replace(self, properties=self.properties | texts)

    def number(self, name: str) -> int | None:
        """None where the property is not set, or is -1."""
        text = self.properties.get(name, "-1")
        if not re.fullmatch("-1|[0-9]+", text):
            raise LaunchError(f"{name} must be a whole number, not {text}.")
        return None if text == "-1" else int(text)

    @property
    def last_frame(self) -> int | None:
        count = self.number("num-buffers")
        return None if count is None else (self.number("first-frame") or 0) + count - 1

    @property
    def is_rgb(self) -> bool:
        return self.first.get("component") == "R"

    @property
    def follows(self) -> bool:
        return self.properties.get("follow", "").lower() in ("true", "t", "yes", "1")

    @property
    def labels(self) -> list[str]:
        """The fields that tell records of this source apart: the file, the axes, the colour."""
        names = list(self.first)
        origin = names[names.index("element") + 1 : names.index("region")]
        return [name for name in origin if name != "component"] + ["component"] * self.is_rgb

    def measured_by(self, *elements: Words) -> Words:
        """The frames that were asked for, with the records of these elements."""
        location = in_utf8(self.location)
        if not self.caps:
            return chain(element("matrixfilesrc", location=location, **self.properties), *elements)
        start, last = self.number("first-frame") or 0, self.last_frame
        channel = self.number("channel")
        return chain(
            element("filesrc", location=location),
            list(self.decoder),
            # This stops the decoding, though a few later frames may yet follow.
            [] if last is None else element("identity", eos_after=last + 2),
            [] if channel is None else chain([RGB], element("cudamap", component=channel)),
            *elements,
            # Last, since a video's frames get their numbers where they are measured.
            element("metricsgate", field="frame", min=start, max=last)
            if start or last is not None
            else [],
        )

    def first_few(self, frames: int) -> "Source":
        return self.changed(num_buffers=min(frames, self.number("num-buffers") or frames))

    def records(
        self, frames: int, listener: Listener | None = None, **more: object
    ) -> list[Record]:
        """The statistics of the first so many frames; `more` is for cudareduce."""
        measure = element("cudareduce", backend="cpu", **more)
        return list(records_of(self.first_few(frames).measured_by(measure), listener))

    def probed(self) -> "Source":
        types = [""]

        def note_type(line: str) -> None:
            types.extend(re.findall(r"GstPad:src: caps = \S+x-matrix.* type=\(string\)(\w+)", line))

        if self.number("num-buffers") == 0 or not (records := self.records(1, note_type)):
            start = self.properties.get("first-frame", "")
            raise LaunchError(f"{self.location} gives no frame {start}".rstrip() + ".")
        return dataclasses.replace(self, first=records[0], type="" if self.caps else types[-1])

    def check_whole(self) -> None:
        """For the end of a run. matrixfilesrc has said so itself."""
        if not self.caps or not video.is_cut_short(self.location, self.caps):
            return
        if self.last_frame is None or not self.changed(first_frame=self.last_frame).records(1):
            raise LaunchError(f"{self.location} is cut short: its last frames are missing.")


@dataclasses.dataclass(frozen=True)
class Camera(Source):
    """Any live source, which is opened only once. Its elements are in `decoder`."""

    may_be_rgb: bool = True

    @property
    def follows(self) -> bool:
        return True

    @property
    def labels(self) -> list[str]:
        has_series = any(re.fullmatch(r"series=(?!1$)\d+", word) for word in self.decoder)
        return ["series"] * has_series + ["component"] * self.may_be_rgb

    def measured_by(self, *elements: Words) -> Words:
        return chain(list(self.decoder), *elements)


def _as_video(location: str, properties: dict[str, str], caps: str) -> Source:
    if others := sorted(set(properties) - set(VIDEO_PROPERTIES)):
        known = ", ".join(VIDEO_PROPERTIES)
        raise LaunchError(
            f"{location} is read by a decoder, which has no {others[0]}: only {known}."
        )
    if caps.startswith("image/") and video.is_cut_short(location, caps):
        raise LaunchError(f"{location} is cut short.")  # a decoder would make up the rest
    source = Source(location, properties, caps)
    try:
        return source.probed()
    except LaunchError as error:
        if not re.search("Missing element|missing a plug-in", str(error)):
            source.changed(num_buffers=-1).check_whole()
            raise
    subprocess.run([SETUP, "video"], stdout=sys.stderr, check=False)
    return source.probed()


def _is_8_bit_png(file: str, caps: str) -> bool:
    if not caps.startswith("image/png"):
        return False
    with open(file, "rb") as png:
        return png.read(25)[-1] <= 8


def open_source(location: str, properties: dict[str, str], colour: bool = True) -> Source:
    """With `colour`, an RGB picture or video is a source of three components; else an error."""
    file, _ = split_dataset(location)
    if file == "-" or (os.path.exists(file) and not (os.path.isfile(file) or os.path.isdir(file))):
        raise LaunchError(f"{file} is not a regular file, so it cannot be read twice.")
    try:
        return Source(location, properties).probed()
    except LaunchError as error:
        refusal = str(error)
    caps = video.media_type(location) if os.path.isfile(location) else ""
    if re.search(r"differ: .* 0 \(red\)", refusal):
        if not (colour and _is_8_bit_png(location, caps)):
            raise ColourError(refusal)
        source = _as_video(location, properties, caps)
    elif caps.startswith(("image/gif", "image/bmp")):
        # decodebin never comes to the end of the one, and hands the other to its decoder in pieces.
        raise LaunchError(f"{location} is a {caps[6:9].upper()}: save it as PNG or TIFF.")
    elif video.SIGNED.match(caps):
        source = _as_video(location, properties, caps)
    elif video.SEARCHED.match(caps) and "not recognised" in refusal:
        try:
            source = _as_video(location, properties, caps)
        except LaunchError as error:
            raise LaunchError(f"{refusal}\nRead as a video: {error}") from None
    else:
        raise LaunchError(refusal)
    if source.is_rgb and not colour:
        raise ColourError(f"{location} is in colour: add channel=0, 1 or 2 for red, green or blue.")
    return source
