"""ImageJ's .roi files and RoiSet.zip, as regions and as masks."""

import struct
import zipfile

import numpy as np
import pytest

from support import Pipeline, PipelineError, measure
from support.expected import Region, assert_records, launch_text, reduction

FRAME = np.random.default_rng(0).integers(1, 4000, (30, 50), dtype=np.uint16)
YS, XS = np.indices(FRAME.shape)
POLYGON, RECTANGLE, OVAL, LINE, FREEHAND, POINTS = 0, 1, 2, 3, 7, 10
SPLINE, SUBPIXEL = 1, 128


def roi(kind, box=(0, 0, 0, 0), vertices=(), *, floats=(), path=(), options=0, corner=0, name=""):
    """`box` is x, y, width and height. `floats` is the same with fractions."""
    x, y, width, height = box
    xs, ys = zip(*vertices, strict=True) if vertices else ((), ())
    body = struct.pack(f">{2 * len(xs)}h", *(int(v) - x for v in xs), *(int(v) - y for v in ys))
    reals = [*xs, *ys] if options & SUBPIXEL else path
    body += struct.pack(f">{len(reals)}f", *reals)
    head = struct.pack(">4shBx5h", b"Iout", 228, kind, y, x, y + height, x + width, len(xs))
    head += struct.pack(">4f2xi10xh2xh4x", *(floats or [0] * 4), len(path), options, corner)
    second = 64 + len(body)
    body += struct.pack(">16x2i40x", second + 64, len(name)) + name.encode("utf-16-be")
    return head + struct.pack(">i", second) + body


def box(x, y, width, height):
    return (x <= XS) & (x + width > XS) & (y <= YS) & (y + height > YS)


def oval(x, y, width, height):
    return np.hypot((XS + 0.5 - x) / width - 0.5, (YS + 0.5 - y) / height - 0.5) <= 0.5


def square_path(x, y, side):
    return [0, x, y, 1, x + side, y, 1, x + side, y + side, 1, x, y + side, 4]


ROUNDED = box(8, 2, 14, 20) | box(3, 7, 24, 10)
ROUNDED |= oval(3, 2, 10, 10) | oval(17, 2, 10, 10) | oval(3, 12, 10, 10) | oval(17, 12, 10, 10)
# ImageJ gives a centre on an edge to the shape at its left, or above it.
SHAPES = {
    "box": (roi(RECTANGLE, (4, 3, 9, 5)), box(4, 3, 9, 5)),
    "cut": (roi(RECTANGLE, (-4, 25, 9, 20)), box(0, 25, 5, 5)),
    "fractions": (roi(RECTANGLE, floats=(2.7, 3.2, 4.1, 5), options=SUBPIXEL), box(2, 3, 5, 5)),
    "rounded": (roi(RECTANGLE, (3, 2, 24, 20), corner=10), ROUNDED),
    "oval": (roi(OVAL, (30, -3, 27, 14)), oval(30, -3, 27, 14)),
    "below": (roi(POLYGON, (0, 0, 9, 9), [(0, 0), (9, 9), (0, 9)]), (XS <= YS) & (YS < 9)),
    "above": (roi(POLYGON, (0, 0, 9, 9), [(0, 0), (9, 9), (9, 0)]), (XS > YS) & (XS < 9)),
    "halves": (
        roi(FREEHAND, (2, 1, 5, 4), [(2.5, 1.5), (6.5, 1.5), (6.5, 4.5), (2.5, 4.5)], options=128),
        box(3, 2, 4, 3),
    ),
    "holed": (
        roi(RECTANGLE, path=square_path(2, 2, 12) + square_path(5, 6, 3) + square_path(30, 9, 2)),
        box(2, 2, 12, 12) ^ box(5, 6, 3, 3) ^ box(30, 9, 2, 2),
    ),
    "parabola": (
        roi(RECTANGLE, path=[0, 0, 25, 2, 20, -15, 40, 25, 4]),
        (YS < 25) & (YS + 0.5 > 5 + (XS - 19.5) ** 2 / 20),
    ),
    "points": (
        roi(POINTS, (1, 2, 60, 9), [(7, 9), (1, 2), (7, 9), (60, 3)]),
        box(7, 9, 1, 1) | box(1, 2, 1, 1),
    ),
}


def archive(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as file:
        for name, content in members.items():
            file.writestr(name, content)
    return path


def records_of(backend="cpu", **properties):
    return measure(launch_text("cudareduce", backend, **properties), [FRAME])


def test_every_kind_of_area_in_a_set(backend, tmp_path):
    members = {f"{name}.roi": content for name, (content, _) in SHAPES.items()}
    path = archive(tmp_path / "RoiSet.zip", {"notes.txt": "", "__MACOSX/._a.roi": "", **members})
    regions = [Region.mask(f"r_{name}", mask) for name, (_, mask) in SHAPES.items()]
    records = records_of(backend, regions=f"r,roi={path}", metrics="stats+profiles")
    assert_records(records, [reduction(FRAME, each, metrics="stats+profiles") for each in regions])

    union = np.any([mask for _, mask in SHAPES.values()], axis=0)
    assert records_of(backend, regions=f"r,mask={path}")[0]["sum"] == FRAME[union].sum()
    assert records_of(backend, exclude=path)[0]["sum"] == FRAME[~union].sum()


def test_names(tmp_path):
    named, nameless = roi(OVAL, (1, 1, 5, 5), name="Zelle ü"), SHAPES["box"][0]
    (tmp_path / "one.roi").write_bytes(nameless)
    members = {"a.roi": named, "b.roi": named, "set/c.roi": nameless, "d.roi": named}
    text = f"r,roi={archive(tmp_path / 'set.zip', members)}; s,roi={tmp_path / 'one.roi'}"
    names = [record["region"] for record in records_of(regions=text)]
    assert names == ["r_Zelle ü", "r_Zelle ü-1", "r_c", "r_Zelle ü-2", "s_one"]


def test_a_selection_outside_the_frame_is_a_warning(tmp_path):
    (path := tmp_path / "far.roi").write_bytes(roi(OVAL, (100, 100, 5, 5)))
    with Pipeline.around(launch_text("cudareduce", "cpu", regions=f"r,roi={path}")) as pipeline:
        pipeline.push(FRAME)
        assert pipeline.pull().records[0]["count"] == 0
        [warning] = pipeline.messages_of("warning")
    assert '"far" on, have no cell in the 50x30 frame' in warning.text


TRIANGLE = [(0, 0), (9, 9), (0, 9)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "it is not an ImageJ ROI"),
        (b"x,y\n1,2\n", "it is not an ImageJ ROI"),
        (SHAPES["box"][0][:40], "truncated or damaged"),
        (SHAPES["below"][0][:70], "truncated or damaged"),
        (roi(RECTANGLE, path=[0, 1, 1, 1, 5]), "truncated or damaged"),
        (roi(RECTANGLE, path=[0, 1, float("nan")]), "truncated or damaged"),
        (roi(LINE), "Line to Area"),
        (roi(POLYGON, vertices=TRIANGLE, options=SPLINE), "Interpolate"),
        (roi(77), "unknown type 77"),
        (b"PK\3\4 and no more", "truncated or damaged"),
    ],
    ids=range(10),
)
def test_what_cannot_be_measured(tmp_path, content, message):
    (path := tmp_path / "bad.roi").write_bytes(content)
    with pytest.raises(PipelineError, match=f'^Region "r": Cannot read ".*bad.roi": .*{message}'):
        records_of(regions=f"r,roi={path}")


def test_bad_sets(tmp_path):
    for members, message in (
        ({"notes.txt": ""}, "it holds no ImageJ ROI"),
        ({"a.roi": SHAPES["box"][0], "b.roi": roi(LINE)}, "b.roi: this ImageJ ROI is a line"),
        ({"a.roi": bytes(65 << 20)}, "past the limit of 64 MiB"),
    ):
        with pytest.raises(PipelineError, match=message):
            records_of(regions=f"r,roi={archive(tmp_path / 'set.zip', members)}")
