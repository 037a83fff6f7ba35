"""NeXus files, and the runs of Eiger detectors."""

import numpy as np
import pytest

from support import SINK, Pipeline, measure, run
from support.files import (
    FRAMES,
    SECOND,
    assert_frames,
    duration,
    read,
    read_records,
    read_until_error,
    read_values,
    refusal,
    sample,
    source,
    without,
)

h5py = pytest.importorskip("h5py")

STACK = sample((5, 6, 8)) >> 8
MASK = np.zeros((6, 8), "u4")
MASK[:, 3], MASK[4, 6], MASK[1, 1], MASK[2, 2] = 1, 16, 1 << 31, (1 << 31) + 2
MASKED = MASK & 0xFFFF != 0
DETECTOR = "entry/instrument/detector"
CLASSES = {
    "entry": "NXentry",
    "entry/data": "NXdata",
    "entry/instrument": "NXinstrument",
    DETECTOR: "NXdetector",
}


def nexus(path, members, attributes=None, classes=CLASSES):
    with h5py.File(path, "w") as file:
        for name, kind in classes.items():
            file.create_group(name).attrs["NX_class"] = np.bytes_(kind)
        for name, value in members.items():
            file[name] = value
        for name, values in (attributes or {}).items():
            file[name].attrs.update(values)
    return path


def eiger(folder, stack, spare_links=0, name="run", **specific):
    """A master with a data file for each two frames."""
    specific = {"nimages": len(stack), "ntrigger": 1, "pixel_mask": MASK, **specific}
    members = {f"{DETECTOR}/detectorSpecific/{key}": value for key, value in specific.items()}
    for number, first in enumerate(range(0, len(stack) + 2 * spare_links, 2), 1):
        part, data = folder / f"{name}_data_{number:06}.h5", "entry/data/data"
        members[f"entry/data/data_{number:06}"] = h5py.ExternalLink(part.name, data)
        if first < len(stack):
            nexus(part, {data: stack[first : first + 2]}, {data: {"image_nr_low": first + 1}}, {})
    return nexus(
        folder / f"{name}_master.h5", {**members, f"{DETECTOR}/frame_time": np.float32(0.01)}
    )


@pytest.mark.parametrize("dtype", ["u1", "u2", "u4", "i4"])
def test_an_eigers_mask_gaps_and_cutoff(tmp_path, dtype, backend):
    stack = STACK.astype(dtype)
    stack[3, 0, 0] = np.array(-1).astype(dtype)
    gaps = stack == stack[3, 0, 0]
    values = read_values(eiger(tmp_path, stack), backend=backend)
    np.testing.assert_array_equal(values, without(stack, MASKED | gaps))
    values = read_values(eiger(tmp_path, stack, countrate_correction_count_cutoff=200))
    np.testing.assert_array_equal(values, without(stack, MASKED | gaps | (stack > 200)))


def test_a_data_file_alone_still_has_its_gaps(tmp_path):
    stack = np.where(MASKED, 65535, STACK).astype("u2")
    eiger(tmp_path, stack)
    values = read_values(tmp_path / "run_data_000001.h5")
    np.testing.assert_array_equal(values, without(stack[:2], MASKED))


def test_time_and_seeks_span_the_parts(tmp_path):
    with Pipeline(
        f"{source(eiger(tmp_path, STACK, spare_links=1), 'first-frame=1')} ! {SINK}"
    ) as p:
        assert [(f.offset, f.pts) for f in p.finish()] == [(i + 1, i * 10**7) for i in range(4)]
        assert duration(p, FRAMES) == 4
        assert p.seek(2 * 10**7)
        assert_frames([frame.array for frame in p.finish()], STACK[3:])
    frames = run(f"{source(tmp_path / 'run_master.h5', 'framerate=30/1')} ! {SINK}").frames
    assert frames[3].pts == SECOND // 10


def test_a_folder_of_runs_is_read_through_their_masters(tmp_path):
    eiger(tmp_path, STACK[:3], name="run_9")
    eiger(tmp_path, STACK[3:], name="run_10")
    np.testing.assert_array_equal(read_values(tmp_path), without(STACK, MASKED))


@pytest.mark.parametrize("number", [1, 2, 3])
def test_a_missing_part(tmp_path, number):
    master = eiger(tmp_path, STACK)
    (tmp_path / f"run_data_00000{number}.h5").unlink()
    frames, text = read_until_error(master)
    assert_frames(frames, STACK[: 2 * number - 2])
    assert f"run_data_00000{number}.h5" in text


def test_a_missing_link_and_a_short_part(tmp_path):
    with h5py.File(eiger(tmp_path, STACK), "a") as master:
        del master["entry/data/data_000002"]
    assert "data_000002" in read_until_error(tmp_path / "run_master.h5")[1]
    eiger(tmp_path, STACK)
    data = "entry/data/data"
    nexus(tmp_path / "run_data_000001.h5", {data: STACK[:1]}, {data: {"image_nr_low": 1}})
    assert "image 2 is missing" in read_until_error(tmp_path / "run_master.h5")[1]


def test_the_mask_itself_is_not_masked_and_serves_wherever_a_file_is_named(tmp_path):
    mask = f"{eiger(tmp_path, STACK)}::/{DETECTOR}/detectorSpecific/pixel_mask"
    np.testing.assert_array_equal(read_values(mask), [MASK])
    [record] = measure(f"cudareduce backend=cpu exclude={mask}", [STACK[0]])
    assert record["sum"] == STACK[0][MASK == 0].sum()
    assert "not of the size" in refusal(eiger(tmp_path, STACK, pixel_mask=MASK.T))


def test_thresholds_are_channels_with_masks_of_their_own(tmp_path):
    members = {
        "entry/data/data": np.stack([STACK, STACK // 2], axis=1),
        "entry/data/channel": ["threshold_1", "threshold_2"],
        f"{DETECTOR}/threshold_1_channel/pixel_mask": MASK * 0,
        f"{DETECTOR}/threshold_2_channel/pixel_mask": MASK,
        f"{DETECTOR}/saturation_value": 100,
    }
    path = nexus(tmp_path / "a.h5", members, {"entry/data": {"signal": "data"}})
    assert "0 (threshold_1), 1 (threshold_2)" in refusal(path)
    expected = without(STACK // 2, MASKED | (STACK // 2 > 100))
    np.testing.assert_array_equal(read_values(path, "channel=1"), expected)


def test_a_virtual_dataset_that_widens_the_parts_keeps_their_gaps(tmp_path):
    stack = np.where(MASKED, 65535, STACK).astype("u2")[:2]
    layout = h5py.VirtualLayout(stack.shape, "i8")
    layout[:] = h5py.VirtualSource(".", "/entry/data/data_000001", stack.shape)
    with h5py.File(eiger(tmp_path, stack, pixel_mask=MASK * 0), "a") as master:
        master.create_virtual_dataset("entry/data/data", layout)
    np.testing.assert_array_equal(read_values(tmp_path / "run_master.h5"), without(stack, MASKED))


def test_several_masks_a_mask_for_each_frame_and_units_of_time(tmp_path):
    members = {
        "entry/data/data": STACK,
        f"{DETECTOR}/pixel_mask": MASK.astype("i4"),
        f"{DETECTOR}/pixel_mask_2": (STACK < 9).astype("u1"),
        f"{DETECTOR}/frame_time": 250,
    }
    path = nexus(tmp_path / "a.h5", members, {f"{DETECTOR}/frame_time": {"units": "ms"}})
    np.testing.assert_array_equal(read_values(path), without(STACK, MASKED | (STACK < 9)))
    assert run(f"{source(path)} ! {SINK}").frames[1].pts == SECOND // 4


SCANS = {"a": "NXentry", "a/plot": "NXdata", "b": "NXentry", "b/1": "NXdata", "b/2": "NXdata"}
MEMBERS = {"a/plot/x": STACK[:1], "b/1/x": STACK[:2], "b/2/x": STACK[:3], "b/2/y": STACK[:4]}
SIGNALS = {"a/plot/x": {"signal": 1}, "b/1": {"signal": "x"}, "b/2": {"signal": np.bytes_("y")}}


def test_default_and_signal_name_the_frames(tmp_path):
    defaults = {"/": {"default": "b"}, "b": {"default": "2"}}
    path = nexus(tmp_path / "a.nxs", MEMBERS, {**SIGNALS, **defaults}, SCANS)
    for group, count in [("", 4), ("::/a", 1), ("::b/1", 2), ("::/b/2/x", 3)]:
        assert_frames(read(f"{path}{group}"), STACK[:count])


def test_several_scans_without_a_default_are_listed(tmp_path):
    assert "/a/plot/x, /b/1/x" in refusal(nexus(tmp_path / "a.nxs", MEMBERS, SIGNALS, SCANS))


def test_a_default_plot_that_is_a_curve_is_not_the_frames(tmp_path):
    members = {"entry/data/counts": np.arange(5), f"{DETECTOR}/data": STACK}
    assert_frames(
        read(nexus(tmp_path / "a.nxs", members, {"entry/data": {"signal": "counts"}})), STACK
    )


def test_a_signal_that_leads_nowhere_is_not_replaced_by_what_is_left(tmp_path):
    members = {"entry/data/data": h5py.ExternalLink("gone.h5", "x"), f"{DETECTOR}/flatfield": MASK}
    assert "gone.h5" in refusal(nexus(tmp_path / "a.nxs", members))
    assert "gone.h5" in refusal(nexus(tmp_path / "a.nxs", members, classes={}))


def test_named_axes(tmp_path):
    array = np.stack([STACK[:4].reshape(2, 2, 6, 8)] * 2, axis=2)
    axes = {"signal": "data", "axes": ["time", "z", "channel", ".", "."]}
    path = nexus(tmp_path / "a.nxs", {"entry/data/data": array}, {"entry/data": axes})
    assert_frames(read(path), STACK[:4])  # its channels are equal
    assert_frames(read(path, "frame-axis=0"), array.reshape(-1, 6, 8))
    assert [(r["t"], r["z"]) for r in read_records(path)] == list(np.ndindex(2, 2))
