"""matrixfilesrc on XYZ and PDB."""

import numpy as np
import pytest

from support.files import assert_frames, read, read_until_error, refusal, sample, saved

MODELS = np.round(sample((3, 4, 3), "float64"), 3)
MODELS[0, 0] = [-100.125, -200.25, 1000.5]  # in PDB these fill their columns, and touch


def atoms(model):
    return "".join(
        f"{'HETATM' if i == 3 else 'ATOM':6}{i:5}  CA  GLY A   1    {x:8.3f}{y:8.3f}{z:8.3f}\n"
        for i, (x, y, z) in enumerate(model)
    )


def xyz(comment="a frame", line="C {} {} {}", models=MODELS):
    return "".join(
        f" {len(model)}\n{comment}\n" + "".join(line.format(*atom) + "\n" for atom in model)
        for model in models
    )


PDB = "HEADER    TEST\n" + "".join(f"MODEL        1\n{atoms(m)}TER\nENDMDL\n" for m in MODELS)
FILES = {
    "PDB": PDB + "CONECT    1    2\nEND\n",
    "PDB from Windows": "\ufeff" + PDB.replace("\n", "\r\n"),
    "PDB with long remarks": "REMARK   1 a remark\n" * 999 + PDB,
    "PDB with END between frames": "".join(f"CRYST1\n{atoms(model)}END\n" for model in MODELS),
    "PDB without ENDMDL": PDB.replace("ENDMDL\n", ""),
    "XYZ": xyz(),
    "XYZ with empty comments and lines": xyz("") + "\n\n",
    "XYZ with atomic numbers and forces": xyz("-76.4", "6\t{}\t{}\t{} 0.1 0.2 0.3"),
    "XYZ in UTF-16": xyz("Å").replace("\n", "\r\n").encode("utf-16"),
    "extended XYZ": xyz('pbc="T T T" Properties=id:I:1:species:S:1:pos:R:3', "7 C {} {} {}"),
}


@pytest.mark.parametrize("name", FILES)
def test_a_frame_for_each_model(tmp_path, name):
    assert_frames(read(saved(tmp_path, FILES[name])), MODELS)


def test_the_real_protein(data):
    lines = (data / "1l2y.pdb").read_text().splitlines()
    expected = np.array([line.split()[6:9] for line in lines if line.startswith("ATOM")], float)
    assert_frames(read(data / "1l2y.pdb"), expected.reshape(38, 304, 3))


def test_bare_atoms_are_one_model(tmp_path):
    assert_frames(read(saved(tmp_path, atoms(MODELS[0]))), MODELS[:1])


def test_the_count_of_atoms_may_change(tmp_path):
    models = [MODELS[0], MODELS[1][:2], MODELS[2]]
    assert_frames(read(saved(tmp_path, xyz(models=models))), models)


@pytest.mark.parametrize(
    "text",
    [PDB[:-30], PDB[: PDB.rindex("HETATM")], xyz()[:-15], xyz()[: xyz().rindex("C ")]],
    ids=["PDB in a line", "PDB after a line", "XYZ in a line", "XYZ after a line"],
)
def test_a_truncated_file_gives_its_whole_models_and_then_an_error(tmp_path, text):
    frames, error = read_until_error(saved(tmp_path, text))
    assert_frames(frames, MODELS[:2])
    assert "truncated" in error


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (PDB.replace("-200.250", "********"), 'line 3: the y coordinate "********"'),
        ("HEADER    TEST\nEND\n", "no atoms"),
        ("2\n\nC 1 2 3\nC 1 two 3\n", 'line 4: the y coordinate "two"'),
        ("9000000000000\n\nC 1 2 3\n", "1 of its 9000000000000 atoms"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, text, cause):
    assert cause in refusal(saved(tmp_path, text))
