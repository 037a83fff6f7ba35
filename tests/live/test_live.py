"""What pipelines/live measures and shows, and how it plays and ends."""

import os
import resource
import socket
import subprocess
import sys

import numpy as np
import pytest
from serving import TIMEOUT, Refused, command, eventually, noise, rows_of

from support import ROOT, gst_launch, run_program

ODD_NAMES = ['=a "b"; x=1, \\', "<i>µ</i> ! $(id) `id` 'q'", "NULL"]
CAMERA = "videotestsrc is-live=true pattern=snow ! video/x-raw,format=GRAY8,width=64,height=48"
BOX = {"x": 3, "y": 2, "width": 5, "height": 4}


def figures(answer, field):
    return {each["region"]: float(each[field]) for each in answer["frame"]["records"]}


def numbers(rows, field="frame"):
    return [int(row[field]) for row in rows]


def refusal(*arguments):
    done = run_program(command(*arguments), check=False, timeout=TIMEOUT)
    assert done.returncode > 0
    assert "Traceback" not in done.stderr
    return done.stderr


def test_the_table_has_every_frame_and_the_command_gives_the_same(live, tmp_path, backend):
    stack = noise(40, 12, 16)
    np.save(path := tmp_path / 'it\'s a "run" ! $HOME.npy', stack)
    page = live(path, "--paused", "--rate", 0, "--backend", backend)
    page.look_at(0)
    shapes = [BOX, {"cx": 7.5, "cy": 5, "radius": 3}, {"x": 0, "y": 0, "width": 16, "height": 12}]
    for name, shape in zip(ODD_NAMES, shapes):
        page.send("change", **page.send("add", **shape) | {"name": name})
    page.send("clear")
    page.send("play")
    line = page.look_at(39, "ended")["command"]

    rows = page.table()
    y, x = np.ogrid[:12, :16]
    cells = [stack[:, 2:6, 3:8], stack[:, np.hypot(x - 7.5, y - 5) < 3], stack]
    sums = np.stack([each.reshape(40, -1).sum(1) for each in cells], 1)
    assert numbers(rows, "sum") == sums[1:].ravel().tolist()
    assert [row["region"] for row in rows[:3]] == ["'" + ODD_NAMES[0], *ODD_NAMES[1:]]
    again = rows_of(run_program(["sh", "-c", line]).stdout)
    assert numbers(again, "sum") == sums.ravel().tolist()
    shared = again[0].keys() - {"element"}
    assert [[r[f] for f in shared] for r in again[3:]] == [[r[f] for f in shared] for r in rows]

    # The command's regions start another page.
    text = subprocess.check_output(["sh", "-c", f"printf '%s\\n' {line}"], text=True)
    [quoted] = [word[9:-1] for word in text.splitlines() if word.startswith("regions=")]
    regions = quoted.encode("latin-1", "backslashreplace").decode("unicode_escape")
    assert live(path, "--regions", regions).look()["regions"] == page.look()["regions"]


def test_a_file_steps_winds_and_loops(live, save):
    stack = noise(9, 12, 16)
    page = live(save(stack), "first-frame=2", "num-buffers=6", "--paused", "--rate", 500)
    page.look_at(2, "paused")
    for path, members, frame in [
        ("step", {"by": 1}, 3),
        ("step", {"by": 1}, 4),
        ("step", {"by": -1}, 3),
        ("go", {"position": 4}, 6),
        ("play", {}, 7),
    ]:
        page.send(path, **members)
        assert figures(page.look_at(frame), "sum") == {"frame": stack[frame].sum()}
    file = page.look_at(7, "ended")["file"]
    assert (file["position"], file["length"]) == (5, 6)
    assert numbers(page.table()) == [2, 3, 4, 3, 6, 7]
    with pytest.raises(Refused, match="past the end"):
        page.send("go", position=6)
    page.send("pace", rate=5e-324, loop=True)
    page.send("play")
    page.look_at(2, "playing")
    page.send("pace", rate=0, loop=True)
    eventually(lambda: len(page.table()) >= 18)
    assert numbers(page.table())[6:18] == [2, 3, 4, 5, 6, 7] * 2


def test_a_paused_frame_is_measured_again_but_not_in_the_table(live, save, backend):
    stack = noise(3, 12, 16)
    page = live(save(stack), "--paused", "--backend", backend)
    page.look_at(0)
    region = page.send("add", **BOX)
    assert figures(page.look(), "sum") == {"roi1": stack[0, 2:6, 3:8].sum()}
    page.send("change", **region | {"x": 4})
    assert figures(page.look(), "sum") == {"roi1": stack[0, 2:6, 4:9].sum()}
    page.send("step", by=1)
    assert figures(page.look_at(1), "sum") == {"roi1": stack[1, 2:6, 4:9].sum()}
    page.send("remove", id=region["id"])
    assert figures(page.look(), "sum") == {"frame": stack[1].sum()}
    assert [(row["frame"], row["region"]) for row in page.table()] == [
        ("0", "frame"),
        ("1", "roi1"),
    ]


def test_a_set_of_files_may_change_in_size_and_type(live, tmp_path):
    np.save(tmp_path / "<b>1.npy", np.full((4, 6), 2**60 + 1))
    np.save(tmp_path / "<b>2.npy", np.array([[1, np.nan, 3], [np.inf, 2, 2]], np.float32))
    page = live(tmp_path, "--paused")
    first = page.look_at(0, pointer=[5, 3])
    assert first["pointer"]["values"] == [first["frame"]["records"][0]["max"]] == [str(2**60 + 1)]
    page.send("step", by=1)
    second = page.look_at(1, pointer=[1, 0], window=[0, 0, 6, 4])
    assert second["frame"]["origin"]["file"].endswith("<b>2.npy")
    assert second["pointer"]["values"] == ["invalid"]
    assert second["levels"].tolist() == [[[0, 255, 254], [255, 127, 127]]]
    assert "picture" not in page.look(window=[0, 0, 6, 4], seen=second["picture"]["key"])


def test_cells_that_are_left_out_are_invalid_in_the_picture(live, save):
    frame = np.array([[0, 10, 20], [30, 40, 65535]], np.uint16)
    mask = save(np.array([[0, 0, 1], [0, 0, 0]], np.uint8), "mask.npy")
    page = live(save(frame), "--valid-min", 1, "--valid-max", 65534, "--exclude", mask)
    answer = page.look_at(0, pointer=[2, 0])
    assert answer["levels"].tolist() == [[[255, 0, 255], [169, 254, 255]]]
    assert answer["pointer"]["values"] == ["invalid"]
    assert figures(answer, "sum") == {"frame": 80}


def test_a_colour_frame_shows_all_its_colours_or_one(live):
    solid = "videotestsrc pattern=solid-color foreground-color=0xff104080"
    page = live("--source", f"{solid} ! video/x-raw,format=BGRx,width=6,height=4", "--frames", 1)
    answer = page.look_at(0, "ended", pointer=[1, 1], ends="fixed", low=0, high=254)
    assert answer["levels"][:, 0, 0].tolist() == [0x10, 0x40, 0x80]
    assert answer["pointer"]["values"] == ["16", "64", "128"]
    means = {each["component"]: each["mean"] for each in answer["frame"]["records"]}
    assert means == {"R": 16, "G": 64, "B": 128}
    green = page.look(component="G", ends="fixed", low=0, high=254)["levels"]
    assert green.tolist() == np.full((1, 4, 6), 0x40).tolist()


def test_a_video_steps_back_to_the_same_numbers(live, tmp_path):
    caps, film = "video/x-raw,format=I420,width=32,height=24", tmp_path / "film.y4m"
    gst_launch(
        f"videotestsrc pattern=snow num-buffers=5 ! {caps} ! y4menc ! filesink location={film}"
    )
    lumas = [
        np.frombuffer(each, np.uint8, 32 * 24) for each in film.read_bytes().split(b"FRAME\n")[1:]
    ]
    page = live(film, "--rate", 0)
    assert page.look_at(4, "ended")["file"]["length"] == 5
    points = page.look(charts={"fields": ["sum"], "tier": 0})["charts"]["points"]
    assert [point["traces"] for point in points] == [{"0": [[each.sum()]]} for each in lumas]
    page.send("step", by=-1)
    assert figures(page.look_at(3, "paused"), "sum") == {"frame": lumas[3].sum()}


def test_a_detector_s_gaps_stay_invalid(live, save):
    for module in ("zmq", "cbor2", "lz4"):
        pytest.importorskip(module)
    path = save(np.float32([[[1, np.nan, 3]], [[4, 5, np.nan]]]))
    words = [sys.executable, ROOT / "pipelines" / "detector", path, "--port", "0", "--rate", "1000"]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as detector:
        try:
            page = live("--source", f"dectrissrc uri={detector.stderr.readline().split()[-1]}")
            assert page.look_at(1, "ended")["levels"].tolist() == [[[0, 254, 255]]]
        finally:
            detector.kill()
    assert numbers(page.table(), "sum") == [4, 9]


def test_the_charts_have_every_frame(live, save):
    stack = noise(3456, 2, 2)
    page = live(save(stack), "--rate", 0)
    page.look_at(3455, "ended")
    sums = stack.sum((1, 2))
    for tier, size in enumerate([1, 10, 100]):
        asked = {"fields": ["sum"], "tier": tier}
        charts = page.look(charts=asked)["charts"]
        parts = [sums[at : at + size] for at in range(0, len(sums), size)][-300:]
        spans = [point["traces"]["0"][0] for point in charts["points"]]
        assert spans == [sorted({each.min(), each.max()}) for each in parts]
        asked |= {"series": charts["series"], "since": charts["points"][-1]["index"]}
        assert page.look(charts=asked)["charts"]["points"] == charts["points"][-1:]


def test_a_stalled_browser_loses_no_record_and_ctrl_c_keeps_the_table(live, tmp_path):
    page = live("--source", CAMERA + ",framerate=300/1")
    page.look_at(state="live")
    with pytest.raises(Refused, match="live source"):
        page.send("pause")
    with socket.socket() as stalled:
        stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1)
        stalled.connect(("127.0.0.1", int(page.host.split(":")[1])))
        stalled.sendall(
            f"GET {page.path}page.css HTTP/1.1\r\nHost: {page.host}\r\n\r\n".encode() * 900
        )
        before = len(page.table())
        eventually(lambda: len(page.table()) > before + 100)
        status, said = page.interrupt()
    [table] = tmp_path.iterdir()
    assert (status, f"kept in {table}" in said) == (0, True)
    frames = numbers(rows_of(table.read_text()))
    assert frames == list(range(len(frames)))
    assert len(frames) > before + 100


def test_an_error_leaves_the_page_and_the_table(live, save, tmp_path):
    path = save(noise(5, 12, 16))
    os.truncate(path, path.stat().st_size - 10)
    page = live(path, "--rate", 0, "--table", tmp_path / "t.csv")
    assert path.name in page.look_at(3, "failed")["message"]
    assert numbers(page.table()) == [0, 1, 2, 3]
    status, said = page.interrupt()
    assert status == 1
    assert path.name in said
    assert numbers(rows_of((tmp_path / "t.csv").read_text())) == [0, 1, 2, 3]


def test_a_full_disk_is_named(live, save, tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    page = live(save(noise(99, 2, 2)), "--rate", 0, preexec_fn=limit)
    assert f"the table in {tmp_path}" in page.look_at(state="failed")["message"]
    frames = numbers(page.table())
    assert frames == list(range(len(frames))) != []
    assert os.listdir(tmp_path) == ["image.npy"]


def test_what_cannot_start_says_why(save, tmp_path):
    path, table = save(noise(4, 6)), tmp_path / "t.csv"
    assert "missing.npy" in refusal(tmp_path / "missing.npy", "--table", table)
    assert not table.exists()
    assert "6x4" in refusal(path, "--regions", "wide,x=0,y=0,width=7,height=1").replace("×", "x")
    assert "takes only" in refusal(path, "--regions", "tile,columns=2,rows=2")
    assert "Name another file" in refusal(path, "--table", tmp_path / "missing" / "t.csv")
    table.write_text("old")
    assert "exists" in refusal(path, "--table", table)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port 0" in refusal(path, "--port", taken.getsockname()[1])
