"""Text tables, as matrices and as lists of coordinates."""

import csv
import io

import numpy as np
import pytest

from support import PipelineError, measure, quote
from support.files import assert_frames, read, refusal, sample, saved

NAN = np.nan
MATRIX = np.array([[1.5, -2, 3], [4, 5000.25, 6e-7]])
CLEAN = "1.5,-2,3\n4,5000.25,6e-7\n"
GERMAN = CLEAN.replace(",", ";").replace(".", ",")

MATRICES = {
    "commas": CLEAN,
    "no last line end": CLEAN.strip(),
    "spaces after commas": CLEAN.replace(",", ", "),
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": GERMAN,
    "decimal commas and tabs": GERMAN.replace(";", "\t"),
    "decimal commas and spaces": GERMAN.replace(";", " "),
    "decimal commas in quotes": '"1,5",-2,3\n4,"5000,25",6e-7\n',
    "Windows": "\ufeff" + CLEAN.replace("\n", "\r\n") + "\x1a",
    "classic Mac": CLEAN.replace("\n", "\r"),
    "UTF-16": ("a\tb\tµ\r\n" + CLEAN.replace(",", "\t")).encode("utf-16"),
    "UTF-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "Latin-1": ("Größe;b;c\n" + GERMAN).encode("latin-1"),
    "MATLAB": "   1.5000000e+00  -2.0000000e+00   3.0000000e+00\n"
    "   4.0000000e+00   5.0002500e+03   6.0000000e-07\n",
    "MATLAB with tabs": "   1.5e+00\t  -2.0e+00\t   3.0e+00\t\n   4\t   5000.25\t   6.0e-07\t\n",
    "Fortran and typography": "+1.5D0 −2 3.\n4 5000.25 .6d-6\n",
    "titles and comments": f"Scan 7, 2 rows\n\n# 9,9,9\n% a\na,b,c\n{CLEAN}\n// end\n",
    "a title that a PDB could have": "MODEL 3\n" + CLEAN,
    "Excel's hint": "sep=;\n" + GERMAN,
    "a spreadsheet's margins": "Scan;;;;\n;;;;\n;1,5;-2;3;\n;4;5000,25;6e-7;\n;;;;\n",
    "pandas": ",0,1,2\n0,1.5,-2,3\n1,4,5000.25,6e-7\n",
    "R": '"","V1","V2","V3"\n"a",1.5,-2,3\n"b",4,5000.25,6e-7\n',
    "R's write.table": '"a" "b" "c"\n"1" 1.5 -2 3\n"2" 4 5000.25 6e-7\n',
    "R's write.table with names": '"a" "b" "c"\n"up" 1.5 -2 3\n"down" 4 5000.25 6e-7\n',
    "R's write.table without quotes": "V1\tV2\tV3\n7\t1.5\t-2\t3\n9\t4\t5000.25\t6e-7\n",
    "R's write.table without a heading": '"1" 1.5 -2 3\n"2" 4 5000.25 6e-7\n',
    "pandas with named rows": ",0,1,2\na,1.5,-2,3\nb,4,5000.25,6e-7\n",
    "rows named like comments": ";a;b;c\n#1;1.5;-2;3\n#2;4;5000.25;6e-7\n",
    "a row that was commented out": "1.5,-2,3\n#7,8,9\n#gain,8,9\n4,5000.25,6e-7\n",
    "sodium in the heading": "Na,K,Ca\n" + CLEAN,
    "a row of units": "a,b,c\nmm,mm,mm\n" + CLEAN,
}


@pytest.mark.parametrize("name", MATRICES)
def test_a_matrix_as_people_save_it(tmp_path, name):
    assert_frames(read(saved(tmp_path, MATRICES[name])), [MATRIX])


@pytest.mark.parametrize("delimiter", [" ", ",", "\t", ";"])
@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (9, 1), (5, 4), (3, 9000)])
def test_every_digit_that_numpy_saves(tmp_path, shape, delimiter):
    matrix = sample(shape, "float64") * 10.0 ** (sample(shape, "int8") * 2.0)
    np.savetxt(tmp_path / "a", matrix, delimiter=delimiter, header="a header")
    assert_frames(read(tmp_path / "a"), [matrix])


def test_short_decimals_round_as_python_rounds_them(tmp_path):
    texts = [f"{value:.{i % 14}f}" for i, value in enumerate(sample((5000,), "float64"))]
    assert_frames(read(saved(tmp_path, ",".join(texts))), [np.array([list(map(float, texts))])])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("NaN,inf\n#N/A,-Inf\n", [[NAN, np.inf], [NAN, -np.inf]]),
        ("-nan(ind) 2\n3 4\n", [[NAN, 2], [3, 4]]),
        ("1.#INF00,1.#QNAN0\r\n-1.#IND,-1.#INF\r\n", [[np.inf, NAN], [NAN, -np.inf]]),
        (",,\n1,,\n,,\n,2,\n", [[NAN] * 3, [1, NAN, NAN], [NAN] * 3, [NAN, 2, NAN]]),
        ("a,b,c\n1,2,\n3,4,\n", [[1, 2, NAN], [3, 4, NAN]]),
        (",a,b\n0,,\n1,3,4\n", [[NAN, NAN], [3, 4]]),
        ("1;2;3\n#N/D;5;6\n7;8;9\n", [[1, 2, 3], [NAN, 5, 6], [7, 8, 9]]),
        ("#NV 2\n3 #Н/Д\n#HIÁNYZIK #N/B\n", [[NAN, 2], [3, NAN], [NAN, NAN]]),
        ("1\n#SAKNAS!\n3\n", [[1], [NAN], [3]]),
        ("null,null,3\n4,None,<NA>\n", [[NAN, NAN, 3], [4, NAN, NAN]]),
        ("0.0,1,2\n3,4,5\n", [[0, 1, 2], [3, 4, 5]]),
        (",2,2\n3,4,5\n", [[NAN, 2, 2], [3, 4, 5]]),
        ("0 1 2\n3 4 5\n", [[0, 1, 2], [3, 4, 5]]),
        ("1.234\t5\n0.5\t7\n", [[1.234, 5], [0.5, 7]]),
        ("1,234;5,678\n", [[1.234, 5.678]]),
        ("1,234\t5,6\n", [[1.234, 5.6]]),
        ("1,234\n5,678\n", [[1, 234], [5, 678]]),
    ],
)
def test_missing_values_and_decimal_marks(tmp_path, text, expected):
    assert_frames(read(saved(tmp_path, text)), [np.array(expected, float)])


@pytest.mark.parametrize(
    "options", [{}, {"sep": ";", "decimal": ","}, {"header": False, "index": False}]
)
def test_a_real_frame_with_holes_as_pandas_saves_it(tmp_path, data, options):
    pandas = pytest.importorskip("pandas")
    matrix = np.load(data / "radar_belgium.npy")[::7, ::7].astype(float)
    pandas.DataFrame(matrix).to_csv(tmp_path / "a", **options)
    assert_frames(read(tmp_path / "a"), [matrix])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,2,3\n4,5\n", "line 2: it has 2 columns"),
        ("1 2\n3 4 5\n", "line 2: it has 3 columns"),
        ("1,2\n3,x\n", 'line 2: "x" in column 2'),
        ("1,2\n0x10,4\n", 'line 2: "0x10"'),
        ("1,2\n#DIV/0!,4\n", 'line 2: "#DIV/0!"'),
        ("1;2\n#¡VALOR!;4\n", 'line 2: "#¡VALOR!"'),
        ("#ЗНАЧ!;#ЗНАЧ!\n3;4\n", 'line 1: "#ЗНАЧ!"'),
        ("1;2\n#####;4\n", 'line 2: "#####"'),
        ("1;2\n#FEHLT;4\n", "line 2: it may be a comment"),
        ("nix,nix,3\n4,5,6\n", 'line 1: "nix"'),
        ("nix nix 3\n4 5 6\n", 'line 1: "nix"'),
        ("-,-,-\n4,5,6\n", 'line 1: "-"'),
        ("0,1,2\n3,4,5\n", "line 1: its numbers count from 0"),
        ("0\n1.5\n2.5\n", "line 1: its numbers count from 0"),
        (",400,500\n0.1,4,5\n", "line 1: only its first cell is empty"),
        ("a b\n1 5 6\n2 7 8\n", "line 1: it has a name fewer"),
        (",a,b\nup,1,2\ndown,3,4\nTotal,4,6\n", 'line 4: the row "Total"'),
        ("1 234\t5\n2 345\t6\n", "line"),
        ("7\t8\n1 234\t5\n", 'line 2: "1 234"'),
        ("7\t8\n1.234\t5\n", 'line 2: the mark in "1.234"'),
        ("l,2,3\n4,5,6\n", 'line 1: "l"'),
        ("1.2.3\n4\n", 'line 1: "1.2.3"'),
        ("1,2\n,\n3,4\n", "line 2: its empty cells"),
        ("7\t8\n1,234\t5\n", 'line 2: the mark in "1,234"'),
        ("7;8\n1.234;5\n", 'line 2: the mark in "1.234"'),
        ("1.5;2\n3,5;4\n", 'line 2: "3,5" has a comma'),
        ('1,2\n3,"4\n', "line 2: a quote"),
        ("Dear reader,\nhello.\n", "no line begins with a number"),
    ],
)
def test_a_doubtful_matrix_is_refused_with_its_line(tmp_path, text, cause):
    error = refusal(saved(tmp_path, text))
    assert cause in error
    assert "with #" not in error


def listed(path, options="", size=16):
    """What cudareduce sees of the cells in a file, on a frame of noise."""
    frame = sample((size, size))
    regions = quote(f"a,file={path}{options}")
    [record] = measure(f"cudareduce backend=cpu regions={regions}", [frame])
    return record["count"], record["sum"]


def expected_of(cells, size=16):
    frame = sample((size, size))
    return len(cells), sum(int(frame[y, x]) for x, y in cells)


CELLS = [(3, 5), (10, 2), (3, 5)]
LISTS = {
    "bare": "3,5\n10,2\n3,5\n",
    "spaces": " 3   5\n10 2 # the second\n\n3\t5",
    "header": "x,y\n3,5\n10,2\n3,5\n",
    "y first, in capitals and quotes": '"Y","X"\r\n"5","3"\r\n"2","10"\r\n"5","3"\r\n',
    "rows and columns": "Row;Column\n5;3\n2;10\n5;3\n",
    "decimal commas": "x;y\n3,2;4,6\n9,5;2,5\n3;5\n",
    "decimal commas and no header": "3,2;4,6\n9,5;2,5\n3;5\n",
    "decimal commas and spaces": "3,2 4,6\n9,5 2,5\n3 5\n",
    "UTF-16": "col\trow\r\n3\t5\r\n10\t2\r\n3\t5\r\n".encode("utf-16"),
    "a mark before the header": "\ufeffy,x\n5,3\n2,10\n5,3\n",
    "MATLAB": "   3.0000000e+00   5.0000000e+00\n   1.0000000e+01   2.0000000e+00\n3e0 5e0\n",
    "numpy.savetxt": "# y x\n5.0e+00,3.0e+00\n2,10\n5,3\n",
    "extra columns": 'name,y,area,x,note\nROI 1,5,9,3,"a, b"\nb,2,,10,"two\nlines"\nc,5,1,3\n',
    "labels with numbers, between tabs": "name\tx\ty\nROI 1\t3\t5\nROI 2\t10\t2\nROI 3\t3\t5\n",
    "labels and no header": "3,5,a\n10,2,b\n3,5,c\n",
    "titles": "Outline of cell 3, by x and y\nSize,640,480\n\ny,x\n5,3\n,\n2,10\n# 1,1\n5,3\n",
    "a title and no header": "Cell 3\n3 5\n10 2\n3 5\n",
    "a remark on x and y": "# x and y of the cell\n3 5\n10 2\n3 5\n",
    "units": "Y (px) X (px)\n5 3\n2 10\n5 3\n",
    "a row of units": "y,x\npx,px\n5,3\n2,10\n5,3\n",
    "longer names": "id,pos_y,Xpos\n1,5,3\n2,2,10\n3,5,3\n",
    "napari": "index,axis-0,axis-1\n0,5,3\n1,2,10\n2,5,3\n",
    "scikit-image": "label,centroid-0,centroid-1\n1,5,3\n2,2,10\n3,5,3\n",
    "R": '"y" "x"\n"1" 5 3\n"2" 2 10\n"3" 5 3\n',
    "points named like comments": "name;x;y\n#1;3;5\n#2;10;2\n#3;3;5\n",
    "such names between spaces": "name x y\n#1 3 5\n#2 10 2\n#3 3 5\n",
    "a point that was commented out": "x,y\n3,5\n#7,7\n10,2\n3,5\n",
    "two files joined": "x,y\n3,5\n\ufeffx,y\n10,2\n3,5\n",
    "points that were not found": "x,y\n3,5\nNaN,NaN\n10,2\n7,\n3,5\n",
}


@pytest.mark.parametrize("name", LISTS)
def test_a_list_as_people_save_it(tmp_path, name):
    assert listed(saved(tmp_path, LISTS[name])) == expected_of(CELLS)


def test_order_and_base(tmp_path):
    assert listed(saved(tmp_path, "6 4\n3 11\n6 4\n"), ",order=rc,base=1") == expected_of(CELLS)
    assert listed(saved(tmp_path, LISTS["header"]), ",order=xy") == expected_of(CELLS)
    assert listed(saved(tmp_path, LISTS["napari"]), ",order=rc") == expected_of(CELLS)


@pytest.mark.parametrize(("name", "order"), [("header", "rc"), ("rows and columns", "xy")])
def test_an_order_that_contradicts_the_header_is_refused(tmp_path, name, order):
    with pytest.raises(PipelineError, match=f"line 1: the header has .* but order={order}"):
        listed(saved(tmp_path, LISTS[name]), f",order={order}")


@pytest.mark.parametrize(
    ("name", "delimiter", "x", "y"),
    [("imagej_results.csv", ";", "X", "Y"), ("napari_points.csv", ",", "axis-2", "axis-1")],
)
def test_the_real_lists(data, name, delimiter, x, y):
    rows = csv.DictReader(io.StringIO((data / name).read_text()), delimiter=delimiter)
    cells = [(round(float(row[x])), round(float(row[y]))) for row in rows if row[x] and row[y]]
    assert listed(data / name, size=1024) == expected_of(cells, 1024)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,2,3\n4,5,6\n", "line 1: it has 3 numbers"),
        ("x,y\n1,5,2,5\n", "line 2: it has 4 columns"),
        ("Zeile;Spalte\n1;2\n", "line 1: the header does not say"),
        ("x,y,x\n1,2,3\n", "line 1: the header names a coordinate twice"),
        ("x,y\n1,2\n3\n", "line 3: it has no column 2"),
        ("x,y\n1,2\nthree,4\n", 'line 3: "three"'),
        ("x,y\n1,2\ny,x\n3,4\n", 'line 3: "y"'),
        ("id area x y\n1 9 2 3\n2 4 5\n", "line 3: it has 3 columns"),
        ("name,x,y\na,1,2\nMean,1,2\n", 'line 3: the row "Mean"'),
        ("name,x,y\na,1,2\nGrand Total,1,2\n", 'line 3: the row "Grand Total"'),
        (" ,Label,X,Y\n1,,1,2\n2,SD,1,2\n", 'line 3: the row "SD"'),
        ("id,x,y\n1,1,2\n2,1,2\nYhteensä,2,4\n", 'line 4: the row "Yhteensä"'),
        ("name,x,y\na,1,2\n#2,3,4\n", "line 3: it may be a comment"),
        ("0,1\n3,5\n", "line 1: its numbers count from 0"),
        ("x,y\n1,4294967297\n", "line 2: the coordinate 1, 4294967297"),
        ("x\ty\n1,200\t3\n", 'line 2: the mark in "1,200"'),
        ("x,y\n", "no coordinates"),
        ("", "empty"),
        ("1,2\n".encode("utf-16-le"), "line 1: it holds a NUL byte"),
    ],
)
def test_a_doubtful_list_is_refused_with_its_line(tmp_path, text, cause):
    with pytest.raises(PipelineError) as caught:
        listed(saved(tmp_path, text))
    assert cause in str(caught.value)
