"""The manual is true: its pipelines run, its links lead somewhere, its tables are the plugin's."""

import re
import sys

import numpy as np
import pytest

from support import ROOT, run_program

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


def pipelines_in(page):
    for block in re.findall(r"^ *```sh\n(.*?)^ *```", page.read_text(), re.M | re.S):
        for line in block.replace("\\\n", "").splitlines():
            if re.match(r"\s*(\w+=\S+ )*gst-launch-1\.0 ", line):
                yield line.strip()


@pytest.mark.parametrize("page", [p for p in PAGES if any(pipelines_in(p))], ids=lambda p: p.name)
def test_the_pipelines_of_a_page_run_in_order(page, tmp_path):
    np.save(tmp_path / "scan.npy", np.random.default_rng(0).integers(0, 4096, (6, 48, 64), "u2"))
    for line in pipelines_in(page):
        run_program(
            ["bash", "-o", "pipefail", "-c", line], cwd=tmp_path, timeout=TIMEOUT, text=False
        )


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
