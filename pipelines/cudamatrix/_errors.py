"""What the package raises and warns of."""

import inspect
import os
import warnings
from typing import Any


class Error(Exception):
    """A pipeline could not be made or run. Its text is the cause."""

    __module__ = "cudamatrix"

    element: str | None = None
    """The name of the element that failed, if one did."""

    table: Any = None
    """From measure() and from a Pipeline: the Table of the frames before the failure."""


class ColourError(Error):
    """A file or an array has colours, and nothing says which to take or how."""

    __module__ = "cudamatrix"


class PipelineWarning(UserWarning):
    """An element's warning, such as that it cannot use a new value and keeps the old one."""

    __module__ = "cudamatrix"


def warn(text: str) -> None:
    """In the name of the first caller outside the package."""
    level, frame = 1, inspect.currentframe()
    while frame and os.path.dirname(frame.f_code.co_filename) == os.path.dirname(__file__):
        level, frame = level + 1, frame.f_back
    warnings.warn(text, PipelineWarning, stacklevel=level)
