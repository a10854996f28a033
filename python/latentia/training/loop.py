"""The epoch loop of every model."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from math import inf, isfinite, sqrt
from typing import Protocol

from latentia.checks.settings import Settings
from latentia.errors import DataError, DivergenceError
from latentia.fitted import Fitted
from latentia.history import History
from latentia.metrics import Evaluation
from latentia.progress import counting

Totals = tuple[float, float, float]
"""Over an epoch: the squared errors, the absolute errors and the penalties."""
Callback = Callable[[History], bool | None]


class Trainer(Protocol):
    settings: Settings
    """As resolved."""
    epochs: int
    """A trainer that has converged lowers this."""

    def epoch(self, number: int) -> Totals:
        """Run the epoch that has `number` others before it."""

    def fitted(self) -> Fitted:
        """The model as it stands, sharing no array that later epochs change."""


def require_callback(callback: object) -> None:
    if callback is not None and not callable(callback):
        raise DataError(f"callback must be a function, not {callback!r}")


def diverged(epoch: int) -> DivergenceError:
    return DivergenceError(
        f"training blew up in epoch {epoch}: lower learning_rate (or regularization, if it is "
        "huge), or leave it out to have it derived from the ratings"
    )


def train(
    trainer: Trainer,
    count: int,
    *,
    label: str = "",
    progress: bool | None = False,
    validate: Callable[[Fitted], Evaluation] | None = None,
    callback: Callback | None = None,
) -> Fitted:
    """Run epochs over `count` ratings until the last, or until a rule says stop."""
    history = History()
    tol, patience = trainer.settings.get("tol"), trainer.settings.get("patience")
    best, best_error, best_epoch = None, inf, 0
    with closing(counting(trainer.epochs, label, "epoch", progress)) as epochs:
        for number in epochs:
            squared, absolute, penalty = trainer.epoch(number)
            loss = squared + penalty
            if not isfinite(loss):
                raise diverged(number + 1)
            history.loss.append(loss)
            history.train_rmse.append(sqrt(squared / count))
            history.train_mae.append(absolute / count)
            if validate is not None:
                current = trainer.fitted()
                result = validate(current)
                history.validation_rmse.append(result.rmse)
                history.validation_mae.append(result.mae)
                if patience and result.rmse < best_error:
                    best, best_error, best_epoch = current, result.rmse, number
            if (
                (callback is not None and callback(history))
                or (patience and number - best_epoch >= patience)
                or (
                    tol is not None and number and history.loss[-2] - loss <= tol * history.loss[-2]
                )
                or number + 1 >= trainer.epochs
            ):
                break
    return replace(best or trainer.fitted(), history=history)
