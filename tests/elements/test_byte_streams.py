"""Frames from sources that know only bytes, and the mistakes that go with them."""

import pytest

from support import SINK, Buffer, PipelineError, measure, run, video_caps
from support.files import sample, saved

STACK = sample((4, 48, 64), "uint8")
CAPS = "application/x-matrix,type=uint8,width=64,height=48,framerate=30/1"


@pytest.mark.parametrize("trailer", [0, 312])
def test_blocks_of_one_frame_each(tmp_path, trailer):
    path = saved(tmp_path, b"".join(frame.tobytes() + b"\xff" * trailer for frame in STACK))
    blocks = f"filesrc location={path} blocksize={STACK[0].nbytes + trailer}"
    records = run(f"{blocks} ! {CAPS} ! cudareduce ! {SINK}").records
    assert [record["sum"] for record in records] == [frame.sum() for frame in STACK]


@pytest.mark.parametrize("height", [4, 48, 96])
def test_the_default_blocks_are_not_taken_for_frames(tmp_path, height):
    path, caps = saved(tmp_path, STACK.tobytes()), CAPS.replace("48", str(height))
    with pytest.raises(PipelineError, match=f"4096 bytes.* {64 * height}:.*blocksize"):
        run(f"filesrc location={path} ! {caps} ! cudareduce ! {SINK}")


def test_packed_rows_under_video_caps():
    with pytest.raises(PipelineError, match=r"6 bytes.* 8: .*add stride=3 "):
        measure("cudareduce", [Buffer(bytes(6), video_caps("GRAY8", 3, 2))])


@pytest.mark.parametrize(
    "end", ["cudareduce ! fakesink", "matrixview ! fakesink", "matrixfilesink location={}"]
)
def test_bytes_without_caps(tmp_path, end):
    with pytest.raises(PipelineError, match="without caps"):
        run(f"filesrc location={saved(tmp_path, STACK)} ! {end.format(tmp_path / 'out')}")
