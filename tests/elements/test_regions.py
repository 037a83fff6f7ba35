"""Regions in every form, as cudareduce measures and declares them."""

import re

import numpy as np
import pytest

from support import Buffer, Pipeline, PipelineError, Roi, measure, process, video_caps
from support.expected import ALL, Region, assert_records, launch_text, reduction

FRAME = np.random.default_rng(0).integers(1, 4000, (30, 50), dtype=np.uint16)
DISC = np.hypot(*np.ogrid[-12:18, -27:23]) < 9


@pytest.fixture
def check(backend):
    def run(text, regions, item=FRAME, options=None, **properties):
        element = launch_text("cudareduce", backend, metrics=ALL, regions=text, **properties)
        records = measure(element, [item])
        wanted = [reduction(FRAME, region, metrics=ALL, **(options or {})) for region in regions]
        assert_records(records, wanted)

    return run


def refusal(frame=FRAME, **properties):
    with pytest.raises(PipelineError) as caught:
        measure(launch_text("cudareduce", "cpu", **properties), [frame])
    return str(caught.value)


def test_all_forms_together_in_their_order(check, save, tmp_path):
    labels = np.zeros(FRAME.shape, np.int32)
    labels[2:9, 3:40], labels[DISC], labels[[0, 29], [49, 0]] = 70000, 3, -2
    cells = [(49, 29), (0, 0), (7, 3), (7, 3), (6, 3)]
    (tmp_path / "list.csv").write_text("x,y\n" + "".join(f"{x},{y}\n" for x, y in cells))
    check(
        f"z,x=10,y=20,width=40,height=10; f,file={tmp_path / 'list.csv'}; c,cells=3:5 9:2;"
        f"m,mask={save(DISC, 'disc.npy')}; l,labels={save(labels)}; t,columns=7,rows=4",
        [
            Region.box("z", 10, 20, 40, 10),
            Region.cells("f", cells),
            Region.cells("c", [(3, 5), (9, 2)]),
            Region.mask("m", DISC),
            *Region.labels("l", labels),
            *Region.grid("t", FRAME, 7, 4),
        ],
    )


def test_text_as_people_type_it(check, save):
    path = save(DISC, "Zelle für März 1.npy")
    odd = save(DISC, "a,b;c=d.npy")
    check(
        f" ROI 1 , x = 010, y=+09,width=08,height=1 ;; Fe-Kα,mask={path};\n1,cells=1:1,;"
        f'"a,b;c=\\"d\\"",mask="{odd}" ; Bob\'s 5" %s\\n,cells=2:2;',
        [
            Region.box("ROI 1", 10, 9, 8, 1),
            Region.mask("Fe-Kα", DISC),
            Region.cells("1", [(1, 1)]),
            Region.mask('a,b;c="d"', DISC),
            Region.cells("Bob's 5\" %s\\n", [(2, 2)]),
        ],
    )


def test_lists_counted_in_other_ways(check, tmp_path):
    (tmp_path / "matlab.txt").write_text("   1.0000000e+00   5.0000000e+01\n   3   4\n")
    check(
        f"a,file={tmp_path / 'matlab.txt'},order=rc,base=1; b,cells=1:50 3:4,order=rc,base=1;"
        "c,cells=0.5:1.5 2.5:-0.4 1e1:3.6",
        [
            Region.cells("a", [(49, 0), (3, 2)]),
            Region.cells("b", [(49, 0), (3, 2)]),
            Region.cells("c", [(0, 2), (2, 0), (10, 4)]),
        ],
    )


def test_masks_and_labels_of_any_type(check, save):
    labels = (DISC * np.arange(50) // 10).astype(float)
    labels[0, 0] = -0.0
    check(
        f"a,mask={save(DISC * 0.25, 'a.npy')}; none,mask={save(DISC * 0, 'b.npy')};"
        f"all,mask={save(FRAME, 'c.npy')}; l,labels={save(labels)}",
        [
            Region.mask("a", DISC),
            Region.mask("none", DISC * 0),
            Region.mask("all", FRAME),
            *Region.labels("l", labels),
        ],
    )


def test_a_tile_for_every_cell(check):
    check("t,columns=50,rows=2", Region.grid("t", FRAME, 50, 2))


def test_excluded_cells_leave_every_region_and_move_no_box(check, save):
    bad = np.random.default_rng(1).random(FRAME.shape) < 0.2
    bad[:4, :20], bad[25:, 40:] = True, False
    check(
        f"gone,x=1,y=1,width=5,height=2; m,mask={save(DISC)}; c,cells=0:0 49:29 49:29;"
        "t,columns=5,rows=6",
        [
            Region.box("gone", 1, 1, 5, 2),
            Region.mask("m", DISC),
            Region.cells("c", [(0, 0), (49, 29), (49, 29)]),
            *Region.grid("t", FRAME, 5, 6),
            Region.box("face_0", 17, 2, 20, 9),
        ],
        Buffer(FRAME, rois=[Roi("face", 0, 17, 2, 20, 9)]),
        {"exclude": bad},
        exclude=save(bad, "bad.npy"),
        roi_meta=True,
    )


@pytest.mark.parametrize("name", ["uint16", "int64", "float32", "float64"])
def test_net_counts_over_a_background(backend, name):
    frame = (FRAME.astype(np.int64) + {"int64": 2**62, "float64": 2**50}.get(name, 0)).astype(name)
    text = "peak,cells=3:3 4:3,background=t_0_1; t,columns=2,rows=1,background=peak; no,cells=1:1"
    records = measure(launch_text("cudareduce", backend, regions=text), [frame])
    peak, tiles = Region.cells("peak", [(3, 3), (4, 3)]), Region.grid("t", frame, 2, 1)
    wanted = [reduction(frame, peak, background=tiles[1])]
    wanted += [reduction(frame, tile, background=peak) for tile in tiles]
    assert_records(records, [*wanted, reduction(frame, Region.cells("no", [(1, 1)]))])
    # The level under both regions cancels, however high it is.
    net = FRAME[3, 3:5].sum() - 2 * FRAME[:, 25:].mean()
    assert records[0]["net"] == pytest.approx(net, rel=1e-9)


def test_no_net_over_an_empty_background(backend):
    element = launch_text("cudareduce", backend, regions="a,cells=0:0,background=b; b,cells=1:0")
    [frame] = process(element, [np.array([[1, np.nan]])])
    assert "net" not in frame.records[0]
    assert "net" in frame.declarations[0]["fields"]


def test_regions_of_interest_come_and_go(backend):
    first = [Roi("face", 7, 45, 25, 10, 2**32 - 1), Roi("car", -1, 2**32 - 3, 1, 5, 2)]
    rois = [first, first, [], [Roi("face", 7, 50, 0, 4, 4)], [Roi("face", 8, 1, 2, 3, 4)]]
    clipped = [Region.box("face_7", 45, 25, 5, 5), Region.box("car_-1", 0, 1, 2, 2)]
    regions = [clipped, clipped, [], [Region.box("face_7", 0, 0, 0, 0)]]
    regions.append([Region.box("face_8", 1, 2, 3, 4)])
    items = [Buffer(FRAME, rois=each) for each in rois]
    frames = process(launch_text("cudareduce", backend, metrics=ALL, roi_meta=True), items)
    for frame, extra in zip(frames, regions, strict=True):
        wanted = [reduction(FRAME, each, metrics=ALL) for each in [Region.whole(FRAME), *extra]]
        assert_records(frame.records, wanted)
        names = [shape["name"] for shape in frame.declarations[0]["regions"]]
        assert names == [record["region"] for record in wanted]
    assert len(measure(launch_text("cudareduce", backend), items)) == len(items)


def test_a_region_of_interest_covers_the_same_picture_in_chroma(backend):
    planes = np.arange(8 * 8 * 3 // 2, dtype=np.uint8)
    item = Buffer(planes, video_caps("I420", 8, 8), rois=[Roi("a", 0, 3, 4, 4, 2)])
    records = measure(launch_text("cudareduce", backend, component=1, roi_meta=True), [item])
    chroma = planes[64:80].reshape(4, 4)
    assert_records(records[1:], [reduction(chroma, Region.box("a_0", 1, 2, 3, 1))])


def test_a_new_size_compiles_and_checks_the_regions_again(backend):
    frames = [np.ones(shape, np.uint8) for shape in ((2, 4), (3, 6), (2, 2))]
    records = measure(launch_text("cudareduce", backend, regions="t,columns=1,rows=1"), frames)
    assert [record["sum"] for record in records] == [8, 18, 4]
    with Pipeline.around(launch_text("cudareduce", backend, regions="a,cells=3:1")) as pipeline:
        for frame in frames:
            pipeline.push(frame)
        with pytest.raises(PipelineError, match=r'"a": the cell x=3, y=1 lies outside the 2x2'):
            pipeline.finish()
    assert len(pipeline.records) == 2


def test_files_are_read_once_and_again_when_asked(backend, save):
    text = f"m,mask={save(DISC)}"
    element = launch_text("cudareduce", backend, name="e", regions=text, roi_meta=True)
    with Pipeline.around(element) as pipeline:

        def count(**fields):
            pipeline.push(Buffer(FRAME, **fields))
            return pipeline.pull().records[0]["count"]

        assert count() == DISC.sum()
        save(~DISC)
        pipeline.set("e", valid_min=0, metrics="stats+moments")
        pipeline.flush()
        assert count(rois=[Roi("a", 0, 1, 1, 1, 1)]) == DISC.sum()
        pipeline.set("e", regions=text)
        assert count() == (~DISC).sum()
        save(FRAME)
        pipeline.set_state("ready")
        pipeline.set_state("playing")
        assert count() == FRAME.size
        pipeline.set("e", exclude=save(DISC, "bad.npy"), regions=None)
        assert count() == (~DISC).sum()


def unpacked(bitmap, width, height):
    rows = np.frombuffer(bitmap, np.uint8).reshape(height, -1)
    return np.unpackbits(rows, axis=1, bitorder="little")[:, :width]


def test_the_declaration_has_the_shapes(save):
    bad = np.eye(30, 50, dtype=bool) & ~DISC
    text = f"r,x=1,y=2,width=3,height=4; m,mask={save(DISC)}; c,cells=40:20 3:5"
    properties = {"regions": text, "exclude": save(bad, "bad.npy"), "valid_min": 7}
    [frame] = process(launch_text("cudareduce", "cpu", name="e", **properties), [FRAME])
    [declared] = frame.declarations
    box, mask, cells = declared["regions"]
    assert (declared.name, declared["element"], declared["valid-min"]) == ("cudareduce", "e", 7)
    assert np.array_equal(unpacked(declared["excluded"], 50, 30), bad)
    assert box == {"name": "r", "x": 1, "y": 2, "width": 3, "height": 4}
    inside = DISC[mask["y"] :, mask["x"] :][: mask["height"], : mask["width"]]
    assert inside.sum() == DISC.sum()
    assert np.array_equal(unpacked(mask["bitmap"], mask["width"], mask["height"]), inside)
    assert np.frombuffer(cells["cells"], np.int32).tolist() == [3, 5, 40, 20]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,x=-1,y=0,width=3,height=1", "x=-1, y=0, width=3, height=1 leaves the 4x4 frame"),
        ("a,x=3,y=0,width=4294967295,height=1", "width=4294967295, height=1 leaves the 4x4"),
        ("a,x=0,y=9223372036854775807,width=1,height=9223372036854775807", "leaves the 4x4"),
        ("a,x=4294967296,y=0,width=1,height=1", "x=4294967296"),
        ("a,x=0,y=0,width=99999999999999999999,height=1", "fits 64 bits"),
        ("a,x=0,y=0,width=0,height=1", "width=0 is not a whole decimal number above 0"),
        ("a,x=0x1,y=0,width=1,height=1", "x=0x1 is not a whole decimal number"),
        ("a,x=1.5,y=0,width=1,height=1", "x=1.5 is not a whole"),
        ("a,x=0,y=0,width=1", "height is missing"),
        ("a,x=0,x=1", "x is given twice"),
        ("a,x=", "x has no value"),
        ("a,x=0 y=0", "a comma is missing"),
        ("a,w=1", 'the key "w" is unknown'),
        ("a", "it needs x, y, width and height"),
        ("a,mask=b,c.npy", '"c.npy" is not key=value'),
        ('a,mask="b', "is never closed"),
        ('a,mask="b"c', "text follows the closing quote"),
        ("a,cells=1:1,rows=2", "rows does not go with cells"),
        ("a,columns=2,rows=2,base=1", "base does not go with columns"),
        ("a,cells=1:1,order=yx", "neither xy nor rc"),
        ("a,cells=1:1,base=2", "neither 0 nor 1"),
        ("a,cells=1:1 2", '"2" is not a cell'),
        ("a,cells=1:2:3", '"1:2:3" is not a cell'),
        ("a,cells=0x1:1", "is not a cell"),
        ("a,cells=nan:1", "is not a cell"),
        ("a,cells=4294967297:1", "within 32 bits"),
        ("a,cells=0:0,base=1", "the cell x=-1, y=-1 lies outside the 4x4 frame"),
        ("a,columns=5,rows=1", "more tiles than the 4x4 frame has cells"),
        ("a,cells=1:1; a,columns=2,rows=2", "the name is used twice"),
        ("a,cells=1:1,background=b", 'its background "b" is not a region'),
        ("a,mask=missing.npy", "missing.npy"),
        ("a,file=missing.csv", "missing.csv"),
    ],
)
def test_a_bad_region_is_named_with_the_cause(text, message):
    found = refusal(np.ones((4, 4), np.uint8), regions="fine,cells=0:0;" + text)
    assert found.startswith('Region "a": ')
    assert message in found


def test_bad_names():
    assert "begins with its name" in refusal(regions="x=0,y=0,width=1,height=1")
    assert "Region number 2" in refusal(regions="a,cells=1:1; ,cells=1:1")
    twice = refusal(regions="t,columns=2,rows=1; t_0_1,cells=1:1")
    assert twice == 'Region "t_0_1": the name is used twice'


def test_bad_images(save):
    sizes = 'image.npy": it is 30x50, but the frame is 50x30'
    assert sizes in refusal(regions=f"a,mask={save(DISC.T)}")
    assert sizes in refusal(regions=f"a,labels={save(DISC.T)}")
    assert re.match(f"The mask to exclude: .*{sizes}", refusal(exclude=save(DISC.T)))
    assert "missing.npy" in refusal(exclude="missing.npy")
    assert "image.npy" in refusal(regions=f"a,mask={save(np.stack([DISC, DISC]))}")
    assert "0.5 at x=23, y=4 is no label" in refusal(regions=f"a,labels={save(DISC * 0.5)}")
    assert "has no label" in refusal(regions=f"a,labels={save(DISC * 0)}")


def test_limits(save):
    frame = np.zeros((513, 512), np.uint8)
    labels = save(np.arange(1, frame.size + 1).reshape(frame.shape))
    assert "the limit is 262144" in refusal(frame, regions="t,columns=512,rows=513")
    assert "the limit is 262144" in refusal(frame, regions="t,columns=512,rows=512; a,cells=0:0")
    assert "the limit of 262144" in refusal(frame, regions=f"l,labels={labels}")
    rows = ";".join(f"r{i},x=0,y=0,width=1048576,height=1" for i in range(64))
    wide = np.zeros((1, 2**20), np.uint8)
    assert "the limit is 67108864" in refusal(wide, regions=rows, metrics="profiles")
