"""The errors and the warning that Latentia raises."""

import importlib
import os
import sys
import warnings
from collections.abc import Sequence
from types import FrameType
from typing import Any


class Argument(str):
    """The part of a message that names an argument, as Python spells it: `n`, `sep=`, `time=False`.

    A message keeps such parts separate, so that the command line can show its own option instead.
    """

    @property
    def name(self) -> str:
        return self.partition("=")[0]


class Message(Exception):
    """An error or a warning whose text comes in parts, of which some may be an `Argument`."""

    @property
    def parts(self) -> tuple[str, ...]:
        """The pieces of text that make the message."""
        return self.args

    @property
    def arguments(self) -> list[str]:
        """The names of the arguments that the message speaks of."""
        return [part.name for part in self.parts if isinstance(part, Argument)]

    def __str__(self) -> str:
        return "".join(map(str, self.parts))


class LatentiaError(Message):
    """The base of every error that Latentia raises.

    `arguments` lists the names of the arguments that the message speaks of.

    Example:
        >>> try:
        ...     lt.BiasedMF(factors=0).fit(lt.datasets.synthetic(20, 10, 100))
        ... except lt.LatentiaError as error:
        ...     error.arguments
        ['factors']
    """


class DataError(LatentiaError, ValueError):
    """The data, an id or an argument cannot be used.

    Example:
        >>> lt.Ratings([], [], [])
        Traceback (most recent call last):
        latentia.errors.DataError: there are no ratings
    """


class RowError(DataError):
    """One row is at fault. A reader of files turns `row` into a line number."""

    def __init__(self, row: int, *problem: str) -> None:
        super().__init__(row, *problem)
        self.row = row
        self.problem = problem

    @property
    def parts(self) -> tuple[str, ...]:
        return f"row {self.row} (counting from 0): ", *self.problem


class DivergenceError(LatentiaError):
    """Training diverged, because a given learning rate was too high.

    Example:
        >>> lt.BiasedMF(learning_rate=50).fit(lt.datasets.synthetic(20, 10, 100))
        Traceback (most recent call last):
        latentia.errors.DivergenceError: training blew up in epoch 1: ...
    """


class ModelFileError(LatentiaError):
    """A model file cannot be read or written.

    Example:
        >>> lt.load("absent")
        Traceback (most recent call last):
        latentia.errors.ModelFileError: cannot read absent: there is no such file
    """


class NotFittedError(LatentiaError, AttributeError):
    """The model has not been fitted. It is an `AttributeError` so that `hasattr` works.

    Example:
        >>> lt.BiasedMF().predict("ann", "Heat")
        Traceback (most recent call last):
        latentia.errors.NotFittedError: this BiasedMF is not fitted: call fit first
    """


class MissingExtraError(LatentiaError, ImportError):
    """An optional package is not installed."""


class DataWarning(Message, UserWarning):
    """Some input was skipped, merged or corrected.

    Example:
        >>> import warnings
        >>> warnings.simplefilter("error", lt.DataWarning)
        >>> lt.Ratings(["ann", "bo"], ["Heat", "Up"], [5, None])
        Traceback (most recent call last):
        latentia.errors.DataWarning: skipped 1 of 2 rows, which have no rating
    """


def listed(names: Sequence[object]) -> str:
    """The first few names, quoted, for a message."""
    return ", ".join(f"{name!r:.60}" for name in names[:30]) + ", ..." * (len(names) > 30)


def warn(*parts: str) -> None:
    """Issue a `DataWarning` that points at the first caller outside this package."""
    package = os.path.dirname(__file__) + os.sep
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and frame.f_code.co_filename.startswith(package):
        frame, level = frame.f_back, level + 1
    warnings.warn(DataWarning(*parts), stacklevel=level)


def import_optional(module: str, requirement: str) -> Any:
    """Import an optional module, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(f"this needs {module}: pip install '{requirement}'") from error
