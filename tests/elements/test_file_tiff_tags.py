"""What ImageJ, OME, tifffile, MetaMorph, ScanImage and GDAL say in the tags of a TIFF."""

import struct

import numpy as np
import pytest

from support.files import assert_frames, read, read_until_error, refusal, sample, saved, without
from support.formats import assert_valid_cells, measured, quick_refusal

tifffile = pytest.importorskip("tifffile")

HYPER = sample((3, 2, 2, 6, 8))  # times, slices, channels
STACK = HYPER[:, :, 0].reshape(6, 6, 8)
SECOND = 10**9


def tiff(folder, stack, name="input.tif", **options):
    tifffile.imwrite(folder / name, stack, **{"photometric": "minisblack", **options})
    return folder / name


def described(folder, stack, description, name="input.tif", **options):
    return tiff(folder, stack, name, description=description, metadata=None, **options)


@pytest.mark.parametrize(
    ("axes", "options"),
    [
        ("TZC", {"imagej": True}),
        ("TZC", {"imagej": True, "truncate": True, "byteorder": ">"}),
        ("TZC", {"imagej": True, "compression": "zlib"}),
        ("TZC", {"ome": True}),
        ("CTZ", {"ome": True, "bigtiff": True, "compression": "zlib"}),
        ("TCZ", {}),
        ("CTZ", {"tile": (16, 16)}),
    ],
    ids=str,
)
def test_times_slices_and_channels(tmp_path, axes, options):
    stack = HYPER.transpose(*map("TZC".index, axes), 3, 4)
    path = tiff(tmp_path, stack, metadata={"axes": axes + "YX"}, **options)
    assert "channel" in refusal(path)
    frames = measured(path, "channel=1")
    assert_frames([frame.array for frame in frames], HYPER[:, :, 1].reshape(6, 6, 8))
    assert [(f.records[0]["t"], f.records[0]["z"]) for f in frames] == list(np.ndindex(3, 2))
    assert_frames(read(path, "channel=0 first-frame=5"), STACK[5:])


def test_frames_that_were_saved_as_channels(tmp_path):
    path = tiff(tmp_path, STACK, imagej=True)
    assert "channel" in refusal(path)
    assert_frames(read(path, "frame-axis=0"), STACK)


def test_series_one_after_another(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as writer:
        writer.write(STACK[:2], truncate=True)
        writer.write(HYPER[0], metadata={"axes": "ZCYX"})
        writer.write(STACK[5])
    assert_frames(read(tmp_path / "a.tif", "channel=0"), STACK[[0, 1, 0, 1, 5]])


@pytest.mark.parametrize(
    ("options", "seconds"),
    [
        ({"imagej": True, "metadata": {"axes": "TYX", "finterval": 2.5}}, 2.5),
        ({"imagej": True, "metadata": {"axes": "ZYX", "finterval": 40, "tunit": "ms"}}, 0.04),
        ({"imagej": True, "metadata": {"axes": "TZYX", "finterval": 1, "tunit": "min"}}, 30),
        (
            {
                "ome": True,
                "metadata": {"axes": "TYX", "TimeIncrement": 20, "TimeIncrementUnit": "ms"},
            },
            0.02,
        ),
    ],
)
def test_the_time_between_frames(tmp_path, options, seconds):
    stack = HYPER[:, :, 0] if options["metadata"]["axes"] == "TZYX" else STACK
    times = [frame.pts for frame in measured(tiff(tmp_path, stack, **options))]
    assert times == [round(i * seconds * SECOND) for i in range(6)]


def test_imagej_calibrations(tmp_path):
    def calibrated(**items):
        return tiff(tmp_path, STACK, imagej=True, metadata={"axes": "ZYX", **items})

    assert_frames(read(calibrated(cf=0, c0=-32768.0, c1=1.0)), (STACK - 32768.0).astype("i2"))
    assert_frames(read(calibrated(cf=0, c0=-273.0, c1=0.5)), STACK * 0.5 - 273)
    assert "32-bit" in refusal(calibrated(cf=1, c0=0, c1=1, c2=1))


def ome_xml(planes, own="urn:uuid:0", sizes='SizeC="1" SizeZ="1" SizeT="6"'):
    return (
        f'<?xml version="1.0"?><ome:OME xmlns:ome="o" UUID="{own}"><ome:Image><ome:Pixels '
        f'DimensionOrder="XYCZT" SizeX="8" SizeY="6" {sizes}>{planes}'
        "</ome:Pixels></ome:Image></ome:OME>"
    )


def ome_parts(folder, companion=None):
    """Three files of two frames. With a companion, only that has the XML."""
    planes = "".join(
        f'<TiffData FirstT="{2 * n}" PlaneCount="2">'
        f'<UUID FileName="part{n}.tif">urn:uuid:{n}</UUID></TiffData>'
        for n in (2, 0, 1)
    )
    for n in range(3):
        xml = ome_xml(planes, f"urn:uuid:{n}")
        if companion and companion != f"part{n}.tif":
            xml = f'<OME UUID="urn:uuid:{n}"><BinaryOnly MetadataFile="{companion}"/></OME>'
        described(folder, STACK[2 * n : 2 * n + 2], xml, f"part{n}.tif")
    if companion == "a.companion.ome":
        saved(folder, ome_xml(planes, "urn:uuid:9"), companion)
    return folder / "part1.tif"


@pytest.mark.parametrize("companion", [None, "a.companion.ome", "part0.tif"])
def test_an_ome_image_in_several_files(tmp_path, companion):
    path = ome_parts(tmp_path, companion)
    assert_frames(read(path), STACK)
    assert_frames(read(tmp_path / "part*.tif"), STACK)
    assert_frames(read(path.rename(tmp_path / "renamed.tif"), "first-frame=1"), STACK[1:])


def test_what_an_ome_image_lacks_is_named(tmp_path):
    path = ome_parts(tmp_path)
    (tmp_path / "part2.tif").unlink()
    frames, text = read_until_error(path)
    assert_frames(frames, STACK[:4])
    assert "part2.tif" in text
    for planes, cause in [('<TiffData PlaneCount="2"/>', "plane 2"), ("<TiffData/>", "page 2")]:
        frames, text = read_until_error(described(tmp_path, STACK[:2], ome_xml(planes)))
        assert_frames(frames, STACK[:2])
        assert cause in text


@pytest.mark.parametrize("seed", range(4))
def test_ome_planes_in_any_order(tmp_path, seed):
    pages = np.random.default_rng(seed).permutation(6)
    planes = "".join(f'<TiffData IFD="{page}" FirstT="{t}"/>' for t, page in enumerate(pages))
    assert_frames(read(described(tmp_path, STACK, ome_xml(planes))), STACK[pages])


def test_ome_images_colours_and_names_of_channels(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as writer:
        names = {"Name": ["DAPI", "GFP"]}
        writer.write(HYPER[0], metadata={"axes": "TCYX", "Channel": names})
        writer.write(np.moveaxis(STACK[:3], 0, 2), photometric="rgb")
    assert "0 (DAPI), 1 (GFP)" in refusal(tmp_path / "a.ome.tif")
    assert_frames(read(tmp_path / "a.ome.tif", "channel=1"), [*HYPER[0, :, 1], STACK[1]])


def test_hostile_xml_and_a_cycle_of_pages_are_refused_at_once(tmp_path):
    assert "nested" in quick_refusal(described(tmp_path, STACK, "<OME>" + "<a>" * 10**6))
    sizes = " ".join(f'Size{axis}="2000000000"' for axis in "CZT")
    assert "more planes" in quick_refusal(described(tmp_path, STACK, ome_xml("", sizes=sizes)))
    outside = '<TiffData><UUID FileName="../b.tif">b</UUID></TiffData><TiffData FirstT="5"/>'
    (tmp_path / "inner").mkdir()
    tiff(tmp_path, STACK, "b.tif")
    assert "outside" in refusal(described(tmp_path / "inner", STACK, ome_xml(outside)))
    path = tiff(tmp_path, STACK, metadata=None)
    with tifffile.TiffFile(path) as file:
        last = file.pages[5]
        link, target = last.offset + 2 + 12 * len(last.tags), file.pages[2].offset
    content = bytearray(path.read_bytes())
    struct.pack_into("<I", content, link, target)
    assert "loop" in quick_refusal(saved(tmp_path, content))


def test_metamorph_planes_behind_one_page(tmp_path):
    path = tiff(tmp_path, STACK[0], metadata=None, extratags=[(33629, 5, 18, [1] * 36)])
    with tifffile.TiffFile(path) as file:
        place = file.pages[0].tags[33629].offset + 4
    content = bytearray(path.read_bytes() + STACK[1:].tobytes())
    struct.pack_into("<I", content, place, len(STACK))
    assert_frames(read(saved(tmp_path, content)), STACK)


def test_scanimage_channels_take_turns(tmp_path):
    path = tiff(tmp_path, STACK, metadata=None, software="SI.hChannels.channelSave = [1;2]\n")
    assert "channel" in refusal(path)
    assert_frames(read(path, "channel=1"), STACK[1::2])


@pytest.mark.parametrize(
    ("dtype", "marker", "text"),
    [
        ("f4", -9999, "-9999"),
        ("f4", np.finfo("f4").min, "-3.40282e+38"),
        ("u2", 77, "77"),
        ("i8", 2**53 + 1, str(2**53 + 1)),
    ],
)
def test_gdal_no_data(tmp_path, backend, dtype, marker, text):
    frame = STACK[0].astype(dtype)
    frame[0, :3] = marker
    path = tiff(tmp_path, frame, extratags=[(42113, "s", 0, text)])
    assert_valid_cells(path, [without(frame, frame == marker)], backend=backend)


def test_the_gaps_of_a_pilatus(tmp_path):
    frame = np.array([[5, -1, 0, -2]], "i4")
    path = described(tmp_path, frame, "# Detector: PILATUS 300K\r\n# Exposure_time 0.1 s")
    assert_valid_cells(path, [without(frame, frame < 0)])


def test_gdal_scale_of_a_band(tmp_path):
    items = "".join(
        f'<Item name="{role.upper()}" sample="1" role="{role}">{value}</Item>'
        for role, value in [("scale", 0.5), ("offset", -3)]
    )
    tags = [(42112, "s", 0, f"<GDALMetadata>{items}</GDALMetadata>")]
    path = tiff(tmp_path, STACK[:2], planarconfig="separate", metadata=None, extratags=tags)
    assert_frames(read(path, "channel=0"), STACK[:1])
    assert_frames(read(path, "channel=1"), STACK[1:2] * 0.5 - 3)


def test_tiles_that_gdal_left_out_are_invalid(tmp_path):
    frame = sample((16, 32)) | 1
    options = {"shape": frame.shape, "dtype": "u2", "tile": (16, 16)}
    path = tiff(tmp_path, iter([None, frame[:, 16:]]), extratags=[(42113, "s", 0, "2")], **options)
    assert_valid_cells(path, [without(frame, np.arange(32) < 16)])


def test_mask_pages_and_thumbnails_are_no_frames(tmp_path, backend):
    valid = STACK[0] > 20000
    with tifffile.TiffWriter(tmp_path / "a.tif") as writer:
        writer.write(STACK[0, :2, :2], subfiletype=1, metadata=None)
        writer.write(STACK[0], metadata=None)
        writer.write(STACK[0, :2, :2], subfiletype=1, metadata=None)
        writer.write(valid, subfiletype=4, photometric="mask", metadata=None)
        writer.write(STACK[1], metadata=None)
    expected = [without(STACK[0], ~valid), STACK[1].astype(float)]
    assert_valid_cells(tmp_path / "a.tif", expected, backend=backend)
