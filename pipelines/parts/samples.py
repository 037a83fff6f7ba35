"""The inputs of the manual's examples, and of a recipe that is given none. They never vary."""

from pathlib import Path

import numpy as np

import cudamatrix
from cudamatrix import Element
from parts.files import temporary
from parts.scene import gaussian
from parts.scene import write as write_scene

SHAPE = (360, 480)
scene = write_scene


def _random(seed: int = 1) -> np.random.Generator:
    return np.random.default_rng(seed)


def save(path: Path, array: np.ndarray) -> None:
    """As TIFF if the name says so, and otherwise as a .npy file under that very name."""
    if path.suffix == ".tif":
        cudamatrix.run(array, Element("matrixfilesink", location=path))
        return
    with open(path, "wb") as file:
        np.save(file, array)


def beam(path: Path) -> None:
    """An elliptical beam that drifts and turns, with shot noise."""
    light = [3000 * gaussian(200 + 3 * i, 180 - i, 40, 20, 0.05 * i) for i in range(10)]
    save(path, _random().poisson(light).astype(np.uint16))


def photons(path: Path) -> None:
    """A counting detector that sees a brightening spot, and marks the gap in it with -1."""
    light = [0.05 + i * gaussian(240, 180, 60, 60, 0) for i in range(5)]
    stack = _random().poisson(light).astype(np.int32)
    stack[:, 170:187] = -1
    save(path, stack)


def _specks(places: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Round spots of height 1, at rows of x and y."""
    across = np.exp(-(((np.arange(SHAPE[1]) - places[:, :1]) / sizes[:, None]) ** 2) / 2)
    down = np.exp(-(((np.arange(SHAPE[0]) - places[:, 1:]) / sizes[:, None]) ** 2) / 2)
    return np.asarray(down.T @ across)


def particles(path: Path) -> None:
    """Twenty bright particles of several sizes, which wander."""
    random = _random()
    places, sizes = random.uniform(20, (460, 340), (20, 2)), random.uniform(2, 6, 20)
    light = [100 + 900 * _specks(places + random.normal(0, 2, (20, 2)), sizes) for _ in range(5)]
    save(path, random.poisson(light).astype(np.uint16))


def diffraction(path: Path) -> None:
    """A detector's compressed run, with a gap. A crystal is in the beam in frames 3, 4 and 9."""
    random = _random()
    counts = [60 if frame in (3, 4, 9) else 2 for frame in range(12)]
    light = [1 + 80 * _specks(random.uniform(0, (480, 360), (n, 2)), np.ones(n)) for n in counts]
    stack = random.poisson(light).astype(np.uint16)
    stack[:, 170:187] = 65535
    record = Element("matrixfilesink", location=path.with_suffix(".h5"), compression="bslz4")
    cudamatrix.run(stack, ["cudamap valid-max=65534 type=uint16 backend=cpu", record])
    path.with_suffix(".h5").replace(path)


def _radii(shape: tuple[int, int], x: float, y: float) -> np.ndarray:
    rows, columns = np.indices(shape)
    return np.asarray(np.hypot(columns - x, rows - y))


def powder(path: Path) -> None:
    """Rings around the frame's middle, of which the last grows from frame to frame."""
    radii = _radii(SHAPE, 239.5, 179.5)
    rings = [np.exp(-(((radii - radius) / 2) ** 2) / 2) for radius in (60, 95, 140)]
    light = [2 + 80 * rings[0] + 40 * rings[1] + 20 * i * rings[2] for i in range(3)]
    save(path, _random().poisson(light).astype(np.uint16))


def scan(path: Path) -> None:
    """A 4D-STEM scan over a round particle, which scatters from the central disc into a halo."""
    thickness = np.sqrt(np.maximum(1 - (_radii((16, 24), 10, 8) / 6) ** 2, 0))[..., None, None]
    radii = _radii((48, 48), 25, 22)
    light = (100 - 60 * thickness) * (radii < 8) + (0.1 + 20 * thickness) * np.exp(-radii / 10)
    save(path, _random().poisson(light).astype(np.uint16))


def darks(path: Path) -> None:
    """A sensor in the dark, with a slope, two hot pixels, a stuck one and a noisy one."""
    random = _random()
    offset = np.linspace(100, 140, SHAPE[1]) + random.normal(0, 2, SHAPE)
    offset[[40, 200], [50, 300]] += 400
    noise = np.full(SHAPE, 3.0)
    noise[100, 120], noise[300, 20] = 0, 25
    save(path, np.rint(random.normal(offset, noise, (24, *SHAPE))).astype(np.uint16))


def motion(path: Path) -> None:
    """A still scene, in which something warm moves in frames 5 to 8."""
    places = [100 + 40 * np.clip(i - 4, 0, 4) for i in range(12)]
    room = 3000 + 200 * gaussian(300, 250, 90, 40, 0)
    stack = np.array([room + 800 * gaussian(x, 120, 8, 8, 0) for x in places])
    save(path, _random().normal(stack, 10).astype(np.uint16))


def focus(path: Path) -> None:
    """A stack through the focus of some beads, which are sharpest in frame 4."""
    places = _random().uniform(0, (480, 360), (80, 2))
    sizes = np.hypot(1.5, np.arange(9) - 4)
    light = [100 + 5000 / size**2 * _specks(places, np.full(80, size)) for size in sizes]
    save(path, _random().poisson(light).astype(np.uint16))


def thermal(path: Path) -> None:
    """A room at 3000 counts, with one stuck cell, in which something flares up twice."""
    heat = np.zeros(40)
    heat[[12, 13, 14, 30]] = 1500
    stack = np.array([3000 + each * gaussian(300, 100, 8, 8, 0) for each in heat])
    stack += _random().normal(0, 10, stack.shape)
    stack[:, 7, 9] = 16383
    save(path, stack.astype(np.uint16))


def _exposures(path: Path, light: list[float]) -> None:
    """A sensor with an uneven offset, dark corners and a dead column, under even light."""
    offset = _random().integers(80, 120, SHAPE)
    response = gaussian(240, 180, 300, 300, 0)
    response[:, 100] = 0
    signal = _random(len(light)).poisson([each * response for each in light])
    save(path, (offset + signal).astype(np.uint16))


def dark(path: Path) -> None:
    _exposures(path, [0] * 2)


def flat(path: Path) -> None:
    _exposures(path, [30000] * 4)


def raw(path: Path) -> None:
    _exposures(path, [1000, 2000, 3000, 4000, 5000])


def video(path: Path) -> None:
    """A VP8 film of three shots, of 15 frames each."""
    shots = [(30, 120), (150, 90), (70, 40)]
    frames = [
        floor + height * gaussian(100 + 8 * i, 180, 50, 50, 0)
        for floor, height in shots
        for i in range(15)
    ]
    encode = "videoconvert ! vp8enc deadline=1 target-bitrate=2000000 ! webmmux"
    stack = cudamatrix.File(temporary(lambda file: save(file, np.array(frames, np.uint8))))
    cudamatrix.run(stack, [encode, Element("filesink", location=path)])


def trajectory(path: Path) -> None:
    """A chain of 200 atoms that drifts and slowly unfolds."""
    random = _random()
    atoms = random.normal(0, 1, (200, 3)).cumsum(axis=0)
    frames = [atoms * (1 + 0.01 * i) + i + random.normal(0, 0.05, atoms.shape) for i in range(20)]
    save(path, np.array(frames))
