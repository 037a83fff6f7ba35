"""HDF5 datasets whose cells lie elsewhere: behind links, in virtual sources and in raw files."""

import os
import resource

import numpy as np
import pytest

from support import SINK, Pipeline
from support.files import (
    assert_frames,
    launch_limited,
    read,
    read_until_error,
    read_values,
    refusal,
    sample,
    source,
    without,
)

h5py = pytest.importorskip("h5py")

STACK = sample((12, 6, 8)) | 1
UNLIMITED = h5py.h5s.UNLIMITED


def part(path, array, **options):
    """Saves a source, and returns it under its bare name."""
    path.parent.mkdir(exist_ok=True)
    with h5py.File(path, "w") as file:
        file.create_dataset("data", data=array, **options)
    return h5py.VirtualSource(path.name, "data", array.shape)


def virtual(path, mappings, shape=STACK.shape, dtype="u2"):
    layout = h5py.VirtualLayout(shape, dtype)
    for place, origin in mappings:
        layout[place] = origin
    path.parent.mkdir(exist_ok=True)
    with h5py.File(path, "w") as file:
        file.create_virtual_dataset("data", layout)
    return path


def as_h5py_reads(path):
    with h5py.File(path) as file:
        return file["data"][:]


def slab(shape, start, stride, count, block):
    """A growing dataspace, with a hyperslab on its first axis."""
    space = h5py.h5s.create_simple(shape, (UNLIMITED, *shape[1:]))
    space.select_hyperslab((start, 0, 0), (count, 1, 1), (stride, 1, 1), (block, *shape[1:]))
    return space


def growing(path, mappings):
    creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    for cells, name, origin in mappings:
        creation.set_virtual(cells, name.encode(), b"data", origin)
    with h5py.File(path, "w", libver=("v110", "v110")) as file:
        space = h5py.h5s.create_simple((0, 6, 8), (UNLIMITED, 6, 8))
        h5py.h5d.create(file.id, b"data", h5py.h5t.NATIVE_UINT16, space, creation)
    return path


@pytest.mark.parametrize("seed", range(12))
def test_any_mappings_give_what_libhdf5_gives_and_gaps_are_invalid(tmp_path, seed):
    generator, mappings = np.random.default_rng(seed), []
    free = np.ones(STACK.shape, bool)
    for number in range(30):
        ends = [sorted(generator.choice(size + 1, 2, replace=False)) for size in STACK.shape]
        place = tuple(slice(*pair, generator.integers(1, 4)) for pair in ends)
        if not free[place].all():
            continue
        free[place] = False
        cells, path = STACK[place], tmp_path / f"{number}.h5"
        if number % 3 == 0:
            mappings.append((place, part(path, cells, chunks=True)))
        elif number % 3 == 1:
            mappings.append((place, part(path, cells.ravel().astype(">i4"))))
        else:
            mappings.append((place, part(path, STACK)[place]))
    path = virtual(tmp_path / "all.h5", mappings)
    np.testing.assert_array_equal(as_h5py_reads(path), np.where(free, 0, STACK))
    np.testing.assert_array_equal(read_values(path), without(STACK, free))
    turned = np.moveaxis(without(STACK, free), 2, 0)
    np.testing.assert_array_equal(read_values(path, "frame-axis=2"), turned)


def test_a_list_of_frames_a_nested_source_and_its_unwritten_chunks(tmp_path, backend):
    with h5py.File(tmp_path / "raw.h5", "w") as file:
        file.create_dataset("data", STACK.shape, "u2", chunks=(1, 3, 8))[:, :3] = STACK[:, :3]
    virtual(tmp_path / "inner.h5", [(..., h5py.VirtualSource("raw.h5", "data", STACK.shape))])
    picked = h5py.VirtualSource("inner.h5", "data", STACK.shape)[[0, 1, 7]]
    path = virtual(tmp_path / "outer.h5", [(..., picked)], (3, 6, 8))
    expected = without(STACK[[0, 1, 7]], np.arange(6)[:, None] >= 3)
    np.testing.assert_array_equal(read_values(path, backend=backend), expected)


def test_unlimited_sources_that_take_turns_in_blocks(tmp_path):
    stack, mappings = STACK[:11], []
    for turn in range(2):
        frames = stack[np.arange(11) // 2 % 2 == turn]
        part(tmp_path / f"{turn}.h5", frames, maxshape=(None, 6, 8))
        cells = slab((0, 6, 8), 2 * turn, 4, UNLIMITED, 2)
        mappings.append((cells, f"{turn}.h5", slab((0, 6, 8), 0, 1, 1, UNLIMITED)))
    path = growing(tmp_path / "all.h5", mappings)
    assert_frames(as_h5py_reads(path), stack)
    assert_frames(read(path), stack)
    (tmp_path / "1.h5").unlink()
    assert "1.h5" in refusal(path)


def test_a_followed_frame_waits_for_the_module_that_is_behind(tmp_path):
    mappings = []
    for module, count in enumerate((2, 1)):
        part(tmp_path / f"{module}.h5", STACK[:count, 3 * module : 3 * module + 3])
        os.utime(tmp_path / f"{module}.h5", (0, 0))
        cells = h5py.h5s.create_simple((0, 6, 8), (UNLIMITED, 6, 8))
        cells.select_hyperslab((0, 3 * module, 0), (UNLIMITED, 1, 1), block=(1, 3, 8))
        mappings.append((cells, f"{module}.h5", slab((0, 3, 8), 0, 1, 1, UNLIMITED)))
    path = growing(tmp_path / "all.h5", mappings)
    assert np.isnan(read_values(path)).sum(axis=(1, 2)).tolist() == [0, 24]
    with Pipeline(f"{source(path, 'follow=true')} ! {SINK}") as pipeline:
        assert_frames([pipeline.pull().array], STACK[:1])
        assert pipeline.try_pull(0.1) is None
        part(tmp_path / "new.h5", STACK[:2, 3:])
        (tmp_path / "new.h5").rename(tmp_path / "1.h5")
        assert_frames([pipeline.pull().array], STACK[1:2])


def test_numbered_sources(tmp_path):
    for number in range(4):
        part(tmp_path / f"50%_{number}.h5", STACK[3 * number : 3 * number + 3])
    origin = h5py.h5s.create_simple((3, 6, 8))
    path = growing(
        tmp_path / "all.h5", [(slab((0, 6, 8), 0, 3, UNLIMITED, 3), "50%%_%b.h5", origin)]
    )
    assert_frames(as_h5py_reads(path), STACK)
    assert_frames(read(path), STACK)
    (tmp_path / "50%_2.h5").unlink()
    frames, text = read_until_error(path)
    assert_frames(frames, STACK[:6])
    assert "50%_2.h5" in text


@pytest.mark.parametrize("damage", ["gone", "emptied", "cut", "short", "pipe"])
def test_a_source_that_cannot_give_its_frames_is_named_when_they_are_due(tmp_path, damage):
    halves = [(slice(i, i + 6), part(tmp_path / f"{i}.h5", STACK[i : i + 6])) for i in (6, 0)]
    path, second = virtual(tmp_path / "all.h5", halves), tmp_path / "6.h5"
    content = second.read_bytes()
    second.unlink()
    if damage == "emptied":
        h5py.File(second, "w").close()
    elif damage == "cut":
        second.write_bytes(content[:-9])
    elif damage == "short":
        part(second, STACK[6:8])
    elif damage == "pipe":
        os.mkfifo(second)
    frames, text = read_until_error(path)
    assert_frames(frames, STACK[: 8 if damage == "short" else 6])
    assert "6.h5" in text


def test_sources_in_the_file_itself_behind_links(tmp_path):
    part(tmp_path / "part.h5", STACK)
    path = virtual(tmp_path / "a.h5", [(..., h5py.VirtualSource(".", "link", STACK.shape))])
    with h5py.File(path, "a") as file:
        file["link"] = h5py.ExternalLink("part.h5", "data")
    assert_frames(read(path, "dataset=data"), STACK)
    (tmp_path / "part.h5").unlink()
    assert "part.h5" in refusal(path, "dataset=data")


@pytest.mark.parametrize("linked", [False, True])
@pytest.mark.parametrize("name", ["../raw/part.h5", "{folder}/raw/part.h5", "/moved/beside.h5"])
def test_where_facilities_keep_their_parts(tmp_path, name, linked):
    name, path = name.format(folder=tmp_path), tmp_path / "processed" / "all.h5"
    part(tmp_path / "raw" / "part.h5", STACK)
    part(path.with_name("beside.h5"), STACK)
    virtual(path, [(..., h5py.VirtualSource(name, "data", STACK.shape))])
    if linked:
        with h5py.File(path, "w") as file:
            file["data"] = h5py.ExternalLink(name, "data")
    (tmp_path / "latest.h5").symlink_to(path)
    assert_frames(read(path), STACK)
    assert_frames(read(tmp_path / "latest.h5"), STACK)


def test_more_sources_than_may_be_open(tmp_path):
    digits = [np.full((1, 1), ord("0") + index % 10, "u1") for index in range(70)]
    mappings = [(index, part(tmp_path / f"{index}.h5", cell)) for index, cell in enumerate(digits)]
    path = virtual(tmp_path / "all.h5", mappings, (70, 1, 1), "u1")
    done = launch_limited(f"{source(path)} ! fdsink", resource.RLIMIT_NOFILE, 48)
    assert done.stdout == "0123456789" * 7


def test_a_folder_gives_the_frames_of_a_dataset_and_its_sources_once(tmp_path):
    path = virtual(tmp_path / "all.h5", [(..., part(tmp_path / "part.h5", STACK))])
    assert_frames(read(tmp_path), STACK)
    path.rename(tmp_path / "scan.h5")
    assert "repeats the frames" in read_until_error(tmp_path)[1]


def test_cycles(tmp_path):
    for name, other in ["ab", "ba"]:
        virtual(tmp_path / name, [(..., h5py.VirtualSource(other, "data", STACK.shape))])
    assert "cycle" in refusal(tmp_path / "a")
    for name, other in ["ab", "ba"]:
        with h5py.File(tmp_path / name, "w") as file:
            file["data"] = h5py.ExternalLink(other, "data")
            file["soft"] = h5py.SoftLink("/soft")
    for options in ("", "dataset=data", "dataset=soft"):
        assert "cycle" in refusal(tmp_path / "a", options)


def test_files_that_link_to_each_others_roots(tmp_path):
    part(tmp_path / "b", STACK)
    for name, other in ["ab", "ba"]:
        with h5py.File(tmp_path / name, "a") as file:
            file["other"] = h5py.ExternalLink(other, "/")
    assert_frames(read(tmp_path / "a"), STACK)


def with_raw_files(path, *segments):
    path.parent.mkdir(exist_ok=True)
    with h5py.File(path, "w") as file:
        file.create_dataset("data", STACK.shape, "u2", external=list(segments))
    return path


def test_raw_files_beside_the_dataset(tmp_path):
    half = STACK.nbytes // 2
    (tmp_path / "first").write_bytes(b"head" + STACK[:6].tobytes())
    (tmp_path / "second").write_bytes(STACK[6:].tobytes())
    path = with_raw_files(
        tmp_path / "a.h5", ("first", 4, half), (str(tmp_path / "second"), 0, half)
    )
    assert_frames(read(path), STACK)
    os.truncate(tmp_path / "second", half - 1)
    frames, text = read_until_error(path)
    assert_frames(frames, STACK[:-1])
    assert 'second" is truncated' in text


@pytest.mark.parametrize("name", ["../private", "{folder}/private", "link", "up/private"])
@pytest.mark.parametrize("way", ["direct", "link", "virtual", "mask"])
def test_a_raw_file_outside_the_folder_is_not_read(tmp_path, name, way):
    (tmp_path / "private").write_bytes(STACK.tobytes())
    folder = tmp_path / "priv"
    path = with_raw_files(folder / "a.h5", (name.format(folder=tmp_path), 0, STACK.nbytes))
    (folder / "link").symlink_to("../private")
    (folder / "up").symlink_to("..")
    if way == "virtual":
        path = virtual(folder / "b.h5", [(..., h5py.VirtualSource("a.h5", "data", STACK.shape))])
    elif way != "direct":
        path, link = folder / "b.h5", h5py.ExternalLink("a.h5", "data")
        with h5py.File(path, "w") as file:
            file["entry/data/data"] = link if way == "link" else STACK
            if way == "mask":
                file["entry/instrument/detector/pixel_mask"] = link
    assert "outside its own folder" in refusal(path, "dataset=entry/data/data" * (way == "mask"))
