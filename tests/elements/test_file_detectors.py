"""matrixfilesrc on CBF, EDF and MRC, against FabIO and mrcfile."""

import gzip
import struct
import zlib

import numpy as np
import pytest

from support.files import assert_frames, read, read_until_error, refusal, sample, saved, without
from support.formats import (
    assert_cuts_give_only_true_frames,
    assert_valid_cells,
    measured,
    quick_refusal,
)

cbfimage = pytest.importorskip("fabio.cbfimage")
edfimage = pytest.importorskip("fabio.edfimage")
mrcfile = pytest.importorskip("mrcfile")

STACK = sample((3, 7, 9))
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
PILATUS = {
    "_array_data.header_convention": "PILATUS_1.2",
    "_array_data.header_contents": "# Exposure_time 0.1 s\r\n# Exposure_period 0.25 s",
}


def cbf(folder, frame, header=None):
    cbfimage.CbfImage(data=frame, header=header or {}).write(str(folder / "input.cbf"))
    return folder / "input.cbf"


def byte_offsets(frame):
    """By the definition, with steps that wrap around in 64 bits."""
    stream, before = bytearray(), 0
    for value in frame.ravel().tolist():
        step, before = (value - before + 2**63) % 2**64 - 2**63, value
        for code, least in zip("bhiq", (-(2**7), -(2**15), -(2**31), None)):
            fits = least is None or least < step < -least
            stream += struct.pack("<" + code, step if fits else least)
            if fits:
                break
    return bytes(stream)


def cbf_section(frame, stream=None, conversion="x-CBF_BYTE_OFFSET", shape=None, order="LITTLE"):
    stream = byte_offsets(frame) if stream is None else stream
    height, width = shape or frame.shape
    kind = {"u": "unsigned {}-bit integer", "i": "signed {}-bit integer"}.get(
        frame.dtype.kind, "signed {}-bit real IEEE"
    )
    head = (
        "_array_data.data\n;\n--CIF-BINARY-FORMAT-SECTION--\n"
        f'Content-Type: application/octet-stream;\n     conversions="{conversion}"\n'
        f"X-Binary-Size: {len(stream)}\n"
        f'X-Binary-Element-Type: "{kind.format(8 * frame.itemsize)}"\n'
        f"X-Binary-Element-Byte-Order: {order}_ENDIAN\n"
        f"X-Binary-Size-Fastest-Dimension: {width}\nX-Binary-Size-Second-Dimension: {height}\n\n"
    )
    return head.encode() + b"\x0c\x1a\x04\xd5" + stream + b"\n--CIF-BINARY-FORMAT-SECTION----\n;\n"


def cbf_of(folder, *sections):
    return saved(folder, b"###CBF: VERSION 1.5\ndata_a\n" + b"".join(sections))


@pytest.mark.parametrize("dtype", INTEGERS)
def test_cbf_steps_of_every_size_in_several_sections(tmp_path, dtype):
    stack = sample((4, 9, 31), dtype)
    stack = stack >> (sample(stack.shape, "u1", 1) % (8 * stack.itemsize)).astype(dtype)
    stack[1] &= 63
    assert_frames(read(cbf_of(tmp_path, *map(cbf_section, stack))), stack)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("steps", [[-3, 0, 3], [1] * 30 + [-128, 300, 32896], [-32640, 32640]])
def test_a_large_cbf_as_fabio_saves_it(tmp_path, threads, steps):
    """Steps with an escape's byte among their own must not mislead a thread about its start."""
    chosen = np.random.default_rng(0).choice(steps, 601 * 809)
    frame = np.cumsum(chosen).astype("i4").reshape(601, 809)
    assert_frames(read(cbf(tmp_path, frame), f"n-threads={threads}"), [frame])


def test_cbf_without_compression(tmp_path):
    frame = sample((4, 5), "float32")
    section = cbf_section(frame, frame.astype(">f4").tobytes(), "x-CBF_NONE", order="BIG")
    assert_frames(read(cbf_of(tmp_path, section)), [frame])


def test_the_gaps_of_a_pilatus_are_invalid(tmp_path, backend):
    frame = STACK[0].astype("i4")
    frame[3], frame[0, 6] = -1, -2
    path = cbf(tmp_path, frame, PILATUS)
    assert_valid_cells(path, [without(frame, frame < 0)], backend=backend)
    assert measured(path)[0].duration == 250_000_000
    assert_valid_cells(cbf(tmp_path, frame), [frame.astype(float)], backend=backend)


def test_the_undefined_value_of_a_full_cbf(tmp_path):
    frame = np.array([[5, 77, -1]], "i4")
    loop = b"loop_\n_array_intensities.gain\n_array_intensities.undefined_value\n1.0 77\n"
    assert_valid_cells(cbf_of(tmp_path, loop, cbf_section(frame)), [without(frame, frame == 77)])


def test_cbfs_that_cannot_be_read(tmp_path):
    frame = STACK[0]
    stream = byte_offsets(frame)
    assert "damaged" in refusal(cbf_of(tmp_path, cbf_section(frame, stream[:-1])))
    assert "damaged" in refusal(cbf_of(tmp_path, cbf_section(frame, stream + b"\1")))
    assert "cif2cbf" in refusal(cbf_of(tmp_path, cbf_section(frame, conversion="x-CBF_PACKED")))
    assert "truncated" in quick_refusal(cbf_of(tmp_path, cbf_section(frame, shape=(40000, 40000))))
    assert_cuts_give_only_true_frames(cbf(tmp_path, frame), [frame], 97)


def edf(folder, stack, header=None):
    image = edfimage.EdfImage(data=stack[0], header=header)
    for frame in stack[1:]:
        image.append_frame(data=frame, header=header)
    image.write(str(folder / "input.edf"))
    return folder / "input.edf"


def edf_block(data, **items):
    items = {"HeaderID": "EH:1", "ByteOrder": "LowByteFirst", "Size": len(data), **items}
    text = "".join(f"{key} = {value} ;\r\n" for key, value in items.items())
    return f"\n{{\r\n{text}}}\n".encode() + data


@pytest.mark.parametrize("dtype", [*INTEGERS, "float32", "float64"])
def test_edf_of_every_type(tmp_path, dtype):
    stack = sample(STACK.shape, dtype)
    path = edf(tmp_path, stack)
    assert_frames(read(path), stack)
    assert_frames(read(path, "first-frame=2"), stack[2:])


@pytest.mark.parametrize(
    ("compression", "pack"),
    [("None", bytes), ("ZCompression", zlib.compress), ("GzipCompression", gzip.compress)],
)
def test_edf_with_a_general_header(tmp_path, compression, pack):
    general = b"{\nEDF_DataFormatVersion = 2.42 ;\nDataType = Unsigned16 ;\nDim_1 = 9 ;\n}\n"
    items = {"Dim_2": 7, "ByteOrder": "HighByteFirst", "Compression": compression}
    blocks = [edf_block(pack(frame.astype(">u2").tobytes()), **items) for frame in STACK]
    assert_frames(read(saved(tmp_path, general + b"".join(blocks))), STACK)


def test_edf_of_three_axes_and_long_longs(tmp_path):
    stack = sample(STACK.shape, "int64")
    block = edf_block(stack.tobytes(), DataType="SignedLong", Dim_1=9, Dim_2=7, Dim_3=3)
    assert_frames(read(saved(tmp_path, block)), stack)


def test_the_dummies_of_an_edf_are_invalid(tmp_path, backend):
    stack = np.array([[[0, -10, -10.05, -10.5, 3]]], "f4")
    path = edf(tmp_path, stack, {"Dummy": "-10", "DDummy": "0.1"})
    assert_valid_cells(path, [[[0, np.nan, np.nan, -10.5, 3]]], backend=backend)
    path = edf(tmp_path, stack, {"Dummy": "0", "DDummy": "0.1"})
    assert_valid_cells(path, stack, backend=backend)


def test_edfs_that_cannot_be_read(tmp_path):
    frames, text = read_until_error(saved(tmp_path, edf(tmp_path, STACK).read_bytes()[:-1]))
    assert_frames(frames, STACK[:2])
    assert "truncated" in text
    assert_cuts_give_only_true_frames(edf(tmp_path, STACK), STACK, 101)
    items = {"DataType": "UnsignedByte", "Dim_1": 40000, "Dim_2": 40000}
    assert "truncated" in quick_refusal(saved(tmp_path, edf_block(b"a", Size=40000**2, **items)))
    assert "too small" in refusal(saved(tmp_path, edf_block(b"a", Compression="Z", **items)))
    assert "FloatVAX32" in refusal(saved(tmp_path, edf_block(b"abcd", DataType="FloatVAX32")))
    bomb = edf_block(zlib.compress(bytes(1 << 20)), Compression="Z", DataType="Signed8", Dim_1=9)
    assert "not the size" in refusal(saved(tmp_path, bomb))


def mrc(folder, stack, edits=()):
    """`edits` are places in the header, and the bytes to put there."""
    path = folder / "input.mrc"
    with mrcfile.new(path, stack, overwrite=True) as file:
        file.set_extended_header(np.full(160, 7, "u1"))
    content = bytearray(path.read_bytes())
    for place, text in edits:
        content[place : place + len(text)] = text
    return saved(folder, content, path.name)


@pytest.mark.parametrize("dtype", ["i1", "<i2", ">i2", "<u2", "<f2", "<f4", ">f4"])
@pytest.mark.filterwarnings("ignore:overflow")
def test_mrc_of_every_mode(tmp_path, dtype):
    stack = sample((5, 6, 3), dtype)
    path = mrc(tmp_path, stack)
    assert_frames(read(path), stack)
    assert_frames(read(path, "frame-axis=1"), stack.transpose(1, 0, 2))


def test_an_mrc_stack_of_volumes(tmp_path):
    places = [
        (frame.records[0]["axis_0"], frame.records[0]["z"])
        for frame in measured(mrc(tmp_path, sample((2, 3, 4, 5))))
    ]
    assert places == list(np.ndindex(2, 3))


def test_mrc_bytes_that_imod_calls_unsigned(tmp_path):
    stack = sample(STACK.shape, "i1")
    assert_frames(read(mrc(tmp_path, stack, [(152, b"IMOD\0\0\0\0")])), stack.view("u1"))
    assert_frames(read(mrc(tmp_path, stack, [(152, b"IMOD\1\0\0\0")])), stack)


def test_an_old_mrc_is_known_by_its_name(tmp_path):
    assert_frames(read(mrc(tmp_path, STACK, [(208, bytes(8))])), STACK)


def test_mrcs_that_cannot_be_read(tmp_path):
    assert "mode 4" in refusal(mrc(tmp_path, np.zeros((2, 2), "c8")))
    assert "negative" in refusal(mrc(tmp_path, STACK, [(92, struct.pack("<i", -8))]))
    assert "truncated" in quick_refusal(mrc(tmp_path, STACK, [(0, struct.pack("<i", 40000) * 2)]))
    assert_cuts_give_only_true_frames(mrc(tmp_path, STACK), STACK, 113)
