"""Files that are easy to misread, each with its right outcome. They lie beside the real files."""

import json
import resource
import tarfile

import numpy as np
import pytest

from support import SINK, Pipeline, PipelineError, run
from support.files import SECOND, launch_limited, source

# Their list would let these be refused.
MUST_READ = {"imagej-roi", "imagej-roi-set"}


def outcome(description):
    """The frames that come, and the text of the error if there is one."""
    with Pipeline(f"{description} ! {SINK} async=false") as pipeline:
        try:
            pipeline.finish()
        except PipelineError as error:
            return pipeline.frames, str(error)
    return pipeline.frames, None


def assert_values(frames, expected):
    """Last frames that are all invalid may be left out."""
    assert np.isnan(expected[len(frames) :]).all()
    np.testing.assert_allclose(frames, expected[: len(frames)], rtol=1e-6)


def check(folder, case, backend):
    path = folder / case["location"]
    options = " ".join(f"{name}={value}" for name, value in case["properties"].items())
    reading = source(path, options)
    expected = np.load(folder / case["frames"]) if "frames" in case else None
    if "regions" in case:
        regions = case["regions"].replace("mask=", f"mask={folder}/")
        frames, error = outcome(f'{reading} ! cudareduce backend={backend} regions="{regions}"')
        assert error or [sum(r["sum"] for r in frame.records) for frame in frames] == list(
            np.nansum(expected, axis=(1, 2))
        )
    else:
        frames, error = outcome(f"{reading} ! cudamap backend={backend} type=float64")
    if error:
        assert case["name"] not in MUST_READ, error
        cause = error.replace(str(path), "").replace(str(path.parent), "")
        assert any(word in cause for word in case.get("refuse", [])), error
        assert len(frames) <= case.get("intact", 0)
        return
    assert expected is not None, "it was not refused"
    if "regions" not in case:
        assert_values([frame.array for frame in frames], expected)
        measured = run(f"{reading} ! cudareduce backend={backend} ! {SINK}").frames
        counts = np.isfinite(expected).sum(axis=(1, 2))
        assert [frame.records[0]["count"] for frame in measured] == list(counts[: len(frames)])
    if "interval" in case:
        assert frames[1].pts - frames[0].pts == case["interval"] * SECOND
    if "open_files" in case:
        words = f"{reading} ! cudareduce backend=cpu ! metricsenc ! fdsink"
        done = launch_limited(words, resource.RLIMIT_NOFILE, case["open_files"])
        sums = [json.loads(line)["sum"] for line in done.stdout.splitlines()]
        assert sums == list(expected.sum(axis=(1, 2))), done.stderr


@pytest.fixture(scope="module")
def cases(data, tmp_path_factory):
    archive, folder = data.parent / "cases" / "files.tar.gz", tmp_path_factory.mktemp("cases")
    if not archive.exists():
        pytest.skip(f"there is no {archive}")
    with tarfile.open(archive) as files:
        files.extractall(folder)
    return folder


def test_every_case(cases, backend):
    listed, wrong = json.loads((cases / "cases.json").read_text()), []
    for case in listed:
        try:
            check(cases, case, backend)
        except AssertionError as failure:
            wrong.append(f"{case['name']}: {str(failure)[:300]}")
    assert listed
    assert not wrong, "\n".join(wrong)
