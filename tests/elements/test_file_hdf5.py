"""matrixfilesrc on HDF5 files that h5py writes."""

import re
import threading

import numpy as np
import pytest

from support import PipelineError, gst_launch
from support.expected import TYPES
from support.files import (
    assert_frames,
    read,
    read_until_error,
    read_values,
    refusal,
    sample,
    saved,
    without,
)

h5py = pytest.importorskip("h5py")

STACK = sample((6, 37, 45))


def hdf5(folder, datasets, name="input.h5", **options):
    with h5py.File(folder / name, "w") as file:
        for path, array in datasets.items():
            file.create_dataset(path, data=array, **options)
    return folder / name


@pytest.mark.parametrize("dtype", [*TYPES, "bool"])
def test_every_type_in_both_byte_orders(tmp_path, dtype):
    stack = STACK > 30000 if dtype == "bool" else sample(STACK.shape, dtype)
    for order in "<>":
        assert_frames(
            read(hdf5(tmp_path, {"a": stack.astype(stack.dtype.newbyteorder(order))})), stack
        )


@pytest.mark.parametrize(
    "options",
    [
        {"chunks": (1, 37, 45), "compression": "gzip"},
        {"chunks": (4, 16, 16), "compression": "gzip", "shuffle": True, "fletcher32": True},
        {"chunks": True, "scaleoffset": 0},
        {"compression": "lzf"},
    ],
    ids=str,
)
@pytest.mark.parametrize("axis", [0, 2])
def test_chunks_and_filters(tmp_path, options, axis):
    stack = STACK >> 12
    path = hdf5(tmp_path, {"a": stack}, **options)
    assert_frames(read(path, f"frame-axis={axis}"), np.moveaxis(stack, axis, 0))


@pytest.mark.parametrize("more", [{}, {"shuffle": True, "fletcher32": True}, {"scaleoffset": 0}])
@pytest.mark.parametrize("stack", [STACK >> 12, STACK, np.zeros((2, 500, 500), np.uint16)], ids=len)
def test_lzf_is_read_in_a_process_without_h5py(tmp_path, stack, more):
    """h5py gives libhdf5 the filter for the whole process. Noise is stored as it is."""
    path = hdf5(tmp_path, {"a": stack}, compression="lzf", **more)
    done = gst_launch(f"matrixfilesrc location={path} ! fdsink", text=False)
    assert done.stdout == stack.tobytes()


def test_a_row_a_frame_and_a_stack_with_a_channel(tmp_path):
    path = hdf5(tmp_path, {"row": STACK[0, 0], "frame": STACK[0], "stack": STACK[..., None]})
    assert_frames(read(path, "dataset=row"), STACK[:1, :1])
    assert_frames(read(path, "dataset=/frame"), STACK[:1])
    assert_frames(read(path, "dataset=stack first-frame=2"), STACK[2:])


def test_the_only_candidate_among_settings_and_links(tmp_path):
    beside = {"exposure": 0.1, "times": np.arange(6.0), "title": "scan", "gain": [[2.0]]}
    path = hdf5(tmp_path, {"entry/detector/data": STACK, **beside})
    with h5py.File(path, "a") as file:
        file["entry/hard"] = file["entry/detector/data"]
        file["entry/soft"] = h5py.SoftLink("/entry/detector/data")
        file["entry/loop"] = file["entry"]
    assert_frames(read(path), STACK)


def test_frames_in_another_file_and_behind_a_user_block(tmp_path):
    hdf5(tmp_path, {"data": STACK}, "frames.h5")
    with h5py.File(tmp_path / "master.h5", "w", userblock_size=512) as file:
        file["entry/data_000001"] = h5py.ExternalLink("frames.h5", "data")
    assert_frames(read(tmp_path / "master.h5"), STACK)


def test_a_choice_is_asked_for_with_the_names(tmp_path):
    path = hdf5(tmp_path, {"scan/dark": STACK[0], "scan/größe": STACK, "title": "text"})
    for options in ("", "dataset=scan/absent", "dataset=scan"):
        assert "/scan/dark, /scan/größe" in refusal(path, options)
    assert_frames(read(path, "dataset=scan/größe"), STACK)
    assert "not an array" in refusal(path, "dataset=title")
    assert "no array" in refusal(hdf5(tmp_path, {"title": "text"}))


def test_a_filter_that_is_not_installed_is_named(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        dataset = file.create_dataset("a", (2, 2), "u1", compression=399, allow_unknown_filter=True)
        dataset.id.write_direct_chunk((0, 0), b"abcd")
    assert "filter 399" in refusal(tmp_path / "a.h5")


def test_a_layout_of_a_later_libhdf5_is_named(tmp_path):
    content = hdf5(tmp_path, {"a": STACK}, chunks=(1, 37, 45)).read_bytes()
    layout = re.search(rb"\x08\0.\0....(\x03)\x02\x04", content, re.DOTALL).start(1)
    later = content[:layout] + b"\x09" + content[layout + 1 :]
    assert "newer libhdf5" in refusal(saved(tmp_path, later))


def test_damage(tmp_path):
    path = hdf5(tmp_path, {"a": STACK}, chunks=(1, 37, 45), fletcher32=True)
    content = path.read_bytes()
    assert "truncated" in refusal(saved(tmp_path, content[:-99]))
    frames, text = read_until_error(
        saved(tmp_path, content.replace(STACK[4, 9].tobytes(), bytes(90)))
    )
    assert_frames(frames, STACK[:4])
    assert "checksum" in text


def test_several_pipelines_read_at_once(tmp_path):
    path, results = hdf5(tmp_path, {"a": STACK}, compression="gzip"), []
    threads = [threading.Thread(target=lambda: results.append(read(path))) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(results) == 4
    for frames in results:
        assert_frames(frames, STACK)


def with_type(folder, kind, stored):
    """A dataset of any type that HDF5 can describe, from the bytes of its cells."""
    with h5py.File(folder / "a.h5", "w") as file:
        dataset = h5py.h5d.create(file.id, b"a", kind, h5py.h5s.create_simple(stored.shape))
        dataset.write(h5py.h5s.ALL, h5py.h5s.ALL, stored, kind)
    return folder / "a.h5"


def float_type(size, exponent, fraction, bias, order=h5py.h5t.ORDER_LE):
    kind = h5py.h5t.IEEE_F64LE.copy()
    kind.set_fields(exponent + fraction, fraction, exponent, 0, fraction)
    kind.set_precision(1 + exponent + fraction)
    kind.set_size(size)
    kind.set_ebias(bias)
    kind.set_order(order)
    return kind


@pytest.mark.parametrize("order", "<>")
def test_every_bfloat16(tmp_path, order):
    bits = np.arange(65536, dtype="u4").reshape(256, 256)
    kind = float_type(2, 8, 7, 127, "<>".index(order))
    path = with_type(tmp_path, kind, bits.astype(f"{order}u2"))
    assert_frames(read(path), [(bits << 16).view("f4")])


@pytest.mark.parametrize(
    ("size", "exponent", "fraction", "bias", "dtype"),
    [(1, 5, 2, 15, "f2"), (2, 5, 10, 3, "f4"), (4, 7, 16, 63, "f4"), (4, 11, 20, 1023, "f8")],
)
def test_other_floats_widen_to_a_type_that_holds_them(
    tmp_path, size, exponent, fraction, bias, dtype
):
    generator = np.random.default_rng(0)
    powers = generator.integers(0, 2**exponent - 1, (9, 9))
    fractions = generator.integers(0, 2**fraction, (9, 9))
    values = np.ldexp(fractions / 2**fraction + (powers > 0), np.maximum(powers, 1) - bias)
    stored = (powers << fraction | fractions).astype(f"<u{size}")
    path = with_type(tmp_path, float_type(size, exponent, fraction, bias), stored)
    assert_frames(read(path), [values.astype(dtype)])


def test_integers_of_any_precision_and_place(tmp_path):
    kind = h5py.h5t.STD_I32LE.copy()
    kind.set_precision(12)
    kind.set_offset(4)
    values = np.int32([[-2048, -1, 0, 2047, 5]])
    assert_frames(read(with_type(tmp_path, kind, values << 4 | 15)), [values])
    kind = h5py.h5t.STD_I32LE.copy()
    kind.set_size(3)
    packed = np.frombuffer(b"".join(v.tobytes()[:3] for v in values[0]), "V3").reshape(1, 5)
    assert_frames(read(with_type(tmp_path, kind, packed)), [values])
    assert_frames(read(with_type(tmp_path, h5py.h5t.STD_B16BE, STACK.astype(">u2"))), STACK)


@pytest.mark.parametrize("dtype", [np.longdouble, complex, [("a", "u1")], "S3"], ids=str)
def test_types_that_no_frame_has(tmp_path, dtype):
    assert "not an array" in refusal(hdf5(tmp_path, {"a": np.zeros((2, 2), dtype)}), "dataset=a")


@pytest.mark.parametrize("options", [{}, {"compression": "gzip", "fillvalue": 7}], ids=str)
@pytest.mark.parametrize("libver", ["earliest", ("v110", "v110")])
def test_chunks_that_were_never_written_are_invalid(tmp_path, options, libver, backend):
    never = np.ones(STACK.shape, bool)
    with h5py.File(tmp_path / "a.h5", "w", libver=libver) as file:
        dataset = file.create_dataset("a", STACK.shape, "u2", chunks=(2, 16, 16), **options)
        for place in (np.s_[:2], np.s_[2:4, 16:, :32]):
            dataset[place], never[place] = STACK[place], False
        file.create_dataset("b", (2, 5, 6), "f4")
    values = read_values(tmp_path / "a.h5", "dataset=a", backend)
    np.testing.assert_array_equal(values, without(STACK, never))
    assert_frames(read(tmp_path / "a.h5", "dataset=b"), np.full((2, 5, 6), np.nan, "f4"))


def test_a_swmr_file_that_its_writer_has_not_closed(tmp_path):
    with h5py.File(tmp_path / "live.h5", "w", libver=("v110", "v110")) as file:
        file.create_dataset("a", data=STACK, maxshape=(None, 37, 45), chunks=(1, 37, 45))
        file.swmr_mode = True
        file.flush()
        content = (tmp_path / "live.h5").read_bytes()
    assert_frames(read(saved(tmp_path, content)), STACK)
    assert "truncated" in refusal(saved(tmp_path, content[:-99]))


def test_a_large_user_block(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w", userblock_size=1 << 16) as file:
        file["a"] = STACK
    with (tmp_path / "a.h5").open("r+b") as file:
        file.write(b"1,2,3\n" * 1000)
    assert_frames(read(tmp_path / "a.h5"), STACK)


def test_a_dataset_after_the_name_of_the_file(tmp_path):
    path = hdf5(tmp_path, {"a::b": STACK[:2], "c": STACK[2:]}, "x::y.h5")
    assert_frames(read(f"{path}::/a::b"), STACK[:2])
    assert_frames(read(f"{tmp_path}/*.h5::c"), STACK[2:])
    with pytest.raises(PipelineError, match=r'"c".*"d"'):
        read(f"{path}::c", "dataset=d")


def test_a_file_that_h5py_has_open_in_this_process(tmp_path):
    with h5py.File(hdf5(tmp_path, {"a": STACK}, chunks=(2, 9, 9))) as file:
        dataset = file["a"]
        assert_frames(read(tmp_path / "input.h5"), dataset[:])
