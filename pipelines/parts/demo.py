"""Runs cudareduce, cudablockdist and cudatranspose on a file, or on a generated scene."""

import argparse
import itertools
import os
import sys
from collections.abc import Iterable
from pathlib import Path

from cudamatrix import Element, Elements, Error, File
from parts import scene
from parts.endings import run
from parts.files import is_among, table_format, whole_or_nothing
from parts.inputs import Input, Record, open_file
from parts.recipe import Parser, sample, streaming

FRAMES_SHOWN = 10
DISTANCES = ("mean_abs_diff", "wasserstein")
COLUMNS = ("frame", "mean", "stddev", "min", "max", *DISTANCES, "transposed")


def parse_arguments() -> argparse.Namespace:
    parser = Parser(__doc__)
    parser.prog = "pipelines/demo"
    parser.add_file()
    add = parser.add_argument
    add("--table", type=Path, help="save every record: CSV as .csv, HDF5 as .h5, else JSON Lines")
    add("--picture", type=Path, help="save a PNG of one frame; or, as .webm, a film of all")
    add("--frame", type=int, help="the frame of the PNG: a file's first, the scene's last")
    parser.add_backend()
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


def measuring(arguments: argparse.Namespace, frames: Input) -> list[Element]:
    common = {"backend": arguments.backend, "valid_min": None if arguments.file else 1}
    whole = {"name": "whole", "metrics": "stats+mean-profiles+histogram", **common}
    distance = {"name": "distance", **common}
    if not arguments.file:
        parts = {"name": "parts", "metrics": "stats+moments", "regions": scene.REGIONS, **common}
        return [
            Element("cudareduce", **whole, histogram_min=0, histogram_max=4608),
            Element("cudareduce", **parts, threshold=200),
            Element("cudablockdist", **distance, compare="previous"),
        ]
    first = frames.first
    if first["count"] and float(first["min"]) < float(first["max"]) and not frames.is_rgb:
        whole |= {"histogram_min": first["min"], "histogram_max": first["max"]}
    regions = halves(first["width"], first["height"])
    return [Element("cudareduce", **whole), Element("cudablockdist", **distance, regions=regions)]


def picture_branch(arguments: argparse.Namespace, frames: Input, draft: Path) -> Elements:
    film = arguments.picture.suffix.lower() == ".webm"
    chart = "mean" if film or arguments.frame > frames.first["frame"] else None
    if arguments.file:
        title = os.fsencode(Path(arguments.file).name).decode(errors="replace")
        view = Element("matrixview", field=chart, element="whole", saturate=0.1, title=title)
    else:
        style = {"colormap": "inferno", "min": 0, "value_label": "counts"}
        view = Element("matrixview", field=chart, title="Generated scene", **style)
    sink = Element("filesink", location=draft)
    if film:
        return [view, "vp8enc deadline=1 target-bitrate=8000000 ! webmmux", sink]
    up_to = Element("metricsgate", field="frame", max=arguments.frame)
    only = Element("metricsgate", field="frame", min=arguments.frame)
    return [up_to, view, only, "pngenc", sink]


def all_elements(arguments: argparse.Namespace, frames: Input, draft: Path | None) -> Elements:
    table, branch = arguments.table, "t. ! queue"
    saving = table and Element("metricssink", location=table.absolute(), format=table_format(table))
    return [
        [*measuring(arguments, frames), "tee name=t"],
        saving and [branch, saving],
        [branch, picture_branch(arguments, frames, draft)] if draft else None,
        branch,
        Element("cudatranspose", backend=arguments.backend),
        Element("cudareduce", name="turned", backend=arguments.backend),
    ]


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
        fields = of["whole"] | {name: of.get("distance", {}).get(name) for name in DISTANCES}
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


def report(arguments: argparse.Namespace, frames: Input, draft: Path | None) -> None:
    size = "{width}x{height}".format(**frames.first)
    compared = "its left half with its right" if arguments.file else "it with the one before"
    print(f"{arguments.file or 'A generated scene'}: frames of {size}")
    print(f"cudareduce measures each frame, cudablockdist compares {compared},")
    print("and cudatranspose turns it.\n")
    with streaming(frames, all_elements(arguments, frames, draft), progress=True) as stream:
        backend = stream.get("whole", "active_backend")
        records = (record for table in stream for record in table.records())
        count = print_frames(records, [*COLUMNS, *["component"] * frames.is_rgb])
        print(f"\nFrames: {count}. Back end: {backend}.")
    if arguments.table:
        print(f"Saved the table in {arguments.table}")
    if draft and draft.is_file() and draft.stat().st_size == 0:
        raise Error(f"There is no frame {arguments.frame} to draw.")


def main() -> None:
    arguments = parse_arguments()
    location = sample("scene") if arguments.file is None else arguments.file
    frames = open_file(File(location, **arguments.properties))
    if arguments.frame is None:
        arguments.frame = frames.first["frame"] if arguments.file else scene.FRAMES - 1
    if arguments.picture:
        with whole_or_nothing(arguments.picture) as draft:
            report(arguments, frames, draft)
        print(f"Saved the picture in {arguments.picture}")
    else:
        report(arguments, frames, None)
    print("Next: the tutorial, docs/tutorial.md")


if __name__ == "__main__":
    sys.argv[0] = "pipelines/demo"
    run(main)
