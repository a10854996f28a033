"""The record of a fit."""

from dataclasses import dataclass, field
from typing import Any

from latentia.errors import import_optional


@dataclass(repr=False)
class History:
    """One number for each epoch that ran.

    The training figures are gathered as the epoch runs, so they are a little above `evaluate`'s.
    The validation lists are empty without `validation=`.
    """

    loss: list[float] = field(default_factory=list)
    """The sum of the squared errors and the penalties."""
    train_rmse: list[float] = field(default_factory=list)
    train_mae: list[float] = field(default_factory=list)
    validation_rmse: list[float] = field(default_factory=list)
    validation_mae: list[float] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.loss)

    def __repr__(self) -> str:
        last = "".join(f", {name}={curve[-1]:.4g}" for name, curve in vars(self).items() if curve)
        return f"<History: {len(self)} epochs{last}>"

    def plot(self) -> Any:
        """Draw the loss and the errors by epoch, and return the Matplotlib figure."""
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
        return figure
