"""metricsgate's `condition`, against an evaluator that knows only the manual."""

import itertools
import operator
import random

import numpy as np
import pytest

from support import Buffer, PipelineError, measure, process, quote, video_caps

SIGNS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
MEASURING = 'cudareduce metrics=stats+mean-profiles regions="t,columns=2,rows=1"'
SCALARS = ["count", "sum", "mean", "min", "max", "frame", "row_means[1]", "col_means[7]"]
AXES = ["row_means", "col_means"]


def passing(condition, items, measuring="cudareduce", more=""):
    frames = process(f"{measuring} ! metricsgate condition={quote(condition)} {more}", items)
    return [frame.records[0]["frame"] for frame in frames]


def cells(*values, dtype=np.float64):
    return [np.array([value], dtype, ndmin=2) for value in values]


def tree_of(draw, depth, fields):
    kind = draw.choice(["and", "or", "not", "compare"]) if depth else "compare"
    if kind == "not":
        return kind, tree_of(draw, depth - 1, fields)
    if kind != "compare":
        return kind, tree_of(draw, depth - 1, fields), tree_of(draw, depth - 1, fields)
    other = draw.choice([draw.randint(-1, 4), draw.randint(0, 8) / 2, draw.choice(fields)])
    return draw.choice(list(SIGNS)), *draw.sample([draw.choice(fields), other], 2)


def text_of(draw, tree, outer="or"):
    """With the brackets that precedence needs, and some that it does not."""
    kind, *parts = tree
    if kind in SIGNS:
        text = draw.choice(["", " ", "\t "]).join([str(parts[0]), kind, str(parts[1])])
    elif kind == "not":
        text = f"not {text_of(draw, parts[0], kind)}"
    else:
        text = f" {kind} ".join(text_of(draw, part, kind) for part in parts)
    order = ["or", "and", "not", *SIGNS]
    return f"({text})" if order.index(kind) < order.index(outer) or draw.random() < 0.2 else text


def truth(tree, values):
    """Kleene's logic: 1 is true, 0 false, and a half unknown."""
    kind, *parts = tree
    if kind in SIGNS:
        a, b = (values.get(part, np.nan) if isinstance(part, str) else part for part in parts)
        return 0.5 if np.isnan(a) or np.isnan(b) else SIGNS[kind](a, b)
    truths = [float(truth(part, values)) for part in parts]
    return 1 - truths[0] if kind == "not" else {"and": min, "or": max}[kind](truths)


def meets(tree, record):
    indexed = {f"{name}[{i}]": value for name in AXES for i, value in enumerate(record[name])}
    return any(
        truth(tree, {**record, **indexed, **dict(zip(AXES, choice))}) == 1
        for choice in itertools.product(*(record[name] for name in AXES))
    )


@pytest.fixture(scope="module")
def stream():
    frames = np.random.default_rng(0).choice([0, 1, 2, 3, np.nan, np.nan], (12, 2, 4))
    frames[3] = frames[7, :, :2] = np.nan
    return list(frames), measure(MEASURING, list(frames))


@pytest.mark.parametrize("seed", range(4))
def test_random_conditions_pass_what_the_reference_does(stream, seed):
    frames, records = stream
    draw, outcomes = random.Random(seed), set()
    for _ in range(25):
        halves = [tree_of(draw, draw.randint(0, 3), [*SCALARS, *[axis] * 3]) for axis in AXES]
        tree = draw.choice([halves[0], ("and", *halves), ("or", *halves)])
        invert = draw.random() < 0.3
        meant = ("not", tree) if invert else tree
        expected = sorted({record["frame"] for record in records if meets(meant, record)})
        # The two axes stay apart only within brackets of their own.
        parts = [tree] if tree is halves[0] else halves
        text = f" {tree[0]} ".join(f"({text_of(draw, part)})" for part in parts)
        assert passing(text, frames, MEASURING, f"invert={invert}") == expected, text
        outcomes.add(tuple(expected))
    assert len(outcomes) > 5


def test_the_manuals_example(backend):
    items = cells([5000, 5, 5], [5000, 0, 0], [5, 5, 5], [50, 50, 50], dtype=np.uint16)
    condition = "count_above >= 3 and (max > 4000 or mean < 10)"
    assert passing(condition, items, f"cudareduce backend={backend} threshold=1") == [0, 2]


def test_one_and_the_same_record_must_meet_it():
    items = cells([9, 0], [5, 0])
    assert passing("max > 4 and min < 6", items, 'cudareduce regions="t,columns=2,rows=1"') == [1]


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("1 < max <= 3", [1, 2]),
        ("NOT max>1 Or max==+.4E1", [0, 3]),
        ("-2 < max and max != 2.", [0, 2, 3]),
        ("\n max\t>3 ", [3]),
    ],
)
def test_other_spellings(condition, expected):
    assert passing(condition, cells(1, 2, 3, 4)) == expected


def test_a_field_and_a_condition_must_both_hold():
    assert passing("mean != 3", cells(1, 2, 3, 4), more="field=max min=2") == [1, 3]


@pytest.mark.parametrize(
    ("dtype", "base"), [("int64", 2**53), ("int64", -(2**63)), ("uint64", 2**64 - 3)]
)
def test_whole_numbers_are_compared_exactly(dtype, base):
    items = cells(base, base + 1, base + 2, dtype=dtype)
    for sign, compare in SIGNS.items():
        for number in (base + 1, float(base)):
            expected = [i for i in range(3) if compare(base + i, number)]
            assert passing(f"max {sign} {number!r}", items) == expected


def test_text_picks_a_colour_or_a_region():
    items = [Buffer(bytes(pixel) * 4, video_caps("RGB", 4, 1)) for pixel in ([9, 0, 0], [0, 9, 0])]
    assert passing("max == 9", items) == [0, 1]
    assert passing("max == 9 and component == 'G'", items) == [1]
    assert passing('max == 9 and "G" != component and region == "frame"', items) == [0]
    with pytest.raises(PipelineError, match="R, G, B"):
        passing("component == 'green'", items)


def test_each_element_meets_its_own_part_of_an_or():
    measuring = "cudareduce ! cudablockdist"
    assert passing("max == 1 or wasserstein > 5", cells(1, 2, 9, 8), measuring) == [0, 2]


def test_the_limits_can_be_reached():
    assert passing("(" * 50 + "not " * 50 + "max > 1" + ")" * 50, cells(1, 2)) == [1]
    assert passing(" or ".join(f"max == {n}" for n in range(2, 1002)), cells(1, 1001)) == [1]


@pytest.mark.parametrize(
    ("condition", "cause"),
    [
        ("max", "ends where one of <"),
        (" ", "ends where a field"),
        ("max = 3", r"one of < .* at character 5, and has: = 3"),
        ("max ≥ 3", "has: ≥ 3"),
        ("max > 3 && min > 1", r'"and" or "or" .* has: &&'),
        ("max > 1,5", "such as 12, 0.5"),
        ("max > 4k", "such as 12, 0.5"),
        ("max > 1e999", "such as 12, 0.5"),
        ("max > 1 and or min > 1", "needs a field"),
        ("(max > 3", r'"\)"'),
        ("max > 3)", r"has: \)"),
        ("region == 'a", "closing quote"),
        ("row_sums[-1] > 0", "an index"),
        ("meen > 3", r'"meen".* mean,'),
        ("max[0] > 3", "no array"),
        ("region > 3", "holds no number"),
        ("region < 'a'", "holds no number"),
        ("region == 'farme'", '"farme".* has frame'),
        ("element == 'nope'", '"nope"'),
        ("max > 1 and wasserstein > 1", "different elements"),
        ("row_sums > col_sums", "different axes"),
        ("row_sums > 1 and col_sums > 1 and row_sums < 5", "different axes"),
        pytest.param("(" * 101 + "max > 1" + ")" * 101, "more than 100 deep", id="brackets"),
        pytest.param("not " * 20000 + "max > 1", "more than 100 deep", id="nots"),
        pytest.param("max" + " > 1" * 1001, "more than 1000 comparisons", id="comparisons"),
    ],
)
def test_a_mistake_is_an_error_that_names_it(condition, cause):
    with pytest.raises(PipelineError, match=cause):
        passing(condition, cells(1), "cudareduce metrics=stats+profiles ! cudablockdist")
