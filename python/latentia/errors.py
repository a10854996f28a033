"""The errors and the warning that Latentia raises."""

import importlib
import os
import sys
import warnings
from types import FrameType
from typing import Any


class LatentiaError(Exception):
    """The base of every error that Latentia raises."""


class DataError(LatentiaError, ValueError):
    """The ratings, an id or an argument cannot be used."""


class RowError(DataError):
    """One row is at fault. A reader of files turns `row` into a line number."""

    def __init__(self, row: int, problem: str) -> None:
        super().__init__(row, problem)
        self.row = row
        self.problem = problem

    def __str__(self) -> str:
        return f"row {self.row} (counting from 0): {self.problem}"


class DivergenceError(LatentiaError):
    """Training blew up."""


class ModelFileError(LatentiaError):
    """A model file cannot be read or written."""


class NotFittedError(LatentiaError, AttributeError):
    """The model has not been fitted. It is an `AttributeError` so that `hasattr` works."""


class MissingExtraError(LatentiaError, ImportError):
    """An optional package is not installed."""


class DataWarning(UserWarning):
    """Some input was skipped or merged."""


def warn(message: str) -> None:
    """Warn at the first caller outside this package."""
    package = os.path.dirname(__file__) + os.sep
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and frame.f_code.co_filename.startswith(package):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, DataWarning, stacklevel=level)


def import_optional(module: str, requirement: str) -> Any:
    """Import an optional module, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(f"this needs {module}: pip install '{requirement}'") from error
