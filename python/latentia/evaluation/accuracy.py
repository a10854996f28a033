"""The error of predicted ratings."""

from dataclasses import replace
from math import sqrt

from latentia.checks.memory import within_memory
from latentia.data.parsing.sources import as_ratings
from latentia.data.ratings import Ratings
from latentia.errors import DataError, warn
from latentia.lifecycle.arguments import Source
from latentia.lifecycle.fitted import Fitted
from latentia.lifecycle.settings import thread_count
from latentia.lifecycle.times import has_time_term, timed
from latentia.models.base.model import Model
from latentia.models.base.rating_model import require_rating_model
from latentia.models.base.serving import state
from latentia.scoring.time_term import TimedPairs
from latentia.training.trials.validation import Evaluation, HeldOut


@within_memory
def evaluate(model: Model, test: Source) -> Evaluation:
    """Score every test rating, those of unknown users and items too.

    Args:
        model: A fitted model of ratings.
        test: Ratings that it was not trained on, in any form that `fit` takes.

    Returns:
        The errors of its clipped predictions, over all rows and over those with known ids, and how
        many rows had an unknown id or were trained on. A warning points out either kind. Only
        `timed_rmse` uses the times of the test rows.

    Raises:
        DataError: The model predicts no ratings, or the user and item columns are swapped.
    """
    fitted = state(require_rating_model(model))
    scale = fitted.rating_scale
    rows, threads = as_ratings(test), thread_count(model)
    held_out = HeldOut(rows, fitted.users, fitted.items)
    result = held_out.measure(fitted.scorer, scale, threads)
    return replace(result, timed_rmse=timed_rmse(fitted, rows, held_out, threads))


def timed_rmse(fitted: Fitted, test: Ratings, coded: HeldOut, threads: int) -> float | None:
    """The RMSE with the time term. Unusable times only warn, since no other metric needs them."""
    if not has_time_term(fitted) or (given := test.sortable_times()) is None:
        return None
    try:
        fitted.histories.clock.refuse_other_unit(fitted.histories.are_dates, *given)
    except DataError as error:
        warn("there is no timed_rmse: ", *error.parts)
        return None
    untimed = fitted.scorer.ratings.score(coded.users, coded.items, threads)
    predicted, _ = timed(fitted, TimedPairs(coded.users, given[0], untimed), threads)
    return sqrt(coded.errors(fitted.rating_scale.clip(predicted))[0] / len(test))
