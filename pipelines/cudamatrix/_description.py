"""Elements and their properties, on their way to the plugin or to a command line."""

import os
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np

_NAME = re.compile(r"[A-Za-z_][\w-]*", re.ASCII)
_BRANCH = re.compile(r"[\w-]+\.(\s|!|$)")


class Element:
    """An element whose properties are Python values, which never pass through a pipeline's text.

    `Element("cudamap", dark=path, valid_max=4000)`. An underscore stands for a hyphen, and None
    keeps the default. A list is an array or a set of flags. Where a property names a file of
    frames, it also takes an array.
    """

    __module__ = "cudamatrix"

    def __init__(self, factory: str, /, **properties: Any) -> None:
        self.factory = factory
        self.properties = {name: value for name, value in properties.items() if value is not None}
        for word in (factory, self.properties.get("name", factory)):
            if not _NAME.fullmatch(word):
                raise ValueError(f"{word!r} is no name: use letters, digits, - and _.")

    def __repr__(self) -> str:
        settings = (f", {name}={value!r}" for name, value in self.properties.items())
        return f"Element({self.factory!r}{''.join(settings)})"


Elements: TypeAlias = str | Element | Sequence["Elements"] | None
"""Text as for gst-launch-1.0, an Element, or a list of those, which are linked in turn. A text that
begins with a tee's name, as "t." does, starts another branch. None and "" are left out."""

Saver: TypeAlias = Callable[[np.ndarray], str]


def parts_of(elements: Elements) -> Iterator[str | Element]:
    if isinstance(elements, Element):
        yield elements
    elif isinstance(elements, str):
        yield from filter(None, [elements.strip()])
    elif isinstance(elements, list | tuple):
        for each in elements:
            yield from parts_of(each)
    elif elements is not None:
        raise TypeError(f"Elements are text, an Element or a list, not {type(elements).__name__}.")


def _linked(elements: Elements, spell: Callable[[str | Element], list[str]]) -> list[str]:
    words: list[str] = []
    for part in parts_of(elements):
        is_linked = words and not (isinstance(part, str) and _BRANCH.match(part))
        words += ["!", *spell(part)] if is_linked else spell(part)
    return words


def encode(text: str) -> bytes:
    if "\0" in text:
        raise ValueError(f"{text!r} has a null character.")
    return os.fsencode(text)


def text_of(value: Any, save: Saver) -> str:
    """A property's value; a string as it is, and the rest as gst-launch-1.0 spells them."""
    if isinstance(value, str | bytes | os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, list | tuple | set) and value and all(isinstance(v, str) for v in value):
        return "+".join(value)
    if hasattr(value, "__cuda_array_interface__"):
        value = value.cpu() if hasattr(value, "cpu") else value.get()  # PyTorch's way, or CuPy's
    array = np.asanyarray(value)
    if array.ndim > 1:
        return save(array)
    if array.ndim == 1:
        return f"<{','.join(repr(float(each)) for each in array)}>"
    item = array.item()
    if isinstance(item, float) and item.is_integer() and abs(item) < 2**53:
        item = int(item)
    return str(item).lower() if isinstance(item, bool) else str(item)


class Description:
    """The texts of a pipeline, and the properties that are set once those are parsed."""

    def __init__(self) -> None:
        self.settings: list[tuple[str, str, Any]] = []
        self.unnamed = 0

    def text_of(self, elements: Elements) -> str:
        return " ".join(_linked(elements, self._spell))

    def _spell(self, part: str | Element) -> list[str]:
        if isinstance(part, str):
            return [part]
        self.unnamed += 1
        name = part.properties.get("name", f"unnamed_{self.unnamed}")
        self.settings += [(name, key, v) for key, v in part.properties.items() if key != "name"]
        return [part.factory, f"name={name}"]


def _refuse_array(_array: np.ndarray) -> str:
    raise ValueError("A command line cannot hold an array; save it, and give the file's name.")


def _argument(name: str, value: object) -> str:
    """A property as one argument of gst-launch-1.0, whatever its value holds."""
    text, name = text_of(value, _refuse_array), name.replace("_", "-")
    if re.fullmatch(r"[\w./+-]+", text) and text != "NULL":
        return f"{name}={text}"
    # The parser misreads these. A string in a second pair of quotes may have octal escapes.
    if text == "NULL" or text.endswith(("\\", '"')):
        text = '"{}"'.format("".join(f"\\{ord(c):03o}" if c in '\\"' else c for c in text))
    return '{}="{}"'.format(name, text.replace("\\", "\\\\").replace('"', '\\"'))


def _arguments(part: str | Element) -> list[str]:
    if isinstance(part, str):
        return re.findall(r'(?:"(?:\\.|[^"\\])*"|\\.|\S)+', part, re.DOTALL)
    return [part.factory, *(_argument(*each) for each in part.properties.items())]


def command_line(elements: Elements) -> str:
    words = ["gst-launch-1.0", "-q", *_linked(elements, _arguments)]
    return " ".join(word if word == "!" else shlex.quote(word) for word in words)
