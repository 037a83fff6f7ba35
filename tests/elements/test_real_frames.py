"""cudareduce and cudablockdist on files from real instruments and tools."""

import csv
import json

import numpy as np
import pytest

from support import SINK, gst_launch, has_element, measure, quote, run
from support.expected import ALL, Region, assert_records, distance, launch_text, reduction


def run_on(path, elements):
    return run(f"matrixfilesrc location={quote(path)} ! {elements} ! {SINK}")


def luma(data):
    return np.frombuffer(data, np.uint8, 960 * 540).reshape(540, 960)


def lines_of(pipeline):
    text = gst_launch(f"{pipeline} ! metricsenc ! fdsink").stdout
    return [json.loads(line) for line in text.splitlines()]


def assert_chain(lines, frames):
    """The lines of cudatranspose ! cudareduce ! cudablockdist, against NumPy itself."""
    reductions = [line for line in lines if "region" in line]
    assert len(reductions) == len(frames)
    for line, frame in zip(reductions, frames):
        assert line["row_sums"] == frame.sum(axis=0).tolist()
        assert line["col_sums"] == frame.sum(axis=1).tolist()
        assert [line["sum"], line["min"], line["max"]] == [frame.sum(), frame.min(), frame.max()]
        assert [line["mean"], line["stddev"]] == pytest.approx([frame.mean(), frame.std()], 1e-9)
    distances = [line for line in lines if "region_a" in line]
    assert [line["frame"] for line in distances] == [line["frame"] for line in reductions[1:]]
    whole = Region.whole(frames[0])
    for index in range(0, len(distances), max(1, len(distances) // 3)):
        wanted = distance(frames[index + 1], whole, frames[index], whole)
        assert_records([distances[index]], [wanted])


def chain(backend):
    names = ("cudatranspose", "cudareduce metrics=stats+profiles", "cudablockdist")
    return " ! ".join(f"{name} backend={backend}" for name in names)


def test_a_decoded_video_through_all_three_elements(backend, data):
    if not (has_element("vp8dec") and has_element("matroskademux")):
        pytest.skip("no VP8 decoder")
    source = f"filesrc location={quote(data / 'flower.webm')} ! matroskademux ! vp8dec"
    decoded = gst_launch(f"{source} ! fdsink", text=False).stdout
    frames = [luma(frame) for frame in np.frombuffer(decoded, np.uint8).reshape(150, -1)]
    assert_chain(lines_of(f"{source} ! {chain(backend)}"), frames)


def test_a_thermal_sequence_through_all_three_elements(backend, data):
    path = data / "thermal_lepton_seq.npy"
    lines = lines_of(f"matrixfilesrc location={quote(path)} ! {chain(backend)}")
    assert_chain(lines, np.load(path))


@pytest.mark.parametrize(
    ("name", "properties"),
    [
        ("thermal_lepton_seq.npy", {}),
        ("depth_pcl_0.png", {"valid_min": 1}),
        ("fluo_cell_migration.tif", {"bins": 1000, "histogram_max": 4095}),
        ("laser_astigmatic.png", {"threshold": 5000}),
        ("pilatus_diamond.npy", {"valid_min": 0, "threshold": 1}),
        ("radar_belgium.npy", {}),
    ],
)
def test_every_metric_of_a_real_frame(backend, data, name, properties):
    source = f"matrixfilesrc location={quote(data / name)} num-buffers=1"
    element = launch_text("cudareduce", backend, metrics=ALL, **properties)
    [frame] = run(f"{source} ! {element} ! {SINK}").frames
    image, [record] = frame.array, frame.records
    assert_records([record], [reduction(image, metrics=ALL, **properties)])
    valid = image[image >= properties.get("valid_min", -np.inf)]
    span = record["histogram_min"], record["histogram_max"]
    counts, _ = np.histogram(valid, properties.get("bins", 256), span)
    assert np.array_equal(record["histogram"], counts)


def test_masks_and_labels_from_image_tools(backend, data):
    mask, labels = data / "blobs_mask_imagej.tif", data / "blobs_labels.tif"
    regions = [Region.mask("m", run_on(mask, "identity").frames[0].array)]
    regions += Region.labels("l", run_on(labels, "identity").frames[0].array)
    text = f"m,mask={mask}; l,labels={labels}"
    element = launch_text("cudareduce", backend, metrics=ALL, regions=text)
    [frame] = run_on(data / "blobs.tif", element).frames
    assert len(regions) > 50
    assert_records(frame.records, [reduction(frame.array, each, metrics=ALL) for each in regions])


@pytest.mark.parametrize(
    ("name", "separator", "x", "y"),
    [("imagej_results.csv", ";", "X", "Y"), ("napari_points.csv", ",", "axis-2", "axis-1")],
)
def test_points_from_image_tools(backend, data, name, separator, x, y):
    rows = csv.DictReader((data / name).read_text().splitlines(), delimiter=separator)
    cells = [(round(float(row[x])), round(float(row[y]))) for row in rows if row[x] and row[y]]
    frame = np.random.default_rng(0).integers(0, 999, np.max(cells, axis=0)[::-1] + 1, np.uint16)
    element = launch_text("cudareduce", backend, metrics=ALL, regions=f"p,file={data / name}")
    wanted = reduction(frame, Region.cells("p", cells), metrics=ALL)
    assert_records(measure(element, [frame]), [wanted])


@pytest.mark.parametrize(
    ("name", "least"), [("radar_belgium.npy", -np.inf), ("pilatus_diamond.npy", 0)]
)
def test_distances_between_the_halves_of_a_real_frame(backend, data, name, least):
    element = launch_text("cudablockdist", backend, regions="h,columns=2,rows=1", valid_min=least)
    frame = np.load(data / name)
    left, right = Region.grid("h", frame, 2, 1)
    wanted = distance(frame, left, frame, right, valid_min=least)
    assert_records(run_on(data / name, element).records, [wanted])


def test_depth_against_a_stored_reference(backend, data):
    stored = data / "depth_pcl_0.png"
    element = launch_text("cudablockdist", backend, reference=stored, valid_min=1)
    [frame] = run_on(data / "depth_pcl_2.png", element).frames
    whole, earlier = Region.whole(frame.array), run_on(stored, "identity").frames[0].array
    assert_records(frame.records, [distance(frame.array, whole, earlier, whole, valid_min=1)])
