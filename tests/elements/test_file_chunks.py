"""matrixfilesrc on frames that lie in chunks, strips or tiles, which threads read ahead."""

import json
import re
import resource
import zlib

import h5py
import numpy as np
import pytest
import tifffile

from support import SINK, Pipeline, PipelineError, gst_launch, run
from support.chunks import BITSHUFFLE, CODECS, counts, damage, write_chunks, write_stored
from support.files import (
    FRAMES,
    assert_frames,
    launch_limited,
    read,
    read_until_error,
    read_values,
    seek,
    source,
    without,
)

STACK = counts((7, 131, 141))  # large enough to be read ahead
SHAPES = [(1, 131, 141), (1, 50, 141), (3, 64, 33), (7, 131, 141)]
THREADS = "n-threads=4"


def hdf5(path, stack, file_options=None, **options):
    with h5py.File(path, "w", **(file_options or {})) as file:
        file.create_dataset("data", data=stack, **options)
    return path


def read_in_a_child(path, options, env):
    copy = path.with_suffix(".npy")
    words = f"{source(path, options)} ! matrixfilesink location={copy}"
    gst_launch(words, env=env)
    return np.load(copy)


@pytest.mark.parametrize("codec", CODECS)
def test_chunks_of_any_shape_and_with_skipped_filters(tmp_path, codec):
    for chunks in SHAPES:
        path = write_chunks(tmp_path / "a.h5", STACK, codec, chunks, skipped=(1, 4))
        assert_frames(read(path, THREADS), STACK)


@pytest.mark.parametrize("codec", CODECS)
def test_types_and_byte_orders(tmp_path, codec):
    for dtype in ("u1", ">i2", "u4", ">f4", "f8"):
        stack = counts((2, 37, 45), dtype)
        assert_frames(read(write_chunks(tmp_path / "a.h5", stack, codec)), stack)


@pytest.mark.parametrize("codec", CODECS)
def test_what_is_left_to_libhdf5_needs_no_plugin(tmp_path, codec):
    stack = counts((5, 20, 30))
    path = write_chunks(tmp_path / "a.h5", stack, codec, (2, 16, 16))
    for env in ({"HDF5_PLUGIN_PATH": str(tmp_path / "none")}, {}):
        assert_frames(read_in_a_child(path, "frame-axis=2", env), np.moveaxis(stack, 2, 0))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"compression": "gzip"},
        {"compression": "gzip", "shuffle": True, "fletcher32": True},
        {"compression": "lzf", "shuffle": True},
        {"shuffle": True},
    ],
    ids=str,
)
def test_the_filters_of_h5py(tmp_path, options):
    for chunks, dtype in zip(SHAPES, ("u1", "u2", ">u4", "f8")):
        stack = counts(STACK.shape, dtype)
        path = hdf5(tmp_path / "a.h5", stack, chunks=chunks, **options)
        assert_frames(read(path, THREADS), stack)


@pytest.mark.parametrize("compression", [None, "gzip"])
@pytest.mark.parametrize(
    "file_options", [{}, {"libver": ("v110", "v110")}, {"userblock_size": 512}], ids=str
)
def test_every_index_of_chunks(tmp_path, compression, file_options):
    stack = np.random.default_rng(0).integers(0, 999, (3, 150, 160), np.uint32)
    limits = [None, (None, 150, 160), (3, None, 160), (None, None, 160), (9, 400, 400)]
    for maxshape in limits:
        options = {"chunks": (1, 100, 100), "maxshape": maxshape, "compression": compression}
        assert_frames(read(hdf5(tmp_path / "a.h5", stack, file_options, **options)), stack)
    assert_frames(read(hdf5(tmp_path / "a.h5", stack, file_options)), stack)
    assert_frames(read(hdf5(tmp_path / "a.h5", stack, file_options, chunks=stack.shape)), stack)


def test_one_skipped_filter_of_two(tmp_path):
    path = hdf5(tmp_path / "a.h5", STACK, chunks=SHAPES[0], compression="gzip", shuffle=True)
    with h5py.File(path, "r+") as file:
        write = file["data"].id.write_direct_chunk
        write((1, 0, 0), zlib.compress(STACK[1].tobytes()), 1)
        write((2, 0, 0), STACK[2].view(np.uint8).reshape(-1, 2).T.tobytes(), 2)
    assert_frames(read(path), STACK)


def test_unwritten_chunks_among_others(tmp_path, backend):
    path = write_chunks(tmp_path / "a.h5", STACK, "bslz4", unwritten=(2, 6))
    missing = np.isin(np.arange(len(STACK)), (2, 6))[:, None, None]
    np.testing.assert_array_equal(read_values(path, THREADS, backend), without(STACK, missing))


def test_scales_and_fill_values_apply_to_frames_that_are_read_ahead(tmp_path):
    path = write_chunks(tmp_path / "a.h5", STACK, "bslz4")
    for name, value, expected in (("_FillValue", 2, STACK), ("scale_factor", 0.5, STACK / 2)):
        with h5py.File(path, "r+") as file:
            file["data"].attrs[name] = value
        np.testing.assert_array_equal(read_values(path, THREADS), without(expected, STACK == 2))


def test_modules_of_a_virtual_frame(tmp_path):
    layout, expected = h5py.VirtualLayout((7, 140, 300), "u2"), np.full((7, 140, 300), np.nan)
    for codec, left in (("bslz4", 3), ("zstd", 100)):
        write_chunks(tmp_path / f"{codec}.h5", STACK, codec, (2, 64, 64))
        module = h5py.VirtualSource(f"{codec}.h5", "data", STACK.shape)
        layout[:, 9:139, left : left + 139] = module[:, 1:, 2:]
        expected[:, 9:139, left : left + 139] = STACK[:, 1:, 2:]
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_virtual_dataset("data", layout)
    np.testing.assert_array_equal(read_values(tmp_path / "a.h5"), expected)


@pytest.mark.parametrize("codec", ["bslz4", "bszstd", "lz4", "zstd", "gzip", "lzf", "checksum"])
def test_damage_names_its_frame_after_those_before_it(tmp_path, codec):
    path = tmp_path / "a.h5"
    if codec in CODECS:
        write_chunks(path, STACK, codec)
    else:
        options = {"fletcher32": True} if codec == "checksum" else {"compression": codec}
        hdf5(path, STACK, chunks=SHAPES[0], **options)
    damage(path, 4, 0, b"\xff" * 20)
    frames, text = read_until_error(path, THREADS)
    assert_frames(frames, STACK[:4])
    assert re.search(r'Frame 4 of ".*a\.h5" is damaged', text)


@pytest.mark.parametrize("codec", CODECS)
def test_a_chunk_of_another_size_is_damage(tmp_path, codec):
    number, compressor, encode = CODECS[codec]
    for wrong in (STACK[0, :-1], STACK[:2]):
        stored, parameters = [((0, 0, 0), encode(wrong), 0)], (0, 3, 2, 0, compressor)
        path = write_stored(
            tmp_path / "a.h5", SHAPES[0], "u2", SHAPES[0], stored, number, parameters
        )
        assert "Frame 0" in read_until_error(path)[1]


@pytest.mark.parametrize("codec", ["bszstd", "zstd"])
def test_chunks_that_are_cut_or_changed_at_random(tmp_path, codec):
    generator, (number, compressor, encode) = np.random.default_rng(0), CODECS[codec]
    frame = counts((1, 31, 41))
    for turn in range(60):
        chunk = bytearray(encode(frame))
        if turn % 2:
            del chunk[generator.integers(1, len(chunk)) :]
        else:
            chunk[generator.integers(20)] ^= generator.integers(1, 256)
        stored, parameters = [((0, 0, 0), bytes(chunk), 0)], (0, 3, 2, 0, compressor)
        path = write_stored(
            tmp_path / "a.h5", frame.shape, "u2", frame.shape, stored, number, parameters
        )
        try:
            assert (len(read(path)), turn % 2) == (1, 0)  # zstd has no checksum
        except PipelineError as error:
            assert "Frame 0" in str(error)


@pytest.mark.parametrize("codec", ["bslz4", "zstd"])
def test_ranges_seeks_and_padded_video(tmp_path, codec):
    path = write_chunks(tmp_path / "a.h5", STACK, codec)
    assert_frames(read(path, f"{THREADS} first-frame=2 num-buffers=3"), STACK[2:5])
    video = run(f"{source(path, THREADS)} ! video/x-raw,format=GRAY16_BE ! {SINK}").frames
    assert_frames([frame.array.astype("u2") for frame in video], STACK)
    for rate in (1, -1):
        with Pipeline(f"{source(path, THREADS)} ! {SINK}", state="paused") as pipeline:
            pipeline.wait_state()
            assert seek(pipeline, rate, FRAMES, 3, 6)
            pipeline.set_state("playing")
            assert_frames([frame.array for frame in pipeline.finish()], STACK[3:6][::rate])


def test_a_run_of_files_that_differ(tmp_path):
    stacks = [STACK[:2], STACK[2:3], STACK[3:, :99], STACK]
    for index, stack in enumerate(stacks):
        write_chunks(tmp_path / f"{index}.h5", stack, ("lz4", "zstd")[index % 2])
    assert_frames(read(tmp_path, THREADS), [frame for stack in stacks for frame in stack])


@pytest.mark.parametrize("codec", ["bslz4", "zstd"])
def test_a_long_run_needs_little_memory_and_few_files(tmp_path, codec):
    stack = counts((4, 1024, 1024), "u4") & 1
    write_chunks(tmp_path / "part.h5", stack, codec)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        for lap in range(40):
            file[f"entry/data/data_{lap + 1:06}"] = h5py.ExternalLink("part.h5", "data")
    measure = "cudareduce backend=cpu n-threads=2 ! metricsenc ! fdsink"
    words = f"{source(tmp_path / 'a.h5', 'n-threads=2')} ! {measure}"
    limits = {"bslz4": (resource.RLIMIT_NOFILE, 32), "zstd": (resource.RLIMIT_DATA, 400 << 20)}
    done = launch_limited(words, *limits[codec])
    sums = [json.loads(line)["sum"] for line in done.stdout.splitlines()]
    assert sums == list(stack.sum(axis=(1, 2))) * 40, done.stderr


@pytest.mark.parametrize("group", ["compressed", "compressed_zstd"])
def test_the_chunks_that_bitshuffle_itself_must_keep_reading(data, tmp_path, group):
    """They hold strings, whose bytes become a frame here."""
    with h5py.File(data / "bitshuffle_regression.h5") as file:
        assert len(file[group]) == 21
        for name, dataset in file[group].items():
            original = np.frombuffer(file["original"][name][()].tobytes(), np.uint8)
            parameters = dataset.id.get_create_plist().get_filter(0)[2]
            stored, shape = [((0, 0), dataset.id.read_direct_chunk((0,))[1], 0)], (1, original.size)
            path = write_stored(
                tmp_path / "a.h5", shape, "u1", shape, stored, BITSHUFFLE, parameters
            )
            assert_frames(read(path), [original[None]])


PAGES = counts((5, 190, 210))


@pytest.mark.parametrize(
    "options",
    [
        {"rowsperstrip": 7},
        {"rowsperstrip": 190, "byteorder": ">", "predictor": True},
        {"tile": (64, 48), "predictor": True, "bigtiff": True},
    ],
    ids=str,
)
def test_strips_and_tiles(tmp_path, options):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, PAGES, compression="zlib", photometric="minisblack", **options)
    assert_frames(read(path, THREADS), PAGES)


@pytest.mark.parametrize("compression", ["tiff_lzw", "packbits", "zstd", "jpeg"])
def test_other_compressions_of_tiff(tmp_path, compression):
    image, path = pytest.importorskip("PIL.Image"), tmp_path / "a.tif"
    picture = image.fromarray(counts((300, 301, 3), "u1"))
    picture = picture.convert("YCbCr") if compression == "jpeg" else picture
    picture.save(path, compression=compression)
    assert_frames(read(path, f"{THREADS} channel=1"), [np.array(image.open(path))[..., 1]])


def test_a_damaged_strip_names_its_frame(tmp_path):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, PAGES, compression="zlib", photometric="minisblack", rowsperstrip=50)
    with tifffile.TiffFile(path) as file:
        offset = file.pages[3].dataoffsets[2]
    with path.open("r+b") as file:
        file.seek(offset + 9)
        file.write(bytes(99))
    frames, text = read_until_error(path, THREADS)
    assert_frames(frames, PAGES[:3])
    assert "Frame 3" in text
