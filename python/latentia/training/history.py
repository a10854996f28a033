"""The record of a fit."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, cast

import numpy as np

from latentia.data.table import IterableTable
from latentia.errors import import_optional
from latentia.io.schema import stored
from latentia.kernels.arrays import Array

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def _curve(key: str, values: Array) -> list[float]:
    return [float(value) for value in values]


@stored(
    "history",
    loss=_curve,
    train_rmse=_curve,
    train_mae=_curve,
    validation_rmse=_curve,
    validation_mae=_curve,
)
@dataclass(repr=False)
class History(IterableTable):
    """One number for each epoch that ran.

    `to_arrow()`, `to_pandas()` and `to_polars()` give `epoch`, from 1, and each recorded curve.

    Attributes:
        loss: The sum of the squared errors and the penalties.
        train_rmse, train_mae: Gathered as the epoch runs, so a little above `evaluate`'s.
        validation_rmse, validation_mae: Empty unless `fit` was given `validation=`.

    Example:
        >>> len(lt.BiasedMF(epochs=3).fit(lt.datasets.synthetic(20, 10, 100)).history_.loss)
        3
    """

    loss: list[float] = field(default_factory=list)
    train_rmse: list[float] = field(default_factory=list)
    train_mae: list[float] = field(default_factory=list)
    validation_rmse: list[float] = field(default_factory=list)
    validation_mae: list[float] = field(default_factory=list)

    def arrays(self) -> dict[str, Array]:
        curves = {name: np.array(curve) for name, curve in vars(self).items() if curve}
        return {"epoch": np.arange(1, len(self) + 1), "loss": np.array(self.loss)} | curves

    def __len__(self) -> int:
        return len(self.loss)

    def __repr__(self) -> str:
        last = "".join(f", {name}={curve[-1]:.4g}" for name, curve in vars(self).items() if curve)
        return f"<History: {len(self)} epochs{last}>"

    def plot(self) -> "Figure":
        """Draw the loss and the errors by epoch.

        Returns:
            The Matplotlib figure.

        Raises:
            ImportError: The extra `plot` is not installed.
        """
        pyplot = import_optional("matplotlib.pyplot", "latentia[plot]")
        figure, (left, right) = pyplot.subplots(1, 2, figsize=(10, 3.8), layout="constrained")
        epochs, marker = range(1, len(self) + 1), "." if len(self) < 50 else ""
        left.plot(epochs, self.loss, marker=marker)
        left.set(xlabel="epoch", ylabel="squared error plus penalty", title="Loss")
        right.plot(epochs, self.train_rmse, marker=marker, label="training")
        if self.validation_rmse:
            right.plot(epochs, self.validation_rmse, marker=marker, label="validation")
        right.set(xlabel="epoch", ylabel="RMSE", title="Error")
        right.legend()
        for axes in left, right:
            axes.xaxis.get_major_locator().set_params(integer=True)
        return cast("Figure", figure)
