"""Regions of weights, and their weighted sums."""

import math

import numpy as np
import pytest

from support import Buffer, PipelineError, Roi, measure, video_caps
from support.expected import ALL, Region, assert_records, launch_text, reduction
from support.invalid import MarkedBuffer, mask_fields

RNG = np.random.default_rng(0)
SHAPE = (67, 93)
FRAME = RNG.integers(1, 100, SHAPE, dtype=np.uint16)


def assert_sums(records, images, frame):
    """Takes the sums out of the records. `frame` has NaN where a cell does not count."""
    for record, image in zip(records, images, strict=True):
        products = np.nan_to_num(image * frame.astype(float)).ravel()
        assert abs(record.pop("weighted_sum") - math.fsum(products)) <= 1e-12 * abs(products).sum()


@pytest.mark.parametrize("dtype", ["u1", "i2", "u4", "i8", "f2", "f4", "f8"])
def test_a_stack_gives_a_region_and_a_sum_for_each_image(backend, save, dtype):
    dense = RNG.normal(size=(3, *SHAPE)).astype(np.float32)
    sparse = dense[:2] * (RNG.random((2, *SHAPE)) < [[[0.5]], [[0.005]]])
    stack, frame = np.concatenate([dense, sparse, dense[:1] * 0]), FRAME.astype(dtype)
    for metrics in ("stats+moments", ALL) if dtype in ("u1", "f4") else ("stats",):
        element = launch_text(
            "cudareduce", backend, regions=f"w,weights={save(stack)}", metrics=metrics
        )
        records = measure(element, [frame])
        assert_sums(records, stack, frame)
        regions = [Region.mask(f"w_{i}", image) for i, image in enumerate(stack)]
        assert_records(records, [reduction(frame, each, metrics=metrics) for each in regions])


def test_files_of_several_types_among_other_regions(backend, save):
    images = [FRAME.astype(np.uint8), RNG.normal(size=SHAPE), FRAME > 50]
    images[1][3, 4] = np.nan
    a, b, c = (save(image, f"{i}.npy") for i, image in enumerate(images))
    text = f"a,weights={a}; box,x=0,y=0,width=2,height=2; b,weights={b}; c,weights={c}"
    element = launch_text("cudareduce", backend, regions=text, roi_meta=True)
    a, box, b, c, roi = measure(element, [Buffer(FRAME, rois=[Roi("r", 1, 0, 0, 3, 3)])])
    assert (a["region"], b["count"]) == ("a", FRAME.size - 1)
    assert "weighted_sum" not in {**box, **roi}
    assert_sums([a, b, c], images, FRAME)


def test_cells_that_do_not_count_do_not_weigh(backend, save):
    image, frame = RNG.normal(size=SHAPE), FRAME.astype(np.float32)
    bad, *masks = RNG.random((3, *SHAPE)) < 0.2
    frame[5, 5:8] = np.nan, np.inf, -np.inf
    properties = {"regions": f"w,weights={save(image)}", "exclude": save(bad, "bad.npy")}
    element = launch_text("cudareduce", backend, valid_min=10, **properties)
    records = measure(element, [MarkedBuffer(frame, invalid=mask_fields(mask)) for mask in masks])
    for record, mask in zip(records, masks, strict=True):
        counts = ~bad & ~mask & (frame >= 10) & np.isfinite(frame)
        assert_sums([record], [image], np.where(counts, frame, np.nan))


def test_each_colour_has_its_own_sum(backend, save):
    image, pixels = RNG.normal(size=SHAPE), RNG.integers(0, 256, (*SHAPE, 4), dtype=np.uint8)
    element = launch_text("cudareduce", backend, regions=f"w,weights={save(image)}")
    records = measure(element, [Buffer(pixels.tobytes(), video_caps("RGBx", *SHAPE[::-1]))])
    for colour in range(3):
        assert_sums([records[colour]], [image], pixels[..., colour])


def test_bad_weights(save):
    def refusal(image, element="cudareduce"):
        with pytest.raises(PipelineError, match=r'^Region "w": ') as caught:
            measure(launch_text(element, "cpu", regions=f"w,weights={save(image)}"), [FRAME])
        return str(caught.value)

    assert "it is 67x93, but the frame is 93x67" in refusal(FRAME.T)
    assert "the weight at x=0, y=0 is infinite" in refusal(FRAME * np.inf)
    assert "only cudareduce takes weights" in refusal(FRAME, "cudablockdist")
