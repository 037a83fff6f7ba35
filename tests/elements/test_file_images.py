"""matrixfilesrc on TIFF, PNG and PGM, against tifffile and Pillow."""

import struct
import zlib

import numpy as np
import pytest

from support import measure, quote
from support.expected import TYPES
from support.files import (
    assert_frames,
    piped,
    read,
    read_until_error,
    refusal,
    sample,
    saved,
)
from support.formats import assert_cuts_give_only_true_frames

tifffile = pytest.importorskip("tifffile")
Image = pytest.importorskip("PIL.Image")

STACK = sample((6, 37, 45))


def tiff(folder, stack=STACK, **options):
    path = folder / "input.tif"
    if options.get("imagej"):
        options["metadata"] = {"axes": "ZYX"}
    tifffile.imwrite(path, stack, **{"photometric": "minisblack", **options})
    return path


def cut(path, size):
    return saved(path.parent, path.read_bytes()[:size], "cut")


def test_the_real_tiffs(data):
    paths = sorted(data.glob("*.tif"))
    assert paths
    for path in paths:
        array = tifffile.imread(path)
        assert_frames(read(path), array.reshape(-1, *array.shape[-2:]))


def test_the_real_pngs(data):
    paths = sorted(data.glob("*.png"))
    assert paths
    for path in paths:
        assert_frames(read(path), [np.array(Image.open(path)).astype("u2")])


@pytest.mark.parametrize("dtype", [*TYPES, "bool"])
def test_tiff_of_every_type_in_both_byte_orders(tmp_path, dtype):
    stack = STACK > 30000 if dtype == "bool" else sample(STACK.shape, dtype)
    for order in "<>":
        assert_frames(read(tiff(tmp_path, stack, byteorder=order)), stack)


@pytest.mark.parametrize(
    "options",
    [
        {"rowsperstrip": 5},
        {"compression": "zlib", "rowsperstrip": 8},
        {"compression": "zlib", "predictor": True, "byteorder": ">"},
        {"compression": "lzma"},
        {"tile": (16, 32)},
        {"tile": (64, 64), "compression": "zlib"},
        {"bigtiff": True},
        {"imagej": True, "byteorder": ">"},
        {"imagej": True, "truncate": True, "byteorder": ">"},  # as ImageJ saves 4 GiB or more
        {"truncate": True},
        {"ome": True, "metadata": {"axes": "TYX"}},
        {"photometric": "miniswhite"},
    ],
    ids=str,
)
def test_tiff_layouts(tmp_path, options):
    path = tiff(tmp_path, **options)
    assert_frames(read(path), STACK)
    assert_frames(read(path, "first-frame=4"), STACK[4:])


@pytest.mark.parametrize("compression", ["tiff_lzw", "packbits", "tiff_adobe_deflate"])
def test_tiff_as_pillow_compresses_it(tmp_path, compression):
    first, *rest = map(Image.fromarray, STACK.astype("u1"))
    first.save(tmp_path / "a.tif", save_all=True, append_images=rest, compression=compression)
    assert_frames(read(tmp_path / "a.tif"), STACK.astype("u1"))


def test_tiff_of_twelve_bits(tmp_path):
    path = tiff(tmp_path, np.array([[0x12, 0x34, 0x56], [0xFF, 0xF0, 0x01]], "u1"), metadata=None)
    with tifffile.TiffFile(path, mode="r+b") as file:
        file.pages[0].tags["BitsPerSample"].overwrite(12)
        file.pages[0].tags["ImageWidth"].overwrite(2)
    assert_frames(read(path), np.array([[[0x123, 0x456], [0xFFF, 1]]], "u2"))


def test_three_frames_that_tifffile_saves_as_planes(tmp_path):
    path = tiff(tmp_path, STACK[:3], photometric="rgb", planarconfig="separate")
    assert_frames(read(path), STACK[:3])


def test_tiff_pages_may_differ_and_thumbnails_are_no_frames(tmp_path):
    pages = [STACK[0], sample((5, 6), "float32"), STACK[1]]
    with tifffile.TiffWriter(tmp_path / "a.tif") as writer:
        for page in pages:
            writer.write(page)
            writer.write(page[:2, :2], subfiletype=1)
    assert_frames(read(tmp_path / "a.tif"), pages)


@pytest.mark.parametrize(
    "options",
    [{}, {"imagej": True}, {"imagej": True, "truncate": True}, {"compression": "zlib"}],
    ids=str,
)
def test_a_truncated_tiff_gives_its_whole_frames_and_then_an_error(tmp_path, options):
    path = tiff(tmp_path, **options)
    frames, text = read_until_error(cut(path, int(4.7 * STACK[0].nbytes)))
    assert_frames(frames, STACK[:4])
    assert "truncated" in text


@pytest.mark.parametrize("options", [{}, {"compression": "zlib"}, {"metadata": None}], ids=str)
def test_a_tiff_cut_anywhere_never_ends_early_in_silence(tmp_path, options):
    stack = sample((3, 4, 5))
    assert_cuts_give_only_true_frames(tiff(tmp_path, stack, **options), stack, 13)


def test_a_page_that_kept_the_description_of_its_stack(tmp_path):
    path = tiff(tmp_path, STACK[0], description="ImageJ=1.53t\nimages=6\n", metadata=None)
    assert_frames(read(path), STACK[:1])


def test_tiffs_that_cannot_be_read(tmp_path):
    assert "not supported" in refusal(tiff(tmp_path, np.zeros((4, 5), "c8")))
    assert "libtiff" in refusal(saved(tmp_path, b"II*\0" + bytes(range(99))))


def png_bytes(width, height, depth, rows, interlaced=False):
    def chunk(name, body):
        return (
            struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))
        )

    header = struct.pack(">IIBBBBB", width, height, depth, 0, 0, 0, interlaced)
    pixels = zlib.compress(b"".join(b"\0" + row for row in rows))
    chunks = [(b"IHDR", header), (b"gAMA", b"\0\0\xb1\x8f"), (b"IDAT", pixels), (b"IEND", b"")]
    return b"\x89PNG\r\n\x1a\n" + b"".join(chunk(*each) for each in chunks)


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "I;16"])
def test_png_as_pillow_saves_it(tmp_path, mode):
    cells = {"1": STACK[0] > 30000, "I;16": STACK[0]}.get(mode, STACK[0].astype("u1"))
    Image.fromarray(cells).convert(mode).save(tmp_path / "a.png")
    assert_frames(read(tmp_path / "a.png"), [cells])


def test_png_values_are_as_stored_whatever_the_depth_or_gamma(tmp_path):
    path = saved(tmp_path, png_bytes(3, 1, 4, [b"\x1f\x70"]))
    assert_frames(read(path), np.array([[[1, 15, 7]]], "u1"))


def test_interlaced_png(tmp_path):
    passes = [b"\1\2", b"\3\4", b"\5\6\7\x08"]
    path = saved(tmp_path, png_bytes(2, 2, 16, passes, interlaced=True))
    assert_frames(read(path), [np.array(Image.open(path)).astype("u2")])


def test_pngs_that_cannot_be_read(tmp_path):
    first, second = map(Image.fromarray, STACK[:2].astype("u1"))
    first.save(tmp_path / "a.png", save_all=True, append_images=[second])
    assert "animated" in refusal(tmp_path / "a.png")
    content = png_bytes(90, 37, 8, [row.tobytes() for row in STACK[0]])
    assert "truncated" in refusal(saved(tmp_path, content[:-999]))
    assert "damaged" in refusal(saved(tmp_path, content[:999] + bytes(9) + content[1008:]))
    assert "truncated" in refusal(saved(tmp_path, png_bytes(60000, 60000, 16, [b"\0"])))


COLOURS = sample((37, 45, 4), "u1")


def picture(folder, image, kind):
    """`kind` is an extension, or the options of a TIFF."""
    if isinstance(kind, str):
        Image.fromarray(image).save(folder / f"a.{kind}")
        return folder / f"a.{kind}"
    if kind.get("planarconfig"):
        image = np.moveaxis(image, 2, 0)
    return tiff(folder, image, photometric="rgb", metadata=None, **kind)


@pytest.mark.parametrize(
    "kind",
    ["png", "ppm", "tif", {"tile": (16, 32)}, {"planarconfig": "separate", "rowsperstrip": 5}],
    ids=str,
)
def test_colours_are_channels(tmp_path, kind):
    path = picture(tmp_path, COLOURS[..., :3], kind)
    assert "set channel to one of 0 (red), 1 (green), 2 (blue)" in refusal(path)
    for channel in range(3):
        assert_frames(read(path, f"channel={channel}"), [COLOURS[..., channel]])
    assert_frames(read(picture(tmp_path, COLOURS[..., [0, 0, 0]], kind)), [COLOURS[..., 0]])


@pytest.mark.parametrize("kind", ["png", "tif"])
def test_alpha_is_read_only_when_asked_for(tmp_path, kind):
    path = picture(tmp_path, COLOURS[..., [0, 0, 0, 3]], kind)
    assert_frames(read(path), [COLOURS[..., 0]])
    assert_frames(read(path, "channel=3"), [COLOURS[..., 3]])


def test_jpeg_within_tiff_gives_rgb(tmp_path):
    image = Image.fromarray(COLOURS[..., :3]).convert("YCbCr")
    image.save(tmp_path / "a.tif", compression="jpeg")
    with Image.open(tmp_path / "a.tif") as saved_image:
        green = np.array(saved_image.convert("RGB"))[..., 1]
    assert_frames(read(tmp_path / "a.tif", "channel=1"), [green])


def indexed(path, indices, palette, **options):
    image = Image.fromarray(indices, "P")
    image.putpalette(np.asarray(palette, "u1").tobytes())
    image.save(path, **options)
    return path


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_a_grey_palette_gives_greys_and_a_coloured_one_indices(tmp_path, name):
    indices, greys = COLOURS[..., 0] % 4, np.array([200, 3, 90, 255], "u1")
    palette = [*np.stack([greys] * 3, 1), [255, 0, 0]]
    path = indexed(tmp_path / name, indices, palette)
    assert_frames(read(path), [greys[indices]])
    records = measure(f"cudareduce backend=cpu regions={quote(f'a,labels={path}')}", [indices])
    assert [record["mean"] for record in records] == [1, 2, 3]
    path = indexed(tmp_path / name, indices, COLOURS[0, :4, :3])
    assert_frames(read(path), [indices])
    assert_frames(read(path, "channel=1"), [COLOURS[0, :4, 1][indices]])


def test_imagej_measures_the_indices_under_any_palette(tmp_path):
    indices = COLOURS[..., 0]
    inverted = np.stack([np.arange(256)[::-1]] * 3, 1)
    path = indexed(tmp_path / "a.tif", indices, inverted, description="ImageJ=1.53t\n")
    assert_frames(read(path), [indices])


def test_plain_ppm(tmp_path):
    path = saved(tmp_path, "P3 2 1 999 1 2 3 4 500 6")
    assert_frames(read(path, "channel=1"), np.array([[[2, 500]]], "u2"))


def test_pgm_as_pillow_saves_it(tmp_path):
    Image.fromarray(STACK[0].astype("u1")).save(tmp_path / "a.pgm")
    assert_frames(read(tmp_path / "a.pgm"), [STACK[0].astype("u1")])


@pytest.mark.parametrize("write", [saved, piped])
def test_pgm_pictures_in_a_row_are_not_scaled(tmp_path, write):
    stack = STACK >> 4
    header = b"P5 # a camera\r\n45\t37\n#gain 2\n4095\n"
    content = b"".join(header + frame.astype(">u2").tobytes() for frame in stack)
    assert_frames(read(write(tmp_path, content)), stack)


def test_pgm_cells_that_look_like_white_space(tmp_path):
    assert_frames(read(saved(tmp_path, b"P5 3 1 255\n\n #")), np.array([[[10, 32, 35]]], "u1"))


def test_plain_pgm(tmp_path):
    path = saved(tmp_path, "P2\n3 2 15\n0 1 2 # remark\n3 4\n15\nP2 1 1 999 998")
    expected = [np.array([[0, 1, 2], [3, 4, 15]], "u1"), np.array([[998]], "u2")]
    assert_frames(read(path), expected)
    assert_frames(read(path, "first-frame=1"), expected[1:])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("P5 2 2 255\nabc", "truncated"),
        ("P5 2", "truncated"),
        ("P5 2 2 65536\n", "maximum"),
        ("P5 -2 2 255\n", "width"),
        ("P2 2 1 15 3 16", "from 0 to 15"),
        ("P2 99999 99999 15 3", "truncated"),
    ],
)
def test_pgms_that_cannot_be_read(tmp_path, content, cause):
    assert cause in refusal(saved(tmp_path, content))
