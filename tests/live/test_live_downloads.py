"""What the page costs the link to the GPU. The session runs in this process, for its counters."""

import contextlib

import pytest
from serving import LOOK, eventually, imported, noise


@pytest.mark.gpu
def test_only_the_frames_that_are_shown_come_down(save):
    cudamatrix = imported("cudamatrix")
    player, regions, request = (
        imported(f"page.{name}") for name in ("player", "regions", "request")
    )
    frames = f"matrixfilesrc location={save(noise(400, 48, 64))} ! identity sleep-time=1000"
    with contextlib.closing(imported("page.spool").Spool(None, keep=False)) as spool:
        session = imported("page.session").Session(
            "",
            cudamatrix.Source(f"{frames} ! cudatranspose backend=cuda"),
            regions.Regions(),
            spool,
            {"backend": "cuda"},
            {},
            player.Pace(0, False, True),
            print,
        )
        shown = set()

        def has_ended():
            session.turn()
            answer, _ = session.answer("look", request.Request(LOOK))
            shown.update([answer["frame"]["origin"]["frame"]] if "frame" in answer else [])
            return answer["state"] == "ended"

        with contextlib.closing(session):
            eventually(has_ended)
            stats = session._player.stream.get("cudatranspose", "stats")
    assert 1 < len(shown) < 400
    assert stats["downloads"] == len(shown)
