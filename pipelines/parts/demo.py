"""Runs cudareduce, cudablockdist and cudatranspose on a file, or on a generated scene."""

import argparse
import itertools
import os
import re
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

from parts import scene
from parts.launch import LaunchError, Record, records_of, setting
from parts.recipe import Parser
from parts.source import open_source

FRAMES_SHOWN = 10
COLUMNS = ("frame", "mean", "stddev", "min", "max", "mean_abs_diff", "wasserstein", "transposed")


def parse_arguments() -> argparse.Namespace:
    parser = Parser(__doc__)
    parser.prog = "pipelines/demo"
    parser.add_file()
    add = parser.add_argument
    add("--table", type=Path, help="save every record: as CSV if it ends in .csv, else JSON Lines")
    add("--picture", type=Path, help="save a PNG of one frame; or, as .webm, a film of all")
    add("--frame", type=int, help="the frame of the PNG: a file's first, the scene's last")
    add("--backend", choices=["auto", "cuda", "cpu"], default="auto")
    arguments = parser.parse()
    if arguments.picture and arguments.picture.suffix.lower() not in (".png", ".webm"):
        parser.error("--picture must end in .png or .webm")
    paths = [
        path.resolve() for path in (arguments.file, arguments.table, arguments.picture) if path
    ]
    if len(set(paths)) < len(paths):
        parser.error("the file, the table and the picture must be different files")
    return arguments


def halves(width: int, height: int) -> str:
    if width > 1:
        left, right = width // 2, width - width // 2
        return (
            f"left,x=0,y=0,width={left},height={height};"
            f"right,x={left},y=0,width={right},height={height}"
        )
    return "left,x=0,y=0,width=1,height=1; right,cells=0:" + str(height - 1)


def measuring(arguments: argparse.Namespace, first: Record) -> list[str]:
    common = [f"backend={arguments.backend}", *([] if arguments.file else ["valid-min=1"])]
    words = ["!", "cudareduce", "name=whole", "metrics=stats+mean-profiles+histogram", *common]
    if arguments.file:
        if first["count"] and first["min"] < first["max"]:
            words += [f"histogram-min={first['min']}", f"histogram-max={first['max']}"]
        regions = setting("regions", halves(first["width"], first["height"]))
        return [*words, "!", "cudablockdist", "name=distance", regions, *common]
    words += ["histogram-min=0", "histogram-max=4608"]
    words += ["!", "cudareduce", "name=parts", "metrics=stats+moments", "threshold=200", *common]
    words += [setting("regions", scene.REGIONS)]
    return [*words, "!", "cudablockdist", "name=distance", "compare=previous", *common]


def table_branch(path: Path) -> list[str]:
    kind = "csv" if path.suffix.lower() == ".csv" else "jsonl"
    sink = ["filesink", "buffer-mode=unbuffered", setting("location", path)]
    return ["metricsenc", f"format={kind}", "!", *sink]


def picture_branch(arguments: argparse.Namespace) -> list[str]:
    film = arguments.picture.suffix.lower() == ".webm"
    view = ["matrixview", "field=mean"] if film or arguments.frame > 0 else ["matrixview"]
    if arguments.file:
        view += ["element=whole", "saturate=0.1", setting("title", arguments.file.name)]
    else:
        view += ["colormap=inferno", "min=0", "value-label=counts", "title=Generated scene"]
    sink = ["!", "filesink", setting("location", arguments.picture)]
    if film:
        return [*view, "!", "vp8enc", "deadline=1", "target-bitrate=8000000", "!", "webmmux", *sink]
    gate = ["metricsgate", "field=frame"]
    up_to, only = [*gate, f"max={arguments.frame}"], [*gate, f"min={arguments.frame}"]
    return [*up_to, "!", *view, "!", *only, "!", "pngenc", *sink]


def whole_pipeline(arguments: argparse.Namespace, source: list[str], first: Record) -> list[str]:
    words = [*source, "!", "progressreport", "update-freq=1", *measuring(arguments, first)]
    words += ["!", "tee", "name=t"]
    branch = ["t.", "!", "queue", "!"]
    if arguments.table:
        words += [*branch, *table_branch(arguments.table), "async=false"]
    if arguments.picture:
        words += [*branch, *picture_branch(arguments), "async=false"]
    backend = f"backend={arguments.backend}"
    return [*words, *branch, "cudatranspose", backend, "!", "cudareduce", "name=turned", backend]


class Watcher:
    """Reads gst-launch's own lines: the back end that each element chose, and the progress."""

    def __init__(self) -> None:
        self.backends: set[str] = set()

    def __call__(self, line: str) -> None:
        if chosen := re.search(r"active-backend = \W*(cuda|cpu)", line):
            self.backends.add(chosen[1])
        progress = re.match(r"progressreport\d* \((?!00:00:0[01])(.+?)\):(?:.*\( *(.+ %)\))?", line)
        if progress and progress[2] != "100.0 %":
            done = f"{progress[2]} done" if progress[2] else "still reading"
            print(f"{done} after {progress[1]}", file=sys.stderr)


def print_row(cells: Iterable[object]) -> None:
    texts = ("-" if c is None else f"{c:.6g}" if isinstance(c, float) else str(c) for c in cells)
    widths = (5 if name == "frame" else max(11, len(name)) for name in COLUMNS)
    print(" ".join(text.rjust(width) for text, width in zip(texts, widths)), flush=True)


def print_frames(records: Iterable[Record]) -> int:
    """Prints the first frames and the last, and returns how many there were."""
    count, row = 0, []
    for _, group in itertools.groupby(records, lambda record: int(record["frame"])):
        of = {record["element"]: record for record in group}
        fields = {**of.get("distance", {}), **of["whole"]}
        fields["transposed"] = "{width}x{height}".format(**of["turned"])
        row = [fields.get(name) for name in COLUMNS]
        count += 1
        if count == 1:
            print_row(COLUMNS)
        if count <= FRAMES_SHOWN:
            print_row(row)
    if count > FRAMES_SHOWN + 1:
        print_row(["..."])
    if count > FRAMES_SHOWN:
        print_row(row)
    return count


def run(arguments: argparse.Namespace, path: Path) -> None:
    source, first = open_source(path, arguments.properties)
    compared = "its left half with its right" if arguments.file else "it with the one before"
    print(f"{arguments.file or 'A generated scene'}: frames of {first['width']}x{first['height']}")
    print(f"cudareduce measures each frame, cudablockdist compares {compared},")
    print("and cudatranspose turns it.\n")
    watcher = Watcher()
    count = print_frames(records_of(whole_pipeline(arguments, source, first), watcher))
    print(f"\nFrames: {count}. Back end: {' and '.join(sorted(watcher.backends))}.")
    if arguments.table:
        print(f"Saved the table in {arguments.table}")
    if arguments.picture and arguments.picture.stat().st_size == 0:
        arguments.picture.unlink()
        raise LaunchError(f"There is no frame {arguments.frame} to draw.")
    if arguments.picture:
        print(f"Saved the picture in {arguments.picture}")


def main() -> None:
    arguments = parse_arguments()
    if arguments.frame is None:
        arguments.frame = 0 if arguments.file else scene.FRAMES - 1
    with tempfile.TemporaryDirectory() as folder:
        path = arguments.file or Path(folder, "scene.npy")
        if not arguments.file:
            scene.write(path)
        try:
            run(arguments, path)
        except LaunchError as error:
            sys.exit(f"pipelines/demo: {error}")
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(141)
        except KeyboardInterrupt:
            sys.exit(130)


if __name__ == "__main__":
    main()
