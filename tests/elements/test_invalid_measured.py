"""The measuring elements leave out the invalid cells that come with a frame, with no property."""

from itertools import combinations, pairwise

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from support import Roi, measure
from support.expected import ALL, Region, assert_records, distance, launch_text, reduction
from support.invalid import MarkedBuffer, mask_fields

RNG = np.random.default_rng(0)
FRAMES = list(RNG.integers(0, 60, (4, 21, 43), dtype=np.uint16))
MASKS = list(RNG.random((4, 21, 43)) < 0.3)
WHOLE = Region.whole(FRAMES[0])


def marked(frame, mask=None, valid=(), **rest):
    fields = dict(zip(("valid-min", "valid-max"), map(float, valid)))
    return MarkedBuffer(frame, invalid=fields | ({} if mask is None else mask_fields(mask)), **rest)


def with_nan(frame, mask=False, valid=(-np.inf, np.inf)):
    return np.where(mask | (frame < valid[0]) | (frame > valid[1]), np.nan, frame)


def test_every_form_of_region_under_masks_that_change(backend, save):
    ys, xs = np.mgrid[:21, :43]
    disc, bad = (xs - 25) ** 2 + (ys - 10) ** 2 < 80, (xs + 3 * ys) % 11 == 0
    cells = [(1, 1), (1, 1), (42, 20), (17, 4), (16, 4)]
    text = f"b,x=3,y=2,width=30,height=9; m,mask={save(disc)}; one,x=0,y=0,width=1,height=1; "
    text += "c,cells=" + " ".join(f"{x}:{y}" for x, y in cells)
    regions = [Region.box("b", 3, 2, 30, 9), Region.mask("m", disc), Region.box("one", 0, 0, 1, 1)]
    regions += [Region.cells("c", cells), Region.box("r_1", 15, 5, 20, 7)]
    masks = [MASKS[0], MASKS[0], MASKS[1], None, np.ones_like(disc), MASKS[0]]
    items = [marked(FRAMES[0], mask=mask, rois=[Roi("r", 1, 15, 5, 20, 7)]) for mask in masks]
    for settings, excluded in (({}, False), ({"exclude": save(bad, "bad.npy")}, bad)):
        element = launch_text(
            "cudareduce", backend, regions=text, roi_meta=True, metrics=ALL, **settings
        )
        wanted = [
            reduction(FRAMES[0], region, metrics=ALL, exclude=excluded | each)
            for each in (np.zeros_like(disc) if mask is None else mask for mask in masks)
            for region in regions
        ]
        assert_records(measure(element, items), wanted)


def test_the_properties_add_to_the_range_of_the_frame(backend):
    items = [marked(FRAMES[0], valid=(5, 50)), marked(FRAMES[0], valid=(20, 58)), FRAMES[0]]
    records = measure(launch_text("cudareduce", backend, valid_min=10, valid_max=55), items)
    bounds = [(10, 50), (20, 55), (10, 55)]
    assert_records(records, [reduction(FRAMES[0], valid_min=a, valid_max=b) for a, b in bounds])


def test_a_mask_is_of_the_picture_before_its_crop(backend):
    item = marked(FRAMES[0], mask=MASKS[0], crop=(5, 3, 30, 11))
    inside = np.s_[3:14, 5:35]
    wanted = reduction(FRAMES[0][inside], exclude=MASKS[0][inside])
    assert_records(measure(launch_text("cudareduce", backend), [item]), [wanted])


def test_distances_between_regions(backend):
    element = launch_text("cudablockdist", backend, regions="t,columns=3,rows=1")
    records = measure(element, [marked(FRAMES[0], mask=MASKS[0], valid=(3, 57))])
    frame = with_nan(FRAMES[0], MASKS[0], (3, 57))
    pairs = combinations(Region.grid("t", frame, 3, 1), 2)
    assert_records(records, [distance(frame, a, frame, b) for a, b in pairs])


@pytest.mark.parametrize("compare", ["previous", "first"])
def test_each_of_two_frames_has_its_own_invalid_cells(backend, compare):
    kinds = [{"mask": MASKS[0]}, {"mask": MASKS[0]}, {"mask": MASKS[1]}, {}, {"valid": (9, 40)}]
    kinds += [{"valid": (9, 40)}, {"mask": MASKS[0]}]
    items = [marked(FRAMES[i % 4], **kind) for i, kind in enumerate(kinds)]
    frames = [with_nan(FRAMES[i % 4], **kind) for i, kind in enumerate(kinds)]
    wanted = [
        distance(now, WHOLE, frames[0] if compare == "first" else then, WHOLE)
        for then, now in pairwise(frames)
    ]
    assert_records(measure(launch_text("cudablockdist", backend, compare=compare), items), wanted)


def test_the_invalid_cells_of_a_frame_are_not_those_of_its_reference(backend, save):
    element = launch_text("cudablockdist", backend, reference=save(FRAMES[1]))
    records = measure(element, [marked(FRAMES[0], mask=MASKS[0], valid=(0, 30))])
    frame = with_nan(FRAMES[0], MASKS[0], (0, 30))
    assert_records(records, [distance(frame, WHOLE, FRAMES[1], WHOLE)])


def test_a_point_with_an_invalid_coordinate_is_in_no_pair(backend):
    then, now = FRAMES[0][:, :3], FRAMES[1][:, :3]
    mask = np.zeros(then.shape, bool)
    mask[4, 1] = True
    items = [marked(then.copy(), mask=mask), marked(now.copy(), valid=(0, 55))]
    [record] = measure(launch_text("cudapairdist", backend), items)
    gaps = pdist(with_nan(now, valid=(0, 55))) - pdist(with_nan(then, mask))
    assert record["pairs"] == np.isfinite(gaps).sum() < gaps.size
    assert record["sum_sq_diff"] == pytest.approx(np.nansum(gaps**2), rel=1e-12)


def test_cells_without_a_value_in_a_mask_file(backend, save):
    path = save(np.array([[1, np.nan, 0, 2]]))
    frame = np.array([[1, 10, 100, 1000]], np.uint16)
    text = f"m,mask={path}; l,labels={path}"
    records = measure(launch_text("cudareduce", backend, regions=text), [frame])
    assert {r["region"]: r["sum"] for r in records} == {"m": 1001, "l_1": 1, "l_2": 1000}
    assert measure(launch_text("cudareduce", backend, exclude=path), [frame])[0]["sum"] == 100
