"""The manual is true: its examples run, its links lead somewhere, its tables are the plugin's."""

import re
import sys

import pytest

from support import ROOT, SINK, run, run_program

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
TIMEOUT = 120
GSTREAMER_S_OWN = {
    "name",
    "parent",
    "qos",
    "stats",
    "sync",
    "async",
    "typefind",
    "blocksize",
    "enable-last-sample",
}


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    run_program([sys.executable, ROOT / "pipelines" / "samples", folder], timeout=TIMEOUT)
    return folder


@pytest.fixture
def examples(samples):
    """Runs tools/examples."""
    return lambda *words: run_program(
        [sys.executable, ROOT / "tools" / "examples", *words],
        env={"CUDAMATRIX_SAMPLES": str(samples)},
        timeout=TIMEOUT,
        check=False,
    )


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if re.search("^```(console|pycon)", page.read_text(), re.M)],
    ids=lambda page: page.name,
)
def test_the_examples_print_what_the_page_shows(page, examples):
    done = examples("--check", page)
    assert done.returncode == 0, done.stderr


def test_the_tool_of_the_examples_finds_and_mends_wrong_output(examples, tmp_path):
    page = tmp_path / "page.md"
    right = (
        "```console\n$ cd samples\n$ basename \\\n  $PWD\nsamples\n$ seq 9\n1\n...\n9\n"
        "$ echo up; sleep 99\nup\n^C\n```\n```pycon\n>>> x = 6\n>>> x * 7\n42\n```\n"
    )
    page.write_text(right.replace("\nsamples\n", "\n").replace("42", "41"))
    faults = examples("--check", page)
    assert (faults.returncode, faults.stderr.count("but that prints")) == (1, 2)
    assert examples(page).returncode == 0
    assert page.read_text() == right
    page.write_text("```console\n$ false\n```\n")
    assert "this fails:\n$ false" in examples(page).stderr


def test_the_elements_for_each_job_run(samples, monkeypatch):
    section = (ROOT / "docs" / "jobs.md").read_text().split("## What to do")[1].split("\n## ")[0]
    jobs = re.findall(r"\| `(.+)` \|$", section, re.M)
    assert len(jobs) > 20
    monkeypatch.chdir(samples)
    for elements in jobs:
        run(f"matrixfilesrc location=raw.npy num-buffers=2 ! {elements} ! {SINK}")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.S)
    for path, anchor in re.findall(r"\]\(([^):#\s]*)(?:#([^)]+))?\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_the_tables_of_properties_and_fields_are_the_plugin_s():
    pytest.importorskip("gi")
    run_program([sys.executable, ROOT / "tools" / "element-tables", "--check"], timeout=TIMEOUT)


def inspect(name):
    return run_program(["gst-inspect-1.0", name], timeout=TIMEOUT).stdout


def test_gst_inspect_describes_every_element_and_property():
    elements = re.findall(r"^  (\w+): ", inspect("cudamatrix"), re.M)
    assert len(elements) >= 10
    for element in elements:
        details, properties = inspect(element).split("Element Properties:")
        assert len(re.search(r"^  Description +(.*)", details, re.M)[1].split()) >= 6, element
        described = dict(re.findall(r"^  ([a-z][\w-]*) *: (.*)", properties, re.M))
        assert described.keys() - GSTREAMER_S_OWN
        for name, description in described.items():
            new_words = set(re.findall(r"\w+", description.lower())) - set(name.split("-"))
            assert name in GSTREAMER_S_OWN or len(new_words) >= 3, f"{element} {name}"
