"""The measuring elements on colour frames, where `component` is left automatic."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from support import Buffer, Pipeline, PipelineError, measure, video_caps
from support.expected import ALL, Region, assert_records, distance, launch_text, reduction

PICTURES = np.random.default_rng(0).integers(0, 256, (3, 10, 12, 3), dtype=np.uint8)
HALVES = Region.grid("h", PICTURES[0, ..., 0], 2, 1)


def rgb(picture):
    return Buffer(picture, video_caps("RGB", 12, 10))


def test_a_green_frame_is_measured_in_each_colour(backend):
    green = np.zeros_like(PICTURES[0]) + np.uint8([0, 255, 0])
    records = measure(launch_text("cudareduce", backend), [rgb(green)])
    assert [(r["component"], r["mean"]) for r in records] == [("R", 0), ("G", 255), ("B", 0)]
    assert list(records[0])[:3] == ["frame", "element", "component"]


@pytest.mark.parametrize("name", ["RGB", "BGRx", "ARGB", "GBR"])
def test_every_metric_of_each_colour_in_any_order_in_memory(backend, name):
    def packed(picture):
        planes = [picture[..., "RGB".find(letter)] for letter in name]
        return Buffer(np.stack(planes, 0 if name == "GBR" else -1), video_caps(name, 12, 10))

    text = "h,columns=2,rows=1; none,cells=0:0"
    valid = {"valid_min": 1 + int(PICTURES[0, 0, 0].min())}
    element = launch_text("cudareduce", backend, metrics=ALL, regions=text, **valid)
    records = measure(element, [packed(picture) for picture in PICTURES])
    wanted = [
        reduction(picture[..., colour], region, metrics=ALL, **valid)
        for picture in PICTURES
        for colour in range(3)
        for region in [*HALVES, Region.cells("none", [(0, 0)])]
    ]
    assert_records(records, wanted)
    assert "".join(record["component"] for record in records) == "RRRGGGBBB" * 3


def test_yuv_gives_its_luma_and_grey_has_no_component(backend):
    planes = np.arange(8 * 8 * 3 // 2, dtype=np.uint8)
    items = [
        Buffer(planes, video_caps("I420", 8, 8)),
        Buffer(planes[:64], video_caps("GRAY8", 8, 8)),
    ]
    luma, grey = measure(launch_text("cudareduce", backend), items)
    assert (luma["component"], luma["sum"], grey["sum"]) == ("Y", 2016, 2016)
    assert "component" not in grey


def test_a_component_that_is_set_is_named(backend):
    with Pipeline.around(launch_text("cudareduce", backend, name="e", component=2)) as pipeline:
        for component, names in ((2, "B"), (-1, "RGB"), (0, "R")):
            pipeline.set("e", component=component)
            pipeline.push(rgb(PICTURES[0]))
            found = {record["component"]: record["sum"] for record in pipeline.pull().records}
            assert found == {name: PICTURES[0, ..., "RGB".find(name)].sum() for name in names}


@pytest.mark.parametrize(("compare", "earlier"), [("previous", (0, 1)), ("first", (0, 0))])
def test_each_colour_is_compared_with_itself(backend, compare, earlier):
    items = [rgb(picture) for picture in PICTURES]
    pairs = [
        (now[..., colour], PICTURES[then, ..., colour])
        for now, then in zip(PICTURES[1:], earlier)
        for colour in range(3)
    ]
    element = launch_text("cudablockdist", backend, compare=compare, regions="h,columns=2,rows=1")
    wanted = [distance(now, half, then, half) for now, then in pairs for half in HALVES]
    assert_records(measure(element, items), wanted)
    records = measure(launch_text("cudapairdist", backend, compare=compare), items)
    sums = [((pdist(now) - pdist(then)) ** 2).sum() for now, then in pairs]
    assert [record["sum_sq_diff"] for record in records] == pytest.approx(sums, rel=1e-12)


def test_red_is_not_held_against_the_luma_of_the_first_frame(backend):
    items = [Buffer(bytes(360), video_caps("Y444", 12, 10)), rgb(PICTURES[0])]
    with pytest.raises(PipelineError, match="frame's R against the first frame's brightness"):
        measure(launch_text("cudablockdist", backend, compare="first"), items)
