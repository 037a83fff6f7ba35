"""cudaradial with a PONI file, against pyFAI and its results."""

import json

import numpy as np
import pytest

from support import SINK, Pipeline, PipelineError, measure, process, run

SHAPE = (90, 140)
ROWS, COLUMNS = np.indices(SHAPE)
FRAME = (1000 + 300 * np.sin(ROWS / 9) + 5 * COLUMNS).astype(np.float32)
PLACEMENT = {"Distance": 0.02, "Poni1": 0.0061, "Poni2": 0.0143, "Rot1": 0.11, "Rot2": -0.23}
PLACEMENT |= {"Rot3": 0.4, "Wavelength": 9e-11}
PIXELS = {"pixel1": 172e-6, "pixel2": 172e-6}


def poni_text(config=None, **lines):
    head = {
        "poni_version": 2,
        "Detector": "Detector",
        "Detector_config": json.dumps(config or PIXELS),
    }
    lines = head | PLACEMENT | lines
    return "".join(f"{key}: {value}\n" for key, value in lines.items() if value is not None)


@pytest.fixture
def write(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "geometry.poni").write_bytes(text.encode(encoding))
        return tmp_path / "geometry.poni"

    return write


@pytest.fixture(scope="module")
def pyfai():
    return pytest.importorskip("pyFAI")


@pytest.mark.parametrize("split", ["none", "bbox"])
@pytest.mark.parametrize(
    ("settings", "options"),
    [
        ("", {"unit": "2th_deg"}),
        ("unit=q solid-angle=false", {"unit": "q_nm^-1", "correctSolidAngle": False}),
        ("min=0 max=25", {"unit": "2th_deg", "radial_range": (0, 25)}),
        ("polarization=0.95", {"unit": "2th_deg", "polarization_factor": 0.95}),
    ],
)
def test_profiles_are_those_of_pyfai(backend, pyfai, write, split, settings, options):
    path = write(poni_text({"pixel1": 172e-6, "pixel2": 150e-6}))
    frame = np.where((ROWS * 7 + COLUMNS * 3) % 31 == 5, np.nan, FRAME)
    (record,) = measure(
        f"cudaradial backend={backend} poni={path} bins=60 split={split} {settings}", [frame]
    )
    method = (split.replace("none", "no"), "csr", "cython")
    wanted = pyfai.load(str(path)).integrate1d(frame, 60, method=method, **options)
    np.testing.assert_allclose(record["position"], wanted.radial, 1e-5)
    np.testing.assert_allclose(record["counts"], wanted.count, 1e-4)
    np.testing.assert_allclose(record["intensity"], wanted.intensity, 1e-5)


def test_sectors_are_those_of_pyfai_from_0_degrees(backend, pyfai, write):
    path = write(poni_text())
    records = measure(f"cudaradial backend={backend} poni={path} bins=20 sectors=6", [FRAME])
    wanted = pyfai.load(str(path)).integrate2d(
        FRAME,
        20,
        6,
        azimuth_range=(-180, 180),
        unit="2th_deg",
        method=("no", "histogram", "cython"),
    )
    intensity = np.nan_to_num([record["intensity"] for record in records])
    np.testing.assert_allclose(intensity, np.roll(wanted.intensity, 3, 0), 1e-5)


@pytest.mark.parametrize(("split", "column", "precision"), [("none", 2, 5e-3), ("bbox", 3, 1e-4)])
def test_a_real_powder_pattern(backend, data, split, column, precision):
    wanted = np.loadtxt(data / "powder_pixium_profile.csv", delimiter=",", skiprows=1)
    (record,) = run(
        f"matrixfilesrc location={data}/powder_pixium.tif ! cudaradial backend={backend} "
        f"poni={data}/powder_pixium.poni min=0 max=10 split={split} ! {SINK}"
    ).records
    np.testing.assert_allclose(record["position"], wanted[:, 0], 1e-9)
    assert record["position"][record["intensity"].argmax()] == pytest.approx(3.435)
    np.testing.assert_allclose(record["intensity"], wanted[:, column], precision, 1e-6)
    assert split == "bbox" or abs(record["counts"] - wanted[:, 1]).max() <= 3


def profile(path, frame=FRAME, settings=""):
    records = measure(f"cudaradial poni={path} bins=50 {settings}", [np.ascontiguousarray(frame)])
    return np.array([record["intensity"] for record in records])


@pytest.mark.parametrize(("orientation", "axes"), [(1, (0, 1)), (2, (0,)), (3, ()), (4, (1,))])
def test_an_orientation_flips_the_detector(write, orientation, axes):
    wanted = profile(write(poni_text()))
    path = write(poni_text(PIXELS | {"orientation": orientation}, poni_version=2.1))
    np.testing.assert_allclose(profile(path, np.flip(FRAME, axes)), wanted, 1e-9)


FIRST = {"poni_version": None, "Detector": None, "Detector_config": None}
FIRST |= {"PixelSize1": 172e-6, "PixelSize2": 172e-6}
SENSOR = {"orientation": 3, "sensor": {"material": "Si", "thickness": 0.00045}}


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (poni_text(**FIRST, SplineFile="None"), "utf-8"),
        (poni_text(**FIRST, Distance=9) + "# again\n" + poni_text(**FIRST), "utf-8"),
        (poni_text(Detector="Pilatus300k", Detector_config="{}"), "utf-8"),
        (poni_text(SENSOR, Detector="PilatusCdTe1M", poni_version=3, Parallax=False), "utf-8"),
        (poni_text(PIXELS | {"max_shape": SHAPE, "splineFile": None}), "utf-8"),
        (poni_text(Distance=None, dist="0.02  # by a ruler").upper(), "utf-8-sig"),
        (poni_text().replace("\n", " \r\n\r\n"), "utf-16"),
        ("# Calibré\n" + poni_text(), "latin-1"),
    ],
    ids=["first", "appended", "named", "third", "shape", "typed", "windows", "latin"],
)
def test_every_way_to_write_a_geometry_gives_the_same(write, text, encoding):
    wanted = profile(write(poni_text()))
    np.testing.assert_array_equal(profile(write(text, encoding)), wanted)


@pytest.mark.parametrize(
    ("text", "settings", "cause"),
    [
        (poni_text(**FIRST, SplineFile="/a/frelon.spline"), "", "distortion spline"),
        (poni_text({"splineFile": "frelon.spline"}, Detector="FReLoN"), "", "distortion spline"),
        (poni_text(SENSOR | PIXELS, poni_version=3, Parallax=True), "", "parallax"),
        (poni_text(PIXELS | {"x_offset_file": "x.cbf"}), "", '"x_offset_file", which is not mod'),
        (poni_text(Detector="ImXPadS140"), "", '"ImXPadS140" is not known to be flat'),
        (poni_text(Detector="eiger_measured.h5"), "", "is not known to be flat"),
        (poni_text(poni_version=4), "", "version 4"),
        (poni_text(Detector_config="{}"), "", "no size of the pixels"),
        (poni_text(Detector_config='{"pixel1": 1e-4, "pixel2"'), "", "not the JSON object"),
        (poni_text(PIXELS | {"orientation": 5}), "", "orientation is 5"),
        (poni_text(PIXELS | {"max_shape": [140, 90]}), "", "detector of 90x140 .* is 140x90"),
        (poni_text(Poni2=None), "", 'no line "Poni2: ..."'),
        (poni_text(Rot1="0,11"), "", 'Rot1 is "0,11"'),
        (poni_text(Distance=-1), "", "Distance is not above 0"),
        (poni_text(Wavelength=None), "unit=q", "needs a Wavelength"),
        (poni_text(), "center-x=3", "not both"),
        ("", "", "not a whole PONI file"),
    ],
    ids=lambda value: "" if "\n" in value else value,
)
def test_what_is_not_modelled_or_not_whole_says_so(write, text, settings, cause):
    with pytest.raises(PipelineError, match=cause):
        process(f"cudaradial poni={write(text)} {settings}", [FRAME])


def test_the_file_is_read_when_its_property_is_set(write):
    wanted = profile(write(poni_text(Distance=0.05)))[0]
    path = write(poni_text())
    with Pipeline.around(f"cudaradial name=e poni={path} bins=50") as pipeline:
        pipeline.push(FRAME)
        assert (pipeline.pull().records[0]["intensity"] != wanted).any()
        for text, warnings in ((poni_text(Distance=0.05), 0), ("", 1)):
            pipeline.set("e", poni=str(write(text)))
            pipeline.push(FRAME)
            np.testing.assert_array_equal(pipeline.pull().records[0]["intensity"], wanted)
            assert len(pipeline.messages_of("warning")) == warnings
