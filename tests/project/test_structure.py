"""Includes point one way, headers stand alone, and the plugin loads without CUDA."""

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
CAPS_WITH_GSTREAMER = {"fail", "format", "frame"}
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
