"""metricsenc: what it writes is what the records hold, and other programs read it as it is."""

import csv
import io
import json
import shutil
import subprocess

import numpy as np
import pytest

from support import (
    SINK,
    SOURCE,
    Buffer,
    Pipeline,
    PipelineError,
    gst_launch,
    measure,
    process,
    quote,
    video_caps,
)

FRAME = np.array([[1, 2, 3], [4, 5, 6]], np.uint8)
COLOUR = Buffer(bytes(range(1, 13)) * 2, video_caps("RGB", 4, 2))
EVERYTHING = "cudareduce name=r metrics=stats+profiles+mean-profiles+moments+histogram+percentiles"
FORMATS = ["jsonl", "csv"]
HEADER_FLAG = 1 << 10


def text_of(elements, items):
    return b"".join(frame.data for frame in process(elements, items)).decode()


def lines_of(text):
    def refuse(constant):
        raise ValueError(f"{constant} is not JSON")

    assert text.endswith("\n")
    return [json.loads(line, parse_constant=refuse) for line in text.splitlines()]


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text, newline=""), strict=True))


def noisy_frames(dtype):
    return list(np.random.default_rng(3).uniform(0, 200, (3, 7, 9)).astype(dtype))


def plain(value):
    return value.tolist() if isinstance(value, np.ndarray) else value


def named(name):
    return "regions=" + quote(f"{quote(name)},x=0,y=0,width=1,height=1")


def test_a_line_known_on_paper(backend):
    elements = f"cudareduce name=r backend={backend} metrics=stats+profiles ! metricsenc"
    [line] = lines_of(text_of(elements, [Buffer(FRAME, pts=5)]))
    assert list(line)[:5] == ["frame", "pts", "running_time", "element", "region"]
    assert (line["pts"], line["element"], line["sum"], line["mean"]) == (5, "r", 21, 3.5)
    assert (line["row_sums"], line["col_sums"]) == ([6, 15], [5, 7, 9])


@pytest.mark.parametrize("dtype", ["uint8", "int32", "float32", "float64"])
def test_json_holds_exactly_the_records(dtype):
    frames = noisy_frames(dtype)
    records = measure(EVERYTHING, frames)
    lines = lines_of(text_of(f"{EVERYTHING} ! metricsenc", frames))
    assert len(lines) == len(records) == 3
    for line, record in zip(lines, records):
        written = {name: repr(value) for name, value in line.items() if value is not None}
        assert written == {name: repr(plain(value)) for name, value in record.items()}


@pytest.mark.parametrize("dtype", ["uint8", "float64"])
def test_csv_holds_exactly_the_records(dtype):
    frames = noisy_frames(dtype)
    records = measure(EVERYTHING, frames)
    rows = rows_of(text_of(f"{EVERYTHING} ! metricsenc format=csv", frames))
    assert len(rows) == len(records) == 3
    for row, record in zip(rows, records):
        expected = {k: " ".join(map(str, np.atleast_1d(v).tolist())) for k, v in record.items()}
        assert {name: cell for name, cell in row.items() if cell} == expected


def test_every_double_is_written_as_python_writes_it():
    values = np.random.default_rng(0).integers(0, 2**64, 20000, np.uint64).view(np.float64)
    edges = [5e-324, 2.2250738585072014e-308, 1e-4, 9.999e-5, 1e16, 9999999999999998.0, 1e23, 0.1]
    random = np.random.default_rng(1)
    usual = np.ldexp(random.integers(-(2**53), 2**53, 20000), random.integers(-68, 2, 20000))
    short = random.integers(0, 10**6, 5000) / 10.0 ** random.integers(0, 10, 5000)
    halves = np.ldexp(random.integers(1, 2**20, 5000), random.integers(-34, 0, 5000))
    edges += [*usual, *short, *halves, *np.nextafter(2.0 ** np.arange(-14, 55), 0)]
    values = np.concatenate([values[np.abs(values) < 1e300], edges, 2.0 ** np.arange(-1074, 990)])
    elements = "cudareduce backend=cpu metrics=profiles ! metricsenc format=csv fields=col_sums"
    cells = text_of(elements, [values[None]]).splitlines()[1].split(" ")
    assert cells == [repr(value) for value in values.tolist()]


def test_whole_numbers_past_2_to_the_53_keep_every_digit():
    frame = np.full((2049, 2049), 2**32 - 1, np.uint32)
    [line] = lines_of(text_of("cudareduce ! metricsenc", [Buffer(frame, pts=2**63 + 1)]))
    assert (line["sum"], line["pts"]) == (2049**2 * (2**32 - 1), 2**63 + 1)


def test_absent_values_are_null_or_empty():
    frames = [np.full((1, 2), np.nan), np.array([[np.nan, 2.0]])]
    reduce = "cudareduce metrics=stats+mean-profiles"
    empty, half = lines_of(text_of(f"{reduce} ! metricsenc", frames))
    assert (empty["count"], empty["mean"], half["col_means"]) == (0, None, [None, 2.0])
    assert list(empty) == list(half)
    empty, half = rows_of(text_of(f"{reduce} ! metricsenc format=csv", frames))
    assert (empty["count"], empty["mean"], half["col_means"]) == ("0", "", "nan 2.0")


def test_a_row_of_one_empty_cell_is_still_a_row():
    text = text_of("cudareduce ! metricsenc format=csv fields=mean", [np.full((1, 1), np.nan)])
    assert rows_of(text) == [{"mean": ""}]


@pytest.mark.parametrize(
    "name", ["ROI 1", "Fe-Kα", "010", "a,b;c", 'say "x"', "a\\b", "a\nb\u2028c"]
)
def test_a_name_comes_back_as_typed(name):
    [record] = measure(f"cudareduce {named(name)}", [FRAME])
    [line] = lines_of(text_of(f"cudareduce {named(name)} ! metricsenc", [FRAME]))
    [row] = rows_of(text_of(f"cudareduce {named(name)} ! metricsenc format=csv", [FRAME]))
    assert line["region"] == row["region"] == record["region"] == name


@pytest.mark.parametrize("name", ["=1+1", "+1", "-A1", "@SUM(A1)", " =1"])
def test_a_name_is_never_a_formula(name):
    [row] = rows_of(text_of(f"cudareduce {named(name)} ! metricsenc format=csv", [FRAME]))
    assert row["region"] == "'" + name


def test_elements_share_a_table_though_one_has_no_record_at_first():
    elements = "cudareduce name=r ! cudablockdist name=d ! metricsenc format=csv"
    rows = rows_of(text_of(elements, [FRAME, FRAME + 1]))
    assert [(row["element"], row["sum"], row["wasserstein"]) for row in rows] == [
        ("r", "21", ""),
        ("r", "27", ""),
        ("d", "", "1.0"),
    ]


def test_a_field_that_has_no_column_is_an_error():
    with Pipeline.around("cudareduce name=r ! metricsenc format=csv") as pipeline:
        pipeline.push(FRAME)
        pipeline.pull()
        pipeline.set("r", metrics="stats+profiles")
        pipeline.push(FRAME)
        with pytest.raises(PipelineError, match=r"_sums.*no column"):
            pipeline.finish()


def test_json_follows_a_change_of_fields():
    with Pipeline.around("cudareduce name=r ! metricsenc") as pipeline:
        pipeline.push(FRAME)
        assert "row_sums" not in json.loads(pipeline.pull().data)
        pipeline.set("r", metrics="stats+profiles")
        pipeline.push(FRAME)
        assert json.loads(pipeline.pull().data)["row_sums"] == [6, 15]


def test_fields_chooses_and_orders():
    text = text_of('cudareduce ! metricsenc format=csv fields="max, frame"', [FRAME, FRAME])
    assert text == "max,frame\n6,0\n6,1\n"
    assert text_of("cudareduce ! metricsenc fields=max,frame", [FRAME]) == '{"max":6,"frame":0}\n'


@pytest.mark.parametrize("gate", ["", "metricsgate field=max min=99 !"])
@pytest.mark.parametrize("writer", ["metricsenc {} ! fakesink", "metricssink {}"])
def test_a_misspelt_field_is_an_error_that_lists_the_names(gate, writer):
    description = f"{SOURCE} ! cudareduce ! {gate} {writer.format('fields=frame,meen')}"
    with Pipeline(description) as pipeline, pytest.raises(PipelineError, match=r'"meen".* mean,'):
        pipeline.push(FRAME)
        pipeline.finish()


def test_component_may_be_asked_of_any_source():
    elements = "cudareduce ! metricsenc format=csv fields=component,max"
    assert text_of(elements, [FRAME]) == "component,max\n,6\n"
    assert text_of(elements, [COLOUR]) == "component,max\nR,10\nG,11\nB,12\n"


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("threads", [1, 3])
def test_thousands_of_rows_come_out_in_order(kind, threads):
    frame = np.random.default_rng(4).normal(size=(63, 67))
    frame[5:9] = frame[-1, -1] = np.nan
    regions = "regions=" + quote("é,columns=67,rows=63")
    text = text_of(f"cudareduce {regions} ! metricsenc format={kind} n-threads={threads}", [frame])
    rows = rows_of(text) if kind == "csv" else lines_of(text)
    np.testing.assert_array_equal([float(row["mean"] or "nan") for row in rows], frame.ravel())
    assert [(row["region"], int(row["y"]), int(row["width"])) for row in rows] == [
        (f"é_{y}_{x}", y, 1) for y in range(63) for x in range(67)
    ]


def test_a_column_of_equal_values_still_shows_an_absent_one():
    elements = 'cudareduce valid-max=0 regions="t,columns=9,rows=1" ! metricsenc fields=max'
    for absent in (0, 3, 8):
        frame = (np.arange(9) == absent).astype(np.uint8)[None]
        maxima = [line["max"] for line in lines_of(text_of(elements, [frame]))]
        assert maxima == [None if index == absent else 0 for index in range(9)]


def test_a_frames_lines_leave_at_once_in_one_buffer():
    elements = 'cudareduce regions="t,columns=3,rows=2" ! metricsenc'
    with Pipeline.around(elements) as pipeline:
        pipeline.push(Buffer(FRAME, pts=7, duration=3))
        text = pipeline.pull()
    assert [line["sum"] for line in lines_of(text.data.decode())] == [1, 2, 3, 4, 5, 6]
    assert (text.pts, text.duration, text.caps.name) == (7, 3, "application/x-ndjson")


def test_the_header_is_in_the_caps_for_late_clients_and_is_written_once():
    header, *rows = process("cudareduce ! metricsenc format=csv fields=sum", [FRAME, FRAME[:1]])
    assert (header.data, header.flags & HEADER_FLAG) == (b"sum\n", HEADER_FLAG)
    assert [row.data for row in rows] == [b"21\n", b"6\n"]
    assert rows[-1].caps["streamheader"] == [b"sum\n"]


def test_a_table_without_rows_has_its_header():
    elements = "cudareduce ! metricsgate field=max min=99 ! metricsenc format=csv"
    [header] = text_of(elements, [FRAME]).splitlines()
    assert header.startswith("frame,pts,running_time,element,region,")


def test_after_a_seek_the_file_has_one_header(tmp_path):
    path = tmp_path / "table.csv"
    description = (
        "videotestsrc num-buffers=40 ! video/x-raw,format=GRAY8 ! cudareduce ! "
        f"metricsenc format=csv ! filesink location={quote(path)}"
    )
    with Pipeline(description, state="paused") as pipeline:
        pipeline.wait_state()
        assert pipeline.seek(10**9)
        pipeline.wait_state()
        pipeline.set_state("playing")
        pipeline.finish()
    assert rows_of(path.read_text())[0]["frame"] == "30"


def test_records_pass_an_encoder():
    pipeline = "videotestsrc num-buffers=2 ! video/x-raw,format=I420 ! cudareduce ! jpegenc"
    lines = lines_of(gst_launch(f"{pipeline} ! metricsenc ! fdsink").stdout)
    assert [line["frame"] for line in lines] == [0, 1]


def test_frames_without_records_are_an_error():
    with pytest.raises(PipelineError, match="carry no records"):
        process("metricsenc", [FRAME])


def test_it_starts_afresh():
    with Pipeline(f"{SOURCE} ! cudareduce ! metricsenc format=csv fields=sum ! {SINK}") as pipeline:
        for _ in range(2):
            pipeline.push(FRAME)
            assert [text.data for text in pipeline.finish()] == [b"sum\n", b"21\n"]
            pipeline.set_state("null")
            pipeline.set_state("playing")


@pytest.fixture(scope="module")
def comma_locale(tmp_path_factory):
    folder = tmp_path_factory.mktemp("locale")
    build = ["localedef", "-i", "de_DE", "-f", "ISO-8859-1", folder / "de_DE"]
    if not shutil.which("localedef") or subprocess.run(build, check=False).returncode:
        pytest.skip("needs the locales package")
    environment = {"LOCPATH": str(folder), "LC_ALL": "de_DE"}
    point = subprocess.check_output([shutil.which("locale"), "decimal_point"], env=environment)
    assert point == b",\n"
    return environment


@pytest.mark.parametrize("kind", FORMATS)
def test_a_comma_locale_changes_nothing(comma_locale, kind):
    pipeline = (
        "videotestsrc num-buffers=1 pattern=zone-plate kx2=20 ! video/x-raw,format=GRAY8 ! "
        f"{EVERYTHING} ! metricsenc format={kind} ! fdsink"
    )
    text = gst_launch(pipeline, env=comma_locale).stdout
    assert "." in text and text == gst_launch(pipeline).stdout


def test_pandas_reads_both_formats():
    pandas = pytest.importorskip("pandas")
    frames = [*noisy_frames("float64"), np.full((7, 9), np.nan)]
    means = [record.get("mean", np.nan) for record in measure(EVERYTHING, frames)]
    jsonl, table = (
        io.StringIO(text_of(f"{EVERYTHING} ! metricsenc format={kind}", frames)) for kind in FORMATS
    )
    for read in (
        pandas.read_json(jsonl, lines=True, precise_float=True),
        pandas.read_csv(table, float_precision="round_trip"),
    ):
        np.testing.assert_array_equal(read["mean"], means)
        assert (read["count"].dtype, list(read["count"])) == (np.int64, [63, 63, 63, 0])


@pytest.mark.skipif(not shutil.which("jq"), reason="needs jq")
def test_jq_reads_json_lines():
    text = text_of(f"{EVERYTHING} {named('Fe-Kα')} ! metricsenc", [FRAME, FRAME * 2])
    command = ["jq", "-c", "[.region, .max, .row_sums[0]]"]
    assert subprocess.check_output(command, input=text.encode()).decode() == (
        '["Fe-Kα",1,1]\n["Fe-Kα",2,2]\n'
    )
