"""Opens a saved model."""

import os
from dataclasses import replace

from latentia.blend.scorer import Blend
from latentia.checks.memory import within_memory
from latentia.errors import DataError
from latentia.io import format_1, format_2, model_file, schema
from latentia.io.model_file import NewerFileError
from latentia.lifecycle.settings import checked_copy, given_settings
from latentia.models import MODELS
from latentia.models.base.list_model import ListModel
from latentia.models.base.rating_model import RatingModel
from latentia.models.base.serving import install


@within_memory
def load(path: str | os.PathLike[str]) -> RatingModel | ListModel:
    """Read a model that this release or an earlier one saved. Reading runs no code.

    Args:
        path: The file's name.

    Returns:
        The fitted model.

    Raises:
        ModelFileError: The file is missing, cut short, altered, foreign, or from a newer release.
    """
    with model_file.reading(path) as (description, tensors):
        if (name := description.pop("model")) not in MODELS:
            raise NewerFileError(f"a {name!r:.40}")
        if (version := description.pop("format")) == 1:
            description = format_1.migrate(name, description, tensors)
        if version <= 2:
            description = format_2.migrate(description, tensors)
        fitted = schema.restore(description, schema.restore(description.pop("histories")))
        model = MODELS[name]()
        if unknown := sorted((fitted.given | fitted.settings).keys() - model.get_params().keys()):
            raise NewerFileError(f"the setting {unknown[0]!r:.40}")
        try:
            model = checked_copy(model.set_params(**fitted.given))
        except DataError as error:
            raise NewerFileError(f"a value of a setting ({error})") from None
        if model.ranks_by_rating and fitted.scale is None:
            raise ValueError("it lacks its scale")
        # A blend from a cluster has no events, and still serves visitors.
        if model.scores_from_histories and not isinstance(fitted.scorer, Blend):
            fitted.histories.require(name)
        if fitted.histories.has_unrated and not model.takes_interactions:
            raise ValueError("it has interactions among its ratings")
        # A setting that is newer than the file has its default.
        given = given_settings(model)
        install(model, replace(fitted, given=given, settings=given | fitted.settings))
    return model
