"""The error of predicted ratings."""

from latentia.checks.memory import within_memory
from latentia.data.parsing.sources import as_ratings
from latentia.lifecycle.arguments import Source
from latentia.lifecycle.settings import thread_count
from latentia.models.base.model import Model
from latentia.models.base.rating_model import require_rating_model
from latentia.models.base.serving import state
from latentia.training.trials.validation import Evaluation, HeldOut


@within_memory
def evaluate(model: Model, test: Source) -> Evaluation:
    """Score every test rating, those of unknown users and items too.

    Args:
        model: A fitted model of ratings.
        test: Ratings that it was not trained on, in any form that `fit` takes.

    Returns:
        The errors of its clipped predictions, over all rows and over those with known ids, and how
        many rows had an unknown id or were trained on. A warning points out either kind.

    Raises:
        DataError: The model predicts no ratings, or the user and item columns are swapped.
    """
    fitted = state(require_rating_model(model))
    scale = fitted.rating_scale
    held_out = HeldOut(as_ratings(test), fitted.users, fitted.items)
    return held_out.measure(fitted.scorer, scale, thread_count(model))
