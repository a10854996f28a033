"""The epoch loop of every model."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from math import inf, isfinite, sqrt
from typing import NamedTuple, Protocol

from latentia.checks.arguments import refusal
from latentia.errors import Argument, DataError, DivergenceError
from latentia.scoring.scorer import Scorer
from latentia.training.history import History
from latentia.training.progress import counting
from latentia.training.start import Choices
from latentia.training.trials.validation import Evaluation

Totals = tuple[float, float, float]
"""The sums, over an epoch, of the squared errors, the absolute errors and the penalties."""
Callback = Callable[[History], bool | None]


class Trainer(Protocol):
    epochs: int
    """A trainer that has converged lowers this."""

    def epoch(self, number: int) -> Totals:
        """Run the epoch that has `number` others before it."""

    def scorer(self) -> Scorer:
        """The model as it stands, sharing no array that later epochs change."""


class Trained(NamedTuple):
    scorer: Scorer
    history: History
    config: object = None
    """A dataclass. Where a field has the name of a setting, it is that setting as resolved."""
    choices: Choices | None = None


def diverged(epoch: int) -> DivergenceError:
    return DivergenceError(
        *(f"training blew up in epoch {epoch}: lower ", Argument("learning_rate")),
        *(" (or ", Argument("regularization"), ", if it is huge), "),
        "or leave it out to have it derived from the ratings",
    )


@dataclass
class Loop:
    """Runs a trainer's epochs, with an optional progress bar, callback and validation."""

    label: str = ""
    progress: bool | None = False
    callback: Callback | None = None
    validate: Callable[[Scorer], Evaluation] | None = None
    was_stopped: bool = False
    """Whether the callback has ended a run."""

    def __post_init__(self) -> None:
        if self.callback is not None and not callable(self.callback):
            raise refusal("callback", "a function", self.callback)

    def run(
        self,
        trainer: Trainer,
        count: int | None,
        tol: float | None = None,
        patience: int | None = None,
    ) -> tuple[Scorer, History]:
        """Run epochs over `count` ratings until the last, or until a rule says stop.

        Without a `count` there are no errors of ratings, and only the loss is recorded.
        """
        if patience and self.validate is None:
            raise DataError("patience needs ratings to watch: pass ", Argument("validation="))
        history, best, best_error, best_epoch = History(), None, inf, 0
        with closing(counting(trainer.epochs, self.label, "epoch", self.progress)) as epochs:
            for number in epochs:
                squared, absolute, penalty = trainer.epoch(number)
                loss, before = squared + penalty, history.loss[-1] if number else inf
                if not isfinite(loss):
                    raise diverged(number + 1)
                history.loss.append(loss)
                if count is not None:
                    history.train_rmse.append(sqrt(squared / count))
                    history.train_mae.append(absolute / count)
                if self.validate is not None:
                    result = self.validate(current := trainer.scorer())
                    history.validation_rmse.append(result.rmse)
                    history.validation_mae.append(result.mae)
                    if patience and result.rmse < best_error:
                        best, best_error, best_epoch = current, result.rmse, number
                if self.callback is not None and self.callback(history):
                    self.was_stopped = True
                    break
                if (
                    (patience and number - best_epoch >= patience)
                    or (tol is not None and number and before - loss <= tol * before)
                    or number + 1 >= trainer.epochs
                ):
                    break
        return best or trainer.scorer(), history
