"""matrixfilesrc on files that may hold several arrays: .npz, MATLAB and FITS."""

import re
import struct
import zipfile

import numpy as np
import pytest

from support.expected import TYPES
from support.files import (
    assert_frames,
    npy_bytes,
    npy_header,
    read,
    read_until_error,
    refusal,
    sample,
    saved,
    without,
)
from support.formats import (
    assert_cuts_give_only_true_frames,
    assert_valid_cells,
    quick_refusal,
)

fits = pytest.importorskip("astropy.io.fits")
scipy_io = pytest.importorskip("scipy.io")

STACK = sample((5, 7, 9))
WIDE_TYPES = [dtype for dtype in TYPES if dtype != "float16"]


def npz(folder, arrays, compressed=False):
    (np.savez_compressed if compressed else np.savez)(folder / "input.npz", **arrays)
    return folder / "input.npz"


def mat(folder, arrays, compressed=False):
    """Stacks are turned so that their frames come last, as MATLAB has them."""
    turned = {k: np.moveaxis(v, 0, 2) if np.ndim(v) == 3 else v for k, v in arrays.items()}
    scipy_io.savemat(folder / "input.mat", turned, do_compression=compressed)
    return folder / "input.mat"


def fits_file(folder, arrays, compressed=False):
    kind = fits.CompImageHDU if compressed else fits.ImageHDU
    return fits_of(folder, *(kind(array.copy(), name=name) for name, array in arrays.items()))


def fits_of(folder, *units):
    first = [] if isinstance(units[0], fits.PrimaryHDU) else [fits.PrimaryHDU()]
    fits.HDUList([*first, *units]).writeto(folder / "input.fits", overwrite=True)
    return folder / "input.fits"


each_writer = pytest.mark.parametrize("write", [npz, mat, fits_file])
each_storage = pytest.mark.parametrize("compressed", [False, True])


@each_writer
@each_storage
def test_the_only_stack_is_taken(tmp_path, write, compressed):
    path = write(tmp_path, {"times": np.arange(5, dtype="i4"), "counts": STACK}, compressed)
    assert_frames(read(path), STACK)
    assert_frames(read(path, "first-frame=3"), STACK[3:])
    assert_frames(read(path, "dataset=times"), np.arange(5, dtype="i4").reshape(1, 1, 5))


@each_writer
def test_several_arrays_are_listed_and_one_can_be_named(tmp_path, write):
    path = write(tmp_path, {"DARK": STACK[0], "COUNTS": STACK})
    assert "DARK (7x9)" in refusal(path)
    assert "COUNTS (" in refusal(path, "dataset=nope")
    assert_frames(read(path, "dataset=DARK"), STACK[:1])
    assert_frames(read(f"{path}::/COUNTS"), STACK)


@each_writer
def test_every_type(tmp_path, write):
    for dtype in WIDE_TYPES:
        stack = sample(STACK.shape, dtype)
        assert_frames(read(write(tmp_path, {"a": stack})), stack)


@each_writer
@each_storage
def test_a_cut_file_gives_no_false_frame(tmp_path, write, compressed):
    path = write(tmp_path, {"a": STACK}, compressed)
    assert_cuts_give_only_true_frames(path, STACK, path.stat().st_size // 29)


@each_storage
def test_npz_in_any_order(tmp_path, compressed):
    stack = np.asfortranarray(STACK.astype(">u2"))
    path = npz(tmp_path, {"note": np.array([["a", "b"], ["c", "d"]]), "a": stack}, compressed)
    assert_frames(read(path), STACK)
    assert_frames(read(path, "frame-axis=2"), np.moveaxis(STACK, 2, 0))


@pytest.mark.parametrize("write", [npz, mat])
def test_damage_within_a_compressed_array_is_found(tmp_path, write):
    content = bytearray(write(tmp_path, {"a": sample((2, 70, 90))}, True).read_bytes())
    content[len(content) // 2] ^= 1
    assert "damaged" in read_until_error(saved(tmp_path, content))[1]


def zipped(folder, head, n_mebibytes=0):
    with zipfile.ZipFile(folder / "input", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("a.npy", head + bytes(n_mebibytes << 20))
    return folder / "input"


def test_zip_bombs_are_refused_at_once(tmp_path):
    assert "not the size" in quick_refusal(zipped(tmp_path, npy_bytes(STACK), 20))
    head = npy_header((40000, 40000))
    content = zipped(tmp_path, head).read_bytes()
    true, false = (size.to_bytes(4, "little") for size in (len(head), len(head) + 2 * 40000**2))
    assert "not the size" in quick_refusal(saved(tmp_path, content.replace(true, false)))


@each_storage
def test_matlab_structs_logicals_and_what_is_no_image(tmp_path, compressed):
    others = {"name": "scan", "phase": np.ones((2, 2), complex), "gain": 2.0}
    path = mat(tmp_path, {**others, "scan": {"image": STACK[0] > 30000}}, compressed)
    assert_frames(read(path), STACK[:1] > 30000)
    assert_frames(read(path, "dataset=scan/image"), STACK[:1] > 30000)
    assert "no full array" in refusal(mat(tmp_path, {"name": "scan"}, compressed))


def test_hostile_matlab_files_are_refused_at_once(tmp_path):
    content = mat(tmp_path, {"a": STACK[0]}).read_bytes()
    lying = content.replace(struct.pack("<2i", 7, 9), struct.pack("<2i", 7, 10))
    assert "damaged" in refusal(saved(tmp_path, lying))
    cell = struct.pack("<10I", 6, 8, 1, 0, 5, 8, 1, 1, 1, 0)
    levels = [struct.pack("<2I", 14, 48 * depth + 40) + cell for depth in range(10**5)]
    assert "nested" in quick_refusal(saved(tmp_path, content[:128] + b"".join(reversed(levels))))


@each_storage
def test_matlab_colours_and_four_axes(tmp_path, compressed):
    movie = sample((6, 8, 3, 5), "u1")
    path = mat(tmp_path, {"photo": movie[..., 0].transpose(2, 0, 1), "movie": movie}, compressed)
    assert "channel" in refusal(path, "dataset=photo")
    assert_frames(read(path, "dataset=photo channel=1"), [movie[:, :, 1, 0]])
    assert_frames(read(path, "dataset=movie"), movie.reshape(6, 8, 15).transpose(2, 0, 1))


@pytest.mark.parametrize("dtype", ["u1", "i2", "i4"])
@pytest.mark.parametrize("kind", [fits.PrimaryHDU, fits.CompImageHDU])
def test_fits_scale_and_blank(tmp_path, backend, dtype, kind):
    stored = (STACK % 200).astype(dtype)
    stored[:, 2, 1] = 7
    path = fits_of(tmp_path, kind(stored.copy()))
    with fits.open(path, "update", disable_image_compression=True) as units:
        units[-1].header.update(BSCALE=0.25, BZERO=100.0, BLANK=7)
    assert_valid_cells(path, without(stored / 4 + 100, stored == 7), backend=backend)
    assert read(path)[0].dtype == ("float64" if dtype == "i4" else "float32")


def test_the_blank_of_unsigned_fits_is_a_stored_value(tmp_path):
    stack = np.array([[[0, 5, 32768, 65535]]], "u2")
    path = fits_of(tmp_path, fits.PrimaryHDU(stack.copy(), fits.Header({"BLANK": -32768})))
    assert_valid_cells(path, without(stack, stack == 0))


@pytest.mark.parametrize("compression", ["RICE_1", "GZIP_1", "GZIP_2", "HCOMPRESS_1"])
@pytest.mark.parametrize("dtype", ["u2", "i4", "f4"])
def test_fits_tiles_as_astropy_unpacks_them(tmp_path, compression, dtype):
    stack = (sample((2, 20, 24)) / 7).astype(dtype)
    if dtype == "f4" and compression != "HCOMPRESS_1":
        stack[1, 2, 3] = np.nan
    path = fits_of(tmp_path, fits.CompImageHDU(stack, compression_type=compression))
    if compression == "HCOMPRESS_1":
        assert "funpack" in refusal(path)
        with fits.open(path, "update", disable_image_compression=True) as units:
            units[1].add_checksum()
    assert_frames(read(path), fits.getdata(path))


def test_damaged_fits_tiles(tmp_path):
    fits.HDUList([fits.PrimaryHDU(), fits.CompImageHDU(STACK.copy())]).writeto(
        tmp_path / "a", checksum=True
    )
    assert_frames(read(tmp_path / "a"), STACK)
    content = bytearray((tmp_path / "a").read_bytes())
    content[-2880 + 500] ^= 1
    assert "DATASUM" in refusal(saved(tmp_path, content))
    place = content.index(b"ZTILE1  =") + 10
    content[place : place + 20] = b"0".rjust(20)
    assert "tiles are empty" in quick_refusal(saved(tmp_path, content))


def test_fits_units_by_number_and_tables_are_no_images(tmp_path):
    table = fits.BinTableHDU.from_columns([fits.Column("a", "J", array=[1, 2])])
    assert "no full array" in refusal(fits_of(tmp_path, table))
    path = fits_of(tmp_path, fits.PrimaryHDU(STACK[0].copy()), table, fits.ImageHDU(STACK.copy()))
    assert_frames(read(path, "dataset=2"), STACK)


def test_a_fits_name_is_no_command_to_cfitsio(tmp_path):
    path = saved(tmp_path, fits_file(tmp_path, {"a": STACK}).read_bytes(), "a.fits[1][1:2,1:2]")
    assert_frames(read(path), STACK)


@each_storage
def test_a_fits_header_that_lies_allocates_nothing(tmp_path, compressed):
    content = fits_file(tmp_path, {"a": STACK[0]}, compressed).read_bytes()
    for size in (b"7", b"9"):
        content = content.replace(b"     " + size + b" ", b"10000" + size + b" ")
    assert "truncated" in quick_refusal(saved(tmp_path, content))


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a", b"\x54\0\0\0CORD", "DCD .*mdconvert"),
        ("a.gro", b"1 2 3\n", "GRO .*mdconvert"),
        ("a", b"\0\0\x07\xcb", "XTC"),
        ("a", bytes(128) + b"DICM", "DICOM .*pydicom"),
        ("a", b"ZISRAWFILE\0", "CZI .*bfconvert"),
        ("a", b"\xda\xce\xbe\x0a\0", "ND2"),
        ("a.dm3", b"\0\0\0\3", "DM3 .*HyperSpy"),
        ("a", b"ncols 2\nnrows 1\n1 2\n", "ESRI grid .*gdal_translate"),
        ("a", b"%%MatrixMarket matrix coordinate\n2 2 1\n1 1 5\n", "Matrix Market"),
        ("a.xlsx", b"PK\3\4", "spreadsheet .*CSV"),
        ("a", b"\x1f\x8b\0", "gzip .*unpack"),
    ],
)
def test_formats_that_are_not_read_are_named(tmp_path, name, content, words):
    assert re.search(words, refusal(saved(tmp_path, content, name)))


@pytest.mark.parametrize(("name", "title"), [("Results.xls", "a\tb"), ("a", "PAR1\tPAR2")])
def test_a_table_is_not_taken_for_another_format(tmp_path, name, title):
    assert_frames(read(saved(tmp_path, f"{title}\n1\t2\n", name)), np.array([[[1.0, 2.0]]]))
