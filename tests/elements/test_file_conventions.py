"""NetCDF-4 and MATLAB 7.3, whose attributes change what an HDF5 dataset means."""

import numpy as np
import pytest

from support.files import assert_frames, read, read_records, read_values, refusal, sample

h5py = pytest.importorskip("h5py")

COUNTS = np.arange(-60, 60).reshape(4, 5, 6)


def netcdf(folder, array, attributes=None, axes=("time", "y", "x"), written=None, **options):
    """A file with one variable, and what netCDF4 reads of it."""
    library = pytest.importorskip("netCDF4")
    with library.Dataset(folder / "a.nc", "w") as file:
        for name, size in zip(axes, array.shape):
            file.createDimension(name, size)
        variable = file.createVariable("v", array.dtype, axes, **options)
        variable[:written] = array[:written]
        variable.setncatts(attributes or {})
    with library.Dataset(folder / "a.nc") as file:
        return folder / "a.nc", file["v"][:]


@pytest.mark.parametrize(
    ("dtype", "attributes", "options"),
    [
        ("i2", {"scale_factor": 0.1, "add_offset": 273.15}, {"fill_value": 7}),
        ("i2", {"scale_factor": np.float32(0.5), "valid_range": np.int16([-9, 9])}, {}),
        ("i4", {"add_offset": 0.5, "missing_value": np.int32([3, -4])}, {}),
        ("i2", {"valid_min": np.int16(0)}, {"fill_value": 7}),
        ("i1", {"_Unsigned": "true"}, {"fill_value": -3}),
        ("i8", {"valid_max": 5}, {"written": 3}),
        ("u8", {}, {"written": 3}),
        ("u2", {}, {"written": 3}),
        ("i1", {}, {"written": 3}),
        ("f4", {}, {"written": 3}),
        ("f8", {}, {"written": 1, "chunksizes": (2, 5, 6), "zlib": True}),
        ("f4", {"missing_value": np.float32(-9), "valid_max": np.float32(50.5)}, {}),
    ],
    ids=str,
)
def test_netcdf_gives_what_netcdf4_does(tmp_path, dtype, attributes, options, backend):
    stored = (abs(COUNTS) if dtype[0] == "u" else COUNTS).astype(dtype)
    path, expected = netcdf(tmp_path, stored, attributes, **options)
    assert expected.mask.any()
    assert read(path)[0].dtype == expected.dtype
    np.testing.assert_array_equal(
        read_values(path, backend=backend), expected.astype("f8").filled(np.nan)
    )


def test_netcdf_names_its_axes(tmp_path):
    array = sample((2, 3, 5, 4), "i2")
    path, _ = netcdf(tmp_path, array, axes=("time", "z", "lat", "lon"))
    assert_frames(read(path), array.reshape(6, 5, 4))
    assert [(r["t"], r["z"]) for r in read_records(path)] == list(np.ndindex(2, 3))


def test_an_offset_that_only_changes_the_sign_keeps_integers(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["a"] = np.int16([[-32768, -1, 0, 5, 32767]])
        file["a"].attrs.update(add_offset=32768, _FillValue=np.int16(5), valid_min=-2)
    assert_frames(read(tmp_path / "a.h5"), [np.uint16([[0, 32767, 32768, 32773, 65535]])])
    expected = [[[np.nan, 32767, 32768, np.nan, 65535]]]
    np.testing.assert_array_equal(read_values(tmp_path / "a.h5"), expected)


def test_a_scale_that_is_no_number(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("a", data=COUNTS).attrs["scale_factor"] = "0.1"
    assert "scale_factor" in refusal(tmp_path / "a.h5")


def matlab(folder, **variables):
    """As MATLAB saves with -v7.3: each a class and an array, whose axes HDF5 lists in reverse."""
    with h5py.File(folder / "a.mat", "w", userblock_size=512) as file:
        for name, (kind, array) in variables.items():
            file.create_dataset(name, data=array.T, chunks=True).attrs["MATLAB_class"] = np.bytes_(
                kind
            )
    with (folder / "a.mat").open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")
    return folder / "a.mat"


@pytest.mark.parametrize("shape", [(1, 6), (5, 6), (5, 6, 2), (5, 6, 2, 7), (1, 6, 1, 2)], ids=str)
def test_matlab_keeps_its_rows_and_columns(tmp_path, shape):
    array = sample(shape)
    frames = np.moveaxis(array, (0, 1), (-2, -1)).reshape(-1, *shape[:2])
    assert_frames(read(matlab(tmp_path, a=("uint16", array))), frames)


def test_matlab_colours_and_other_frame_axes(tmp_path):
    array = sample((5, 6, 3), "u1")
    path = matlab(tmp_path, a=("uint8", array))
    assert "frame-axis=2" in refusal(path)
    assert_frames(read(path, "channel=1"), [array[..., 1]])
    for axis in range(3):
        assert_frames(read(path, f"frame-axis={axis}"), np.moveaxis(array, axis, 0))


def test_matlab_text_vectors_and_cells_are_no_frames(tmp_path):
    array = sample((5, 6), "f8")
    others = {"title": ("char", sample((2, 9))), "#refs#/a": ("double", array)}
    path = matlab(tmp_path, a=("double", array), times=("double", array[:1]), **others)
    assert_frames(read(path), [array])
    assert "not an array" in refusal(path, "dataset=title")
