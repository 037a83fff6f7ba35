"""Settings that are wrong: before the first frame they are errors, and while playing warnings."""

import ctypes
import platform

import numpy as np
import pytest

from support import Pipeline, PipelineError, measure, quote
from support.expected import launch_text

FRAME = np.arange(24, dtype=np.uint16).reshape(4, 6)
BOX = "a,x=1,y=1,width=2,height=2"


def result(pipeline):
    pipeline.push(FRAME)
    frame = pipeline.pull()
    return frame.data, [{**record, "frame": 0} for record in frame.records]


def warnings(pipeline):
    return [message.text for message in pipeline.messages_of("warning")]


@pytest.mark.parametrize(
    ("element", "good", "name", "bad", "cause"),
    [
        ("cudareduce", {"regions": BOX}, "regions", "a,x=1,y", '"a"'),
        ("cudareduce", {"regions": BOX}, "regions", "b,x=5,y=0,width=2,height=1", "leaves the 6x4"),
        ("cudareduce", {}, "exclude", "missing.npy", "missing.npy"),
        ("cudareduce", {}, "component", 2, "no component 2"),
        ("cudareduce", {}, "metrics", 0, "nothing to measure"),
        ("cudablockdist", {"compare": "first"}, "compare", "regions", "two regions or more"),
        ("cudablockdist", {"compare": "first"}, "reference", "missing.npy", "missing.npy"),
        ("cudapairdist", {}, "box", (1.0, 2.0), "2 edges"),
        ("cudapairdist", {}, "input", "distances", "square"),
        ("cudamap", {"modulus": "5"}, "modulus", "five", "five"),
        ("cudamap", {"offset": 1}, "dark", "missing.npy", "missing.npy"),
    ],
)
def test_a_slip_while_playing_leaves_the_old_value(backend, element, good, name, bad, cause):
    with Pipeline.around(launch_text(element, backend, name="e", **good)) as pipeline:
        result(pipeline)
        wanted, old = result(pipeline), pipeline.get("e", name)
        pipeline.set("e", **{name: bad})
        assert [result(pipeline), result(pipeline)] == [wanted, wanted]
        assert pipeline.get("e", name) == old
        [warning] = warnings(pipeline)
    assert cause in warning
    assert warning.endswith(f"The old value of {name} stays in force")
    with pytest.raises(PipelineError, match=cause):
        measure(launch_text(element, backend, **good | {name: bad}), [FRAME])


def test_only_the_bad_one_of_two_changes_is_taken_back(backend):
    with Pipeline.around(launch_text("cudareduce", backend, name="e", regions=BOX)) as pipeline:
        result(pipeline)
        pipeline.set("e", regions="nonsense", valid_max=8)
        assert result(pipeline)[1][0]["sum"] == 7 + 8
        pipeline.set("e", regions="nonsense", exclude="missing.npy")
        assert result(pipeline)[1][0]["sum"] == 7 + 8
        assert "of regions and exclude stays" in warnings(pipeline)[1]


@pytest.mark.parametrize(
    ("element", "name", "text"),
    [("cudareduce", "regions", "m,mask={}"), ("cudablockdist", "reference", "{}")],
)
def test_a_file_that_has_gone_stays_in_force(backend, save, element, name, text):
    path = save(FRAME % 2)
    setting = {name: text.format(path)}
    with Pipeline.around(launch_text(element, backend, name="e", **setting)) as pipeline:
        wanted = result(pipeline)
        path.unlink()
        pipeline.set("e", **setting)
        assert result(pipeline) == wanted
        assert "What was read before stays in force" in warnings(pipeline)[0]


@pytest.mark.parametrize("element", ["cudablockdist", "cudapairdist"])
def test_the_first_frame_is_never_replaced_unasked(backend, element):
    with Pipeline.around(launch_text(element, backend, compare="first")) as pipeline:
        for frame in (FRAME, FRAME * 2, (FRAME * 2).astype(np.float64), FRAME[:3]):
            pipeline.push(frame)
        with pytest.raises(PipelineError, match=r"frame is 6x3, but .* first frame, which is 6x4"):
            pipeline.finish()
    same_type, other_type = ({**record, "frame": 0} for record in pipeline.records)
    assert other_type == pytest.approx(same_type, rel=1e-12)


def test_a_header_and_an_order_that_disagree(tmp_path):
    (path := tmp_path / "points.csv").write_text("x,y\n1,2\n")
    element = "cudareduce regions=" + quote(f"p,file={path},order=")[:-1]
    assert measure(element + 'xy"', [FRAME])[0]["sum"] == FRAME[2, 1]
    with pytest.raises(PipelineError, match="order=rc"):
        measure(element + 'rc"', [FRAME])


def test_rows_without_a_coordinate_are_counted_on_the_bus(tmp_path):
    (path := tmp_path / "points.csv").write_text("x,y\n1,2\n,3\n2,2\nNaN,1\n")
    with Pipeline.around("cudareduce regions=" + quote(f"p,file={path}")) as pipeline:
        assert result(pipeline)[1][0]["count"] == 2
        [warning] = warnings(pipeline)
    assert warning.startswith('Region "p": 2 of the 4 rows')


def test_default_names_are_those_of_the_factories():
    elements = ["cudareduce", "cudatranspose", "cudamap", "cudablockdist", "cudapairdist"]
    with Pipeline.around(" ! ".join(elements)) as pipeline:
        pipeline.push(FRAME)
        pipeline.finish()
    names = {message.source.rstrip("0123456789") for message in pipeline.messages if message.source}
    assert names >= set(elements)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="sets the flags of an x86")
def test_subnormals_count_where_a_library_has_turned_them_off():
    frame = np.full((2, 2), 5e-324)
    libm, flags = ctypes.CDLL("libm.so.6"), (ctypes.c_uint32 * 8)()
    libm.fegetenv(flags)
    usual = (ctypes.c_uint32 * 8)(*flags)
    flags[7] |= 0x8040  # in MXCSR: flush to zero, and take subnormals for zero

    with Pipeline.around("cudareduce name=e backend=cpu frames-in-flight=1") as pipeline:
        pipeline.on_buffer("e", "sink", lambda: libm.fesetenv(flags))
        pipeline.on_buffer("e", "src", lambda: libm.fesetenv(usual))
        pipeline.push(frame)
        assert pipeline.pull().records[0]["sum"] == 2e-323
