"""Circles, rings, sectors, polygons and mosaics, held against masks that NumPy makes."""

import itertools
from fractions import Fraction

import numpy as np
import pytest

from support import Buffer, Pipeline, PipelineError, measure, process
from support.expected import ALL, Region, assert_records, distance, launch_text, reduction

FRAME = np.random.default_rng(0).integers(1, 4000, (37, 83), dtype=np.uint16)
YS, XS = np.indices(FRAME.shape)


def round_mask(cx, cy, radius, inner=0, start=0, end=360):
    r, angle = np.hypot(XS - cx, YS - cy), np.degrees(np.arctan2(YS - cy, XS - cx))
    opening = 360 if end - start >= 360 else (end - start) % 360
    return (inner <= r) & (r < radius) & ((angle.round(9) - start) % 360 < opening)


def polygon_mask(vertices):
    """Counts, in exact fractions, the edges at or left of each centre."""
    inside = np.zeros(FRAME.shape, bool)
    corners = [(Fraction(x), Fraction(y)) for x, y in vertices]
    for (x0, y0), (x1, y1) in zip(corners, corners[1:] + corners[:1], strict=True):
        for y in range(FRAME.shape[0]):
            if (y0 <= y) != (y1 <= y):
                inside[y] ^= XS[y] >= np.ceil(x0 + (y - y0) * (x1 - x0) / (y1 - y0))
    return inside


def check(backend, shapes, item=FRAME, metrics="stats+profiles", **properties):
    """`shapes` pairs each region's text with the masks that it makes, by name."""
    text = "; ".join(text for text, _ in shapes)
    element = launch_text("cudareduce", backend, metrics=metrics, regions=text, **properties)
    exclude = np.load(properties["exclude"]) if "exclude" in properties else None
    wanted = [
        reduction(FRAME, Region.mask(name, mask), metrics=metrics, exclude=exclude)
        for _, masks in shapes
        for name, mask in masks.items()
    ]
    assert_records(measure(element, [item]), wanted)


def test_round_shapes_with_cells_on_their_edges(backend, save):
    rings = {f"n_{i}": round_mask(40, 18, 5 + 4 * i, 1 + 4 * i) for i in range(6)}
    shapes = [
        ("disc,cx=20,cy=18,radius=5", {"disc": round_mask(20, 18, 5)}),
        ("ring,cx=40,cy=18,inner=5,radius=13", {"ring": round_mask(40, 18, 13, 5)}),
        ("cut,cx=-3.5,cy=40,radius=20.25", {"cut": round_mask(-3.5, 40, 20.25)}),
        ("all,cx=0,cy=0,radius=1e9", {"all": XS >= 0}),
        ("gone,cx=500,cy=5,radius=9", {"gone": XS < 0}),
        ("n,cx=40,cy=18,inner=1,radius=25,rings=6", rings),
        ("one,cx=3,cy=3,radius=2,rings=1", {"one_0": round_mask(3, 3, 2)}),
    ]
    check(backend, shapes, metrics=ALL)
    check(backend, shapes, exclude=save((XS + 3 * YS) % 7 == 0))


def test_sectors_between_the_axes_and_the_diagonals(backend):
    angles = [-90, 0, 45, 135, 180, 270, 360, 405]
    shapes = [
        (
            f"s{a}_{b},cx=40,cy=18,radius=17,from={a},to={b}",
            {f"s{a}_{b}": round_mask(40, 18, 17, 0, a, b)},
        )
        for a, b in itertools.permutations(angles, 2)
        if (b - a) % 360 or b > a
    ]
    check(backend, shapes)


def test_random_round_shapes(backend):
    rng, shapes = np.random.default_rng(1), []
    for i in range(100):
        cx, cy, inner, width = (rng.uniform([-10, -10, 0, 0.2], [90, 45, 20, 30])).tolist()
        a, b = rng.uniform(-400, 400, 2).tolist()
        text = f"r{i},cx={cx},cy={cy},inner={inner},radius={inner + width},from={a},to={b}"
        shapes.append((text, {f"r{i}": round_mask(cx, cy, inner + width, inner, a, b)}))
    check(backend, shapes)


def test_polygons_by_the_even_odd_rule(backend):
    rng = np.random.default_rng(2)
    outlines = [[(2, 3), (10, 3), (10, 7), (2, 7)], [(1, 1), (5, 5), (9, 9)]]
    for i in range(40):
        corners = rng.integers([-20, -20], [190, 90], (rng.integers(3, 9), 2))
        outlines.append((corners / 2 if i % 2 else corners // 2).tolist())
    assert np.array_equal(polygon_mask(outlines[0]), (XS >= 2) & (XS < 10) & (YS >= 3) & (YS < 7))
    shapes = [
        (f"p{i},polygon=" + " ".join(f"{x}:{y}" for x, y in each), {f"p{i}": polygon_mask(each)})
        for i, each in enumerate(outlines)
    ]
    shapes.append(("rc,polygon=4:3 4:11 8:11 8:3,order=rc,base=1", {"rc": shapes[0][1]["p0"]}))
    check(backend, shapes)


def colours(pattern, shape=FRAME.shape):
    letters = np.tile(np.array(list(pattern)).reshape(2, 2), shape)[: shape[0], : shape[1]]
    green, with_red = letters == "g", (letters == "r").any(axis=1, keepdims=True)
    masks = letters == "r", green & with_red, green & ~with_red, letters == "b"
    return dict(zip(("m_R", "m_G1", "m_G2", "m_B"), masks, strict=True))


def bayer(pattern, **more):
    caps = f"video/x-bayer,format={pattern}16le,width=83,height=37,framerate=0/1"
    return Buffer(np.pad(FRAME, ((0, 0), (0, 1))).tobytes(), caps, **more)


@pytest.mark.parametrize("pattern", ["rggb", "bggr", "grbg", "gbrg"])
def test_the_colours_of_a_mosaic(backend, pattern, save):
    check(backend, [(f"m,mosaic={pattern.upper()}", colours(pattern))], exclude=save(XS == YS))
    check(backend, [("m,mosaic=auto", colours(pattern))], bayer(pattern))


def test_an_automatic_mosaic_follows_the_caps_and_the_crop():
    items = [bayer("rggb"), bayer("gbrg"), bayer("gbrg", crop=(1, 0, 9, 8))]
    items.append(bayer("gbrg", crop=(0, 1, 9, 8)))
    wanted = [colours("rggb")["m_R"], *[colours("gbrg")["m_R"]] * 3]
    frames = process("cudareduce backend=cpu regions=m,mosaic=auto", items)
    for item, red, frame in zip(items, wanted, frames, strict=True):
        x, y, width, height = item.crop or (0, 0, 83, 37)
        assert frame.records[0]["sum"] == (FRAME * red)[y : y + height, x : x + width].sum()


def test_a_mosaic_of_one_cell():
    records = measure("cudareduce backend=cpu regions=m,mosaic=bggr", [FRAME[:1, :1]])
    assert [record["count"] for record in records] == [0, 0, 0, 1]


def test_block_distance_between_shapes(backend):
    text = "a,cx=20,cy=18,radius=9; b,polygon=40:2 80:9 55:30"
    a = Region.mask("a", round_mask(20, 18, 9))
    b = Region.mask("b", polygon_mask([(40, 2), (80, 9), (55, 30)]))
    records = measure(launch_text("cudablockdist", backend, regions=text), [FRAME])
    assert_records(records, [distance(FRAME, a, FRAME, b)])


def test_a_circle_moves_beside_files_that_stay_or_change(backend, save):
    bad, labels = (XS + 3 * YS) % 7 == 0, np.where(XS == 2 * YS, 9, XS // 30)
    weights = np.stack([XS % 3, YS % 2 + 1])
    files = f"l,labels={save(labels, 'labels.npy')}; w,weights={save(weights, 'weights.npy')}"
    with Pipeline.around(f"cudareduce name=e backend={backend} exclude={save(bad)}") as pipeline:
        for step in range(8):
            if step == 5:
                labels = labels[::-1].astype(np.uint8)
                save(labels, "labels.npy")
            circles = "".join(f"c{i},cx={9 * step},cy=18,radius=7;" for i in range(1 + step % 2))
            pipeline.set("e", regions=circles + files)
            pipeline.push(FRAME)
            records = pipeline.pull().records
            regions = [Region.mask(f"c{i}", round_mask(9 * step, 18, 7)) for i in range(2)]
            regions = regions[: 1 + step % 2] + Region.labels("l", labels)
            regions += [Region.mask(f"w_{i}", image) for i, image in enumerate(weights)]
            sums = [record.pop("weighted_sum", None) for record in records]
            assert sums[-3:] == [None, *(weights * FRAME * ~bad).sum(axis=(1, 2))]
            assert_records(records, [reduction(FRAME, region, exclude=bad) for region in regions])


def test_the_declaration_has_the_shapes_and_no_bitmaps():
    text = "n,cx=9,cy=8.5,radius=6,rings=2,from=-10,to=20; d,cx=1,cy=2,radius=3;"
    text += "p,polygon=1:2 9:3 4.5:8; m,mosaic=rggb"
    [frame] = process(launch_text("cudareduce", "cpu", regions=text), [FRAME])
    _, ring, disc, polygon, red, *_ = (
        {key: shape[key] for key in list(shape)[5:]} for shape in frame.declarations[0]["regions"]
    )
    assert ring == {"cx": 9, "cy": 8.5, "inner": 3, "radius": 6, "from": 350, "to": 380}
    assert disc == {"cx": 1, "cy": 2, "inner": 0, "radius": 3}
    assert polygon == {"polygon": np.array([1, 2, 9, 3, 4.5, 8]).tobytes()}
    assert red == {"mosaic": True}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("cx=1,cy=1", "radius is missing"),
        ("cx=1,cy=1,radius=0", "radius=0 is not above 0"),
        ("cx=1,cy=1,radius=2,inner=2", "radius=2 is not above inner"),
        ("cx=1,cy=1,radius=2,inner=-1", "inner=-1 is below 0"),
        ("cx=nan,cy=1,radius=2", "cx=nan is not a decimal number"),
        ("cx=1,cy=1,radius=2px", "radius=2px is not a decimal number"),
        ("cx=1,cy=1,radius=1e300", "from -1e9 to 1e9"),
        ("cx=1,cy=1,radius=2,from=3", "to is missing"),
        ("cx=1,cy=1,radius=2,from=3,to=3", "the same angle"),
        ("cx=1,cy=1,radius=2,rings=0", "rings=0 is not a whole decimal number above 0"),
        ("cx=1,cy=1,radius=2,rings=262145", "the limit of 262144"),
        ("cx=1,cy=1,radius=2,base=1", "base does not go with cx"),
        ("x=1,y=1,radius=2", "radius does not go with x"),
        ("polygon=1:1 2:2 3:1,rings=2", "rings does not go with polygon"),
        ("polygon=1:1 2:2", "three vertices or more, and has 2"),
        ("polygon=1:1 2:2 3", '"3" is not a vertex'),
        ("mosaic=rgbg", "none of rggb"),
        ("mosaic=auto", "needs frames of video/x-bayer"),
    ],
)
def test_a_bad_shape_is_named_with_the_cause(text, message):
    with pytest.raises(PipelineError, match=r'^Region "a": ') as caught:
        measure(launch_text("cudareduce", "cpu", regions="a," + text), [FRAME])
    assert message in str(caught.value)


def test_more_than_can_be_drawn():
    element = launch_text("cudareduce", "cpu", regions="a,cx=0,cy=0,radius=1e9,rings=200000")
    with pytest.raises(PipelineError, match="past the limit of what can be drawn"):
        measure(element, [np.zeros((4000, 1), np.uint8)])
