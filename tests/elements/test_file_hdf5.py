"""matrixfilesrc on HDF5 files that h5py writes."""

import threading

import numpy as np
import pytest

from support import gst_launch
from support.expected import TYPES
from support.files import assert_frames, read, read_until_error, refusal, sample, saved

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
    assert "none" in refusal(hdf5(tmp_path, {"title": "text"}))


def test_a_filter_that_is_not_installed_is_named(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        dataset = file.create_dataset("a", (2, 2), "u1", compression=399, allow_unknown_filter=True)
        dataset.id.write_direct_chunk((0, 0), b"abcd")
    assert "filter 399" in refusal(tmp_path / "a.h5")


def test_damage(tmp_path):
    path = hdf5(tmp_path, {"a": STACK}, chunks=(1, 37, 45), fletcher32=True)
    content = path.read_bytes()
    assert "truncated" in refusal(saved(tmp_path, content[:-99]))
    frames, text = read_until_error(
        saved(tmp_path, content.replace(STACK[4, 9].tobytes(), bytes(90)))
    )
    assert_frames(frames, STACK[:4])
    assert "checksum" in text


def test_a_huge_dataset_that_was_never_written(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("a", (50000, 50000), "f8", chunks=(100, 100))
    assert "nothing was written" in refusal(tmp_path / "a.h5")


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


@pytest.mark.parametrize("linked", [False, True])
def test_a_virtual_dataset_stops_where_a_source_is_missing(tmp_path, linked):
    layout = h5py.VirtualLayout(STACK.shape, STACK.dtype)
    with h5py.File(tmp_path / "master.h5", "w") as master:
        for first in (4, 2, 0):
            part, name = STACK[first : first + 2], f"part{first}.h5"
            hdf5(tmp_path, {"data": part}, name)
            master[name] = h5py.ExternalLink(name, "data")
            place = (".", name) if linked else (name, "data")
            layout[first : first + 2] = h5py.VirtualSource(*place, part.shape)
        master.create_virtual_dataset("all", layout)
    assert_frames(read(tmp_path / "master.h5", "dataset=all"), STACK)
    for first in (4, 2):
        (tmp_path / f"part{first}.h5").unlink()
        frames, error = read_until_error(tmp_path / "master.h5", "dataset=all")
        assert_frames(frames, STACK[:first])
        assert f"part{first}.h5" in error
