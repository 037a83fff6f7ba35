"""metrics=beam, against the truth, the method in NumPy, and laserbeamsize's figures."""

import math

import numpy as np
import pytest

from support import SINK, Buffer, measure, run, video_caps
from support.expected import launch_text
from support.files import source
from support.invalid import MarkedBuffer, mask_fields

FIELDS = [f"beam_{name}" for name in ("x", "y", "diameter_x", "diameter_y", "major", "minor")]
FIELDS += ["beam_angle", "beam_background", "fwhm_x", "fwhm_y"]


def gaussian(shape, x, y, major, minor, degrees=0):
    """Of height 1, and with these diameters."""
    ys, xs = np.ogrid[: shape[0], : shape[1]]
    turned = (xs - x + 1j * (ys - y)) * np.exp(-1j * math.radians(degrees))
    return np.exp(-8 * ((turned.real / major) ** 2 + (turned.imag / minor) ** 2))


def noise(shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def beams(backend, items, **properties):
    properties = {"metrics": "beam", **properties}
    return measure(launch_text("cudareduce", backend, **properties), items)


def moments(weights):
    """The centroid, the four diameters and the angle."""
    ys, xs = np.indices(weights.shape)
    x, y = (np.sum(weights * axis) / weights.sum() for axis in (xs, ys))
    apart = np.stack([xs - x, ys - y]).reshape(2, -1)
    (xx, xy), (_, yy) = covariance = apart * weights.ravel() @ apart.T / weights.sum()
    diameters = 4 * np.sqrt([xx, yy, *np.linalg.eigvalsh(covariance)[::-1]])
    return np.array([x, y, *diameters, math.degrees(math.atan2(2 * xy, xx - yy)) / 2])


def half_width(profile):
    first, *_, last = np.flatnonzero(profile >= profile.max() / 2)
    left = np.interp(profile.max() / 2, profile[[first - 1, first]], [first - 1, first])
    return np.interp(profile.max() / 2, profile[[last + 1, last]], [last + 1, last]) - left


def window(shape, found, diameters):
    x, y, _, _, major, minor, angle = found
    ys, xs = np.indices(shape)
    turned = (xs - x + 1j * (ys - y)) * np.exp(-1j * math.radians(angle)) * 2 / diameters
    return (abs(turned.real) <= major) & (abs(turned.imag) <= minor)


def iso_11146(frame):
    """NaN marks the cells that do not count."""
    rows, columns = (np.r_[: int(0.035 * n), n - int(0.035 * n) : n] for n in frame.shape)
    corners = frame[np.ix_(rows, columns)]
    corners = corners[~np.isnan(corners)]
    unlit = frame[frame <= corners.mean() + 3 * corners.std()]
    light = np.nan_to_num(frame - unlit.mean())
    found = moments(light * (light >= 3 * unlit.std()))
    outside = frame[~window(frame.shape, found, 2) & ~np.isnan(frame)]
    apart = max(abs(outside.mean() - corners.mean()), abs(outside.std() - corners.std()))
    errors = apart / (corners.std() / math.sqrt(corners.size))
    background = np.interp(errors, [3, 6], [outside.mean(), unlit.mean()])
    for _ in range(24):
        inside = np.nan_to_num(frame - background) * window(frame.shape, found, 3)
        before, found = found, moments(inside)
        if abs(found - before)[[0, 1, 4, 5]].max() < 1:
            break
    return [*found, background, half_width(inside.sum(0)), half_width(inside.sum(1))]


@pytest.mark.parametrize("dtype", ["u1", "i2", "u4", "i8", "f2", "f4", "f8"])
def test_the_method_step_by_step(backend, dtype):
    shape = (150, 211)
    frame = (20 + noise(shape) + 200 * gaussian(shape, 90.3, 80.6, 50, 24, -35)).astype(dtype)
    mask = noise(shape, 1) > 1.5
    hazes = [(frame + level * gaussian(shape, 105, 75, 200, 150)).astype(dtype) for level in (2, 3)]
    records = beams(backend, [frame, MarkedBuffer(frame, invalid=mask_fields(mask)), *hazes])
    assert list(records[0])[-len(FIELDS) :] == FIELDS
    frames = [frame, np.where(mask, np.nan, frame), *hazes]
    for record, values in zip(records, frames, strict=True):
        wanted = iso_11146(values.astype(float))
        np.testing.assert_allclose([record[field] for field in FIELDS], wanted, rtol=1e-9)


@pytest.mark.parametrize(
    ("major", "minor", "angle", "deviation"),
    [(150, 30, 30, 20), (120, 99, -70, 200), (220, 160, 5, 400), (16, 12, 60, 100), (60, 9, 89, 0)],
)
def test_within_a_hundredth_of_the_truth(backend, major, minor, angle, deviation):
    shape = (480, 640)
    light = 40000 * gaussian(shape, 330.4, 236.7, major, minor, angle)
    frame = np.rint(3000 + deviation * noise(shape) + light).astype(np.uint16)
    [record] = beams(backend, [frame])
    truth = [*moments(light)[:6], half_width(light.sum(0)), half_width(light.sum(1)), 3000]
    found = [record[field] for field in (*FIELDS[:6], "fwhm_x", "fwhm_y", "beam_background")]
    np.testing.assert_allclose(found, truth, rtol=0.01)
    np.testing.assert_allclose(found[4:6], [major, minor], rtol=0.01)
    assert record["beam_angle"] == pytest.approx(angle, abs=1)


def test_beams_that_are_not_gaussian(backend):
    r = np.hypot(*np.ogrid[-100:100, -120:120])
    top_hat, doughnut = r < 25, r**2 * np.exp(-(r**2) / 200) / 70
    lobes = gaussian(r.shape, 100, 90, 20, 20) + gaussian(r.shape, 140, 105, 20, 20)
    lights = [top_hat, doughnut, lobes]
    records = beams(backend, [500 + noise(r.shape) + 5000 * light for light in lights])
    for record, light in zip(records, lights, strict=True):
        found = [record[field] for field in FIELDS[:6]]
        np.testing.assert_allclose(found, moments(light)[:6], rtol=0.01)


def test_a_round_beam_has_no_angle_and_an_upright_one_has_90(backend):
    shape = (101, 101)
    frames = [0.1 + gaussian(shape, 50, 50, 12, height) for height in (12, 16)]
    round_one, upright = beams(backend, frames)
    assert "beam_angle" not in round_one
    assert round_one["beam_major"] == pytest.approx(12)
    assert upright["beam_angle"] == 90


def test_a_frame_with_no_beam_has_no_figures(backend):
    shape, rng = (120, 160), np.random.default_rng(0)
    dark = [100 + 5 * noise(shape, seed) for seed in range(10)]
    dark += [rng.poisson(mean, shape).astype(float) for mean in (0.001, 0.01, 0.1, 1, 10)]
    dark += [np.full(shape, value) for value in (0, 0.1, 65535, np.nan)]
    dark += [(5 * noise(shape) - 5).clip(0), dark[0] + np.arange(160), dark[0][:1], dark[0][:1, :1]]
    for count, floor in (1, 0), (1, dark[0]), (2, 0), (7, 0), (7, dark[0]):
        hot = np.zeros(shape)
        hot[rng.integers(10, 110, count), rng.integers(10, 150, count)] = 4000
        dark.append(hot + floor)
    for index, record in enumerate(beams(backend, dark)):
        assert not set(record) & set(FIELDS), index


def test_each_region_has_its_own_beam(backend):
    shape = (200, 400)
    lights = [gaussian(shape, 95, 110, 30, 20, 20), gaussian(shape, 305, 90, 24, 16, -50)]
    frame = (1000 + noise(shape) + 30000 * sum(lights)).astype(np.uint16)
    text = "t,columns=2,rows=1; c,cx=300,cy=95,radius=60; dark,cx=200,cy=20,radius=15;"
    records = beams(backend, [frame], regions=text + "far,cells=95:110 0:0", metrics="stats+beam")
    assert records[0]["sum"] == frame[:, :200].sum()
    for record, light in zip(records, [*lights, lights[1]], strict=False):
        found = [record[field] for field in FIELDS[:7]]
        np.testing.assert_allclose(found, moments(light), rtol=0.01)
    assert not {*records[3], *records[4]} & set(FIELDS)


def test_each_colour_has_its_own_beam(backend):
    planes = [9 + 240 * gaussian((90, 120), x, 45, 20, 20) for x in (50, 60, 70, 0)]
    pixels = np.stack(planes, axis=-1).astype(np.uint8)
    records = beams(backend, [Buffer(pixels.tobytes(), video_caps("RGBx", 120, 90))])
    assert [record["beam_x"] for record in records] == pytest.approx([50, 60, 70])


@pytest.mark.parametrize(
    ("name", "wanted", "angle"),
    [
        ("laser_hene.pgm", [651.27, 491.86, 368.68, 346.52], 12.4),
        ("laser_astigmatic.png", [365.82, 260.84, 233.02, 65.54], 89.2),
    ],
)
def test_real_beams_as_laserbeamsize_2_0_5_measures_them(backend, data, name, wanted, angle):
    line = f"{source(data / name)} ! cudareduce backend={backend} metrics=beam ! {SINK}"
    [record] = run(line).records
    found = [record[f"beam_{field}"] for field in ("x", "y", "major", "minor")]
    np.testing.assert_allclose(found, wanted, rtol=0.005)
    assert record["beam_angle"] == pytest.approx(angle, abs=0.5)
