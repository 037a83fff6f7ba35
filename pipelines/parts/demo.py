"""Runs cudareduce, cudablockdist and cudatranspose on a file, or on a generated scene."""

import argparse
import contextlib
import itertools
import re
import sys
from collections.abc import Iterable
from pathlib import Path

from parts import scene
from parts.files import in_utf8, is_among, table_format, whole_or_nothing
from parts.launch import LaunchError, Record, Words, chain, element, print_warnings, records_of
from parts.recipe import Parser, run, sample, say
from parts.source import Source, open_source

FRAMES_SHOWN = 10
COLUMNS = ("frame", "mean", "stddev", "min", "max", "mean_abs_diff", "wasserstein", "transposed")


def parse_arguments() -> argparse.Namespace:
    parser = Parser(__doc__)
    parser.prog = "pipelines/demo"
    parser.add_file()
    add = parser.add_argument
    add("--table", type=Path, help="save every record: CSV as .csv, HDF5 as .h5, else JSON Lines")
    add("--picture", type=Path, help="save a PNG of one frame; or, as .webm, a film of all")
    add("--frame", type=int, help="the frame of the PNG: a file's first, the scene's last")
    add("--backend", choices=["auto", "cuda", "cpu"], default="auto")
    arguments = parser.parse()
    table, picture = arguments.table, arguments.picture
    kind = picture and picture.suffix.lower()
    if picture and kind not in (".png", ".webm"):
        parser.error("--picture must end in .png or .webm")
    if table and not table_format(table):
        parser.error(f"--table cannot write a {table.suffix}")
    if arguments.frame is not None and kind != ".png":
        parser.error("--frame needs a --picture that ends in .png")
    if (table and picture and table.resolve() == picture.resolve()) or any(
        is_among(output, [arguments.file])
        for output in (table, picture)
        if output and arguments.file
    ):
        parser.error("the input, the table and the picture must be different files")
    return arguments


def halves(width: int, height: int) -> str:
    if width > 1:
        left, right = width // 2, width - width // 2
        return (
            f"left,x=0,y=0,width={left},height={height};"
            f"right,x={left},y=0,width={right},height={height}"
        )
    return "left,x=0,y=0,width=1,height=1; right,cells=0:" + str(height - 1)


def measuring(arguments: argparse.Namespace, frames: Source) -> list[Words]:
    common = {"backend": arguments.backend, "valid_min": None if arguments.file else 1}
    whole = {"name": "whole", "metrics": "stats+mean-profiles+histogram", **common}
    distance = {"name": "distance", **common}
    if not arguments.file:
        parts = {"name": "parts", "metrics": "stats+moments", "regions": scene.REGIONS, **common}
        return [
            element("cudareduce", **whole, histogram_min=0, histogram_max=4608),
            element("cudareduce", **parts, threshold=200),
            element("cudablockdist", **distance, compare="previous"),
        ]
    first = frames.first
    if first["count"] and float(first["min"]) < float(first["max"]) and not frames.is_rgb:
        whole |= {"histogram_min": first["min"], "histogram_max": first["max"]}
    regions = halves(first["width"], first["height"])
    return [element("cudareduce", **whole), element("cudablockdist", **distance, regions=regions)]


def picture_branch(arguments: argparse.Namespace, frames: Source, draft: Path) -> Words:
    film = arguments.picture.suffix.lower() == ".webm"
    chart = "mean" if film or arguments.frame > frames.first["frame"] else None
    if arguments.file:
        title = Path(in_utf8(arguments.file)).name
        view = element("matrixview", field=chart, element="whole", saturate=0.1, title=title)
    else:
        style = {"colormap": "inferno", "min": 0, "value_label": "counts"}
        view = element("matrixview", field=chart, title="Generated scene", **style)
    sink = [*element("filesink", location=in_utf8(str(draft))), "async=false"]
    if film:
        return chain(view, ["vp8enc", "deadline=1", "target-bitrate=8000000"], ["webmmux"], sink)
    up_to = element("metricsgate", field="frame", max=arguments.frame)
    only = element("metricsgate", field="frame", min=arguments.frame)
    return chain(up_to, view, only, ["pngenc"], sink)


def whole_pipeline(arguments: argparse.Namespace, frames: Source, draft: Path | None) -> Words:
    progress = ["progressreport", "update-freq=1"]
    words = chain(frames.measured_by(progress, *measuring(arguments, frames)), ["tee", "name=t"])
    branch = ["t.", "!", "queue"]
    if arguments.table:
        location, kind = in_utf8(str(arguments.table.absolute())), table_format(arguments.table)
        words += chain(branch, element("metricssink", location=location, format=kind))
    if draft:
        words += chain(branch, picture_branch(arguments, frames, draft))
    turn = element("cudatranspose", backend=arguments.backend)
    return words + chain(
        branch, turn, element("cudareduce", name="turned", backend=arguments.backend)
    )


class Watcher:
    """Reads gst-launch's own lines: the back end that each element chose, progress, warnings."""

    def __init__(self) -> None:
        self.backends: set[str] = set()

    def __call__(self, line: str) -> None:
        print_warnings(line)
        if chosen := re.search(r"active-backend = \W*(cuda|cpu)", line):
            self.backends.add(chosen[1])
        progress = re.match(r"progressreport\d* \((?!00:00:0[01])(.+?)\):(?:.*\( *(.+ %)\))?", line)
        if progress and progress[2] != "100.0 %":
            done = f"{progress[2]} done" if progress[2] else "still reading"
            say(f"{done} after {progress[1]}")


def print_row(cells: Iterable[object]) -> None:
    texts = ("-" if c is None else f"{c:.6g}" if isinstance(c, float) else str(c) for c in cells)
    widths = [5, *(max(11, len(name)) for name in COLUMNS[1:]), len("component")]
    print(" ".join(text.rjust(width) for text, width in zip(texts, widths)), flush=True)


def rows_of(records: Iterable[Record], columns: list[str]) -> list[list[object]]:
    """One frame's: a row for each of its components."""
    components: dict[str | None, dict[str, Record]] = {}
    for record in records:
        components.setdefault(record.get("component"), {})[record["element"]] = record
    rows = []
    for of in components.values():
        fields = {**of.get("distance", {}), **of["whole"]}
        fields["transposed"] = "{width}x{height}".format(**of["turned"])
        rows.append([fields.get(name) for name in columns])
    return rows


def print_frames(records: Iterable[Record], columns: list[str]) -> int:
    """Prints the first frames and the last, and returns how many there were."""
    count, rows = 0, []
    print_row(columns)
    for _, group in itertools.groupby(records, lambda record: int(record["frame"])):
        rows = rows_of(group, columns)
        count += 1
        for row in rows if count <= FRAMES_SHOWN else []:
            print_row(row)
    if count > FRAMES_SHOWN + 1:
        print_row(["..."])
    for row in rows if count > FRAMES_SHOWN else []:
        print_row(row)
    return count


def measure(arguments: argparse.Namespace, frames: Source, draft: Path | None) -> None:
    size = "{width}x{height}".format(**frames.first)
    compared = "its left half with its right" if arguments.file else "it with the one before"
    print(f"{arguments.file or 'A generated scene'}: frames of {size}")
    print(f"cudareduce measures each frame, cudablockdist compares {compared},")
    print("and cudatranspose turns it.\n")
    watcher = Watcher()
    records = records_of(whole_pipeline(arguments, frames, draft), watcher)
    with contextlib.closing(records):
        count = print_frames(records, [*COLUMNS, *["component"] * frames.is_rgb])
    frames.check_whole()
    print(f"\nFrames: {count}. Back end: {' and '.join(sorted(watcher.backends))}.")
    if arguments.table:
        print(f"Saved the table in {arguments.table}")
    if draft and draft.is_file() and draft.stat().st_size == 0:
        raise LaunchError(f"There is no frame {arguments.frame} to draw.")


def main() -> None:
    arguments = parse_arguments()
    location = sample("scene") if arguments.file is None else arguments.file
    frames = open_source(location, arguments.properties)
    if arguments.frame is None:
        arguments.frame = frames.first["frame"] if arguments.file else scene.FRAMES - 1
    if not arguments.picture:
        measure(arguments, frames, None)
        return
    with whole_or_nothing(arguments.picture) as draft:
        measure(arguments, frames, draft)
    print(f"Saved the picture in {arguments.picture}")


if __name__ == "__main__":
    sys.argv[0] = "pipelines/demo"
    run(main)
