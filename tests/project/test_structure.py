"""Includes point one way, headers stand alone, and the plugin loads without CUDA."""

import graphlib
import json
import re
import shlex
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support import ROOT

MAY_INCLUDE = {
    "plain": {"plain"},
    "cpu": {"plain", "cpu"},
    "gpu": {"plain", "gpu", "CUDA"},
    "caps": {"plain", "caps", "GLib"},
    "plugin": {"plain", "caps", "cpu", "gpu", "plugin", "GLib"},
}
CAPS_WITH_GSTREAMER = {"fail", "format", "frame", "stride"}
# The lowest first.
PLUGIN_FOLDERS = ["common", "device", "memory", "results", "files", "dectris", "base", "regions"]
PLUGIN_FOLDERS += ["transforms", "view", "elements", "binding"]
SOURCES = sorted(
    path.relative_to(ROOT)
    for folder in ("caps", "cpu", "gpu", "plugin")
    for path in (ROOT / folder).rglob("*")
    if path.suffix in (".c", ".cpp", ".cu", ".h", ".cuh")
)


def layer_of(path):
    if path.parts[0] == "caps" and path.stem not in CAPS_WITH_GSTREAMER:
        return "plain"
    return path.parts[0]


def layer_included(quote, name):
    if quote == '"':
        return layer_of(Path(name))
    if re.match(r"gst/|gio/|glib|gmodule", name):
        return "GLib"
    return "CUDA" if re.match(r"cuda|cub/|thrust/|nvtx", name) else None


def test_includes_point_one_way():
    wrong = [
        f"{path} includes {name}"
        for path in SOURCES
        for quote, name in re.findall(r'#\s*include\s*([<"])(.+?)[>"]', (ROOT / path).read_text())
        if layer_included(quote, name) not in {None, *MAY_INCLUDE[layer_of(path)]}
    ]
    assert len(SOURCES) > 100
    assert not wrong


def project_includes(path):
    return [Path(name) for name in re.findall(r'#\s*include\s*"(.+?)"', (ROOT / path).read_text())]


def cycle_among(node_of):
    """A cycle of includes between the groups that files fall into; else None."""
    graph = {}
    for path in SOURCES:
        included = {node_of(each) for each in project_includes(path)}
        graph.setdefault(node_of(path), set()).update(included - {node_of(path)})
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        return " <- ".join(map(str, error.args[1]))
    return None


def test_no_modules_include_each_other():
    assert cycle_among(lambda path: path.with_suffix("")) is None


def test_the_folders_of_the_plugin_include_only_those_below_them():
    def rank(path):
        in_folder = path.parts[0] == "plugin" and len(path.parts) > 2
        return PLUGIN_FOLDERS.index(path.parts[1]) if in_folder else None

    wrong = [
        f"{path} includes {included}"
        for path in SOURCES
        for included in project_includes(path)
        if None not in (rank(path), rank(included)) and rank(included) > rank(path)
    ]
    assert not wrong


def test_a_function_of_the_plugin_is_declared_by_its_own_module():
    """Otherwise modules could call each other with no include to show it."""
    strays = [
        f"{name} of {path}"
        for path in SOURCES
        if path.parts[0] == "plugin" and path.suffix == ".c" and path.stem != "stub"
        for name in re.findall(
            r"^(?!static)(?:\w[\w *]*[ *])?(gst_cuda_matrix_\w+)\(", (ROOT / path).read_text(), re.M
        )
        if not (header := ROOT / path.with_suffix(".h")).exists() or name not in header.read_text()
    ]
    assert not strays


def needs(program):
    if not shutil.which(program):
        pytest.skip(f"there is no {program}")


def text_of(path):
    if not path.exists():
        pytest.skip(f"there is no {path}")
    return path.read_text()


def complaints(commands):
    def complaint(command):
        done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
        return done.stderr if done.returncode else ""

    assert commands
    with ThreadPoolExecutor(4) as pool:
        return "".join(pool.map(complaint, commands))


def headers(suffix):
    """A file without `#pragma once` is a template, which its includer completes."""
    paths = (path for path in SOURCES if path.suffix == suffix)
    return [path for path in paths if "#pragma once" in (ROOT / path).read_text()]


def test_each_c_header_compiles_alone(build):
    needs("cc")
    entries = json.loads(text_of(build / "compile_commands.json"))
    command = next(each["command"] for each in entries if each["file"].endswith("/plugin.c"))
    libraries = [w for w in shlex.split(command) if w.startswith(("-isystem/", "-I/"))]
    compiler = ["cc", "-fsyntax-only", "-std=gnu11", "-D_GNU_SOURCE", "-I.", "-xc", "/dev/null"]
    compiler.append("-Werror=implicit-function-declaration")
    commands = [
        [*compiler, "-include", path, *libraries * ("GLib" in MAY_INCLUDE[layer_of(path)])]
        for path in headers(".h")
    ]
    assert not complaints(commands)


def test_each_cuda_header_compiles_alone(build, tmp_path):
    nvcc = re.search(r"COMMAND = (\S*nvcc) ", text_of(build / "build.ninja"))
    if not nvcc:
        pytest.skip("this build has no CUDA code")
    needs(nvcc[1])
    compiler = [nvcc[1], "-std=c++17", "--expt-relaxed-constexpr", "-I.", "-x", "cu", "--ptx"]
    compiler += ["-fdevice-syntax-only", "/dev/null"]
    commands = [
        [*compiler, "-include", path, "-o", tmp_path / f"{index}.ptx"]
        for index, path in enumerate(headers(".cuh"))
    ]
    assert not complaints(commands)


def test_the_plugin_needs_neither_the_cuda_runtime_nor_the_driver(build):
    needs("readelf")
    dynamic = subprocess.check_output(["readelf", "-d", build / "libgstcudamatrix.so"], text=True)
    needed = re.findall(r"\(NEEDED\).*\[(.+)\]", dynamic)
    assert "libgstreamer-1.0.so.0" in needed
    assert not [name for name in needed if re.match(r"lib(cu(?!rl)|nv|gstcuda)", name)]
