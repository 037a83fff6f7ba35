"""The tables on the buffers, and the messages that are made of them."""

from itertools import combinations

import numpy as np
import pytest

from support import Buffer, Pipeline, measure, process
from support.expected import ALL, launch_text

FRAME = np.random.default_rng(0).integers(0, 60000, (150, 200), dtype=np.uint16)


def test_messages_hold_what_the_table_does(backend):
    text = "a,x=1,y=2,width=5,height=3,background=b; b,cells=0:0 9:9; none,cells=1:1"
    frame = FRAME.copy()
    frame[1, 1] = 65535
    settings = {"metrics": ALL, "regions": text, "valid_max": 60000, "threshold": 9}
    with Pipeline.around(launch_text("cudareduce", backend, post_messages=True, **settings)) as run:
        run.push(Buffer(frame, pts=7))
        run.finish()
    messages = [message.structure for message in run.messages if message.type == "element"]
    assert [list(each.types.items()) for each in messages] == [
        list(record.types.items()) for record in run.records
    ]
    np.testing.assert_equal([dict(each) for each in messages], [dict(r) for r in run.records])
    assert (messages[0].name, messages[0].types["pts"]) == ("cudareduce", "guint64")
    assert "mean" not in messages[2]


@pytest.mark.parametrize("threads", [1, 3])
def test_thousands_of_rows_are_the_same_on_any_threads(backend, threads):
    settings = {"regions": "t,columns=100,rows=75", "valid_min": 40000, "n_threads": threads}
    records = measure(launch_text("cudareduce", backend, **settings), [FRAME])
    tiles = FRAME.reshape(75, 2, 100, 2).swapaxes(1, 2).reshape(-1, 4)
    assert [r["region"] for r in records] == [f"t_{y}_{x}" for y in range(75) for x in range(100)]
    assert [r["sum"] for r in records] == (tiles * (tiles >= 40000)).sum(axis=1).tolist()
    assert [r.get("max") for r in records] == [v if v >= 40000 else None for v in tiles.max(axis=1)]
    assert not any("pts" in record for record in records)


def test_thousands_of_pairs_keep_their_order(backend):
    records = measure(launch_text("cudablockdist", backend, regions="t,columns=1,rows=75"), [FRAME])
    rows = np.sort(FRAME.reshape(75, -1)).astype(float)
    pairs = list(combinations(range(75), 2))
    names = [(record["region_a"], record["region_b"]) for record in records]
    assert names == [(f"t_{a}_0", f"t_{b}_0") for a, b in pairs]
    wanted = [abs(rows[a] - rows[b]).mean() for a, b in pairs]
    assert [record["wasserstein"] for record in records] == pytest.approx(wanted, rel=1e-9)


def test_each_element_has_a_table_even_without_a_record(backend):
    elements = [launch_text(name, backend) for name in ("cudablockdist", "cudareduce")]
    first, second = process(" ! ".join(elements), [FRAME, FRAME])
    assert [np.frombuffer(table, np.int64, 1)[0] for table in first.tables] == [0, 1]
    assert [each.name for each in first.declarations] == ["cudablockdist", "cudareduce"]
    assert [record["frame"] for record in second.records] == [1, 1]


def test_a_block_that_is_used_again_keeps_nothing_of_the_frame_before(backend):
    element = launch_text(
        "cudareduce", backend, name="e", regions="t,columns=3,rows=1", valid_min=1
    )
    [alone] = process(element, [Buffer(FRAME, offset=5, offset_end=6)])
    items = [Buffer(frame, offset=5, offset_end=6) for frame in [FRAME * 0] * 8 + [FRAME]]
    assert process(element, items)[-1].tables == alone.tables


@pytest.mark.parametrize(
    ("dtype", "values"),
    [
        ("int64", [2**53 + 1, 2]),
        ("int64", [2**63 - 1, 1 - 2**63]),
        ("uint64", [2**64 - 1, 2**63 + 1]),
    ],
)
def test_extremes_of_64_bits_are_the_values_themselves(backend, dtype, values):
    [record] = measure(launch_text("cudareduce", backend), [np.array([values], dtype)])
    assert [record["max"], record["min"]] == values
    assert record.types["max"] == "g" + dtype
