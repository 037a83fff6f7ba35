"""Finds the cases, runs those asked for and prints the table."""

import argparse
import collections
import importlib
import os
import sys
import time
import traceback
from collections.abc import Iterator
from pathlib import Path

from rig import table
from rig.bench import Bench, Case
from rig.outcome import Skip, WrongResult

HERE = Path(__file__).resolve().parent.parent


def find_cases(filters: list[str]) -> Iterator[tuple[str, Case]]:
    """Each case, with its area, whose "area/name" holds one of the filters."""
    for path in sorted((HERE / "cases").glob("[!_]*.py")):
        for case in importlib.import_module(f"cases.{path.stem}").cases():
            title = f"{path.stem}/{case.name}".lower()
            if not filters or any(word.lower() in title for word in filters):
                yield path.stem, case


def run_case(bench: Bench, case: Case) -> Iterator[tuple[str, str]]:
    """The verdict and the line of each row."""
    try:
        with bench.cleanup:
            for row in case.rows(bench):
                yield row.verdict, row.line(case.name)
    except Skip as why:
        yield "skipped", table.line(case.name, "", "", "", "", f"skipped: {why}")
    except Exception as why:  # one broken case should not cost the figures of the others
        if not isinstance(why, WrongResult):
            traceback.print_exc()
        yield "FAILED", table.line(case.name, "", "", "", "", f"FAILED: {why}")


def describe_machine(bench: Bench) -> str:
    """The GPU and the CPU, for the line above the table."""
    names = []
    for kind in ("GPU", "CPU"):
        try:
            with bench.cleanup:
                device = bench.gpu() if kind == "GPU" else bench.cpu()
                names.append(f"{kind}: {device.name}.")
        except Skip as why:
            names.append(f"{kind}: none ({why}).")
    return " ".join(names)


def parse_arguments() -> argparse.Namespace:
    """The command line."""
    parser = argparse.ArgumentParser(description="Checks and times the cases of the benchmark.")
    parser.add_argument("filters", nargs="*", metavar="FILTER", help="part of an AREA/NAME")
    parser.add_argument("--list", action="store_true", help="name the cases and run none")
    parser.add_argument("--strict", action="store_true", help="also fail on a missed target")
    parser.add_argument("--verbose", action="store_true", help="log how long each case took")
    return parser.parse_args()


def main() -> int:
    """Returns the exit status: 1 where a result was wrong."""
    arguments = parse_arguments()
    cases = list(find_cases(arguments.filters))
    if not cases:
        sys.exit("No case matches; --list names them.")
    if arguments.list:
        print("\n".join(f"{area}/{case.name}" for area, case in cases))
        return 0
    build = Path(os.environ.get("CUDAMATRIX_BUILD", HERE.parent.parent / "build")).resolve()
    if not build.is_dir():
        sys.exit(f"There is no build in {build}: run tests/run first, or set CUDAMATRIX_BUILD.")

    bench, start = Bench(build), time.monotonic()
    verdicts: collections.Counter[str] = collections.Counter()
    print(f"{describe_machine(bench)}\n\n{table.HEADER}", flush=True)
    for _, case in cases:
        case_start = time.monotonic()
        for verdict, line in run_case(bench, case):
            verdicts[verdict] += 1
            print(line, flush=True)
        if arguments.verbose:
            print(f"{time.monotonic() - case_start:5.1f} s  {case.name}", file=sys.stderr)
    counts = (f"{verdicts[v]} {v.lower()}" for v in ("met", "MISSED", "FAILED", "skipped"))
    print(f"\n{', '.join(counts)}, in {time.monotonic() - start:.0f} s")
    return int(bool(verdicts["FAILED"] or (arguments.strict and verdicts["MISSED"])))
