"""Opens a saved model."""

import os
from dataclasses import replace

from latentia.checks.memory import within_memory
from latentia.errors import ModelFileError
from latentia.models import MODELS
from latentia.models.base import Model


@within_memory
def load(path: str | os.PathLike[str]) -> Model:
    """Read what `save` wrote. A cut, altered, foreign or newer file is a `ModelFileError`."""
    from latentia import modelfile

    name, given, fitted = modelfile.read(path)
    if not isinstance(name, str) or name not in MODELS:
        raise ModelFileError(f"{path} holds a {name!r:.40}: upgrade to a newer Latentia")
    try:
        model = MODELS[name]().set_params(**given)
        settings = MODELS[name]().set_params(**fitted.settings)._given()
        if unset := {key for key, value in settings.items() if value is None} - {"tol", "patience"}:
            raise ValueError(f"it lacks the setting {min(unset)}")
        fitted = replace(fitted, settings=settings, given=model._given())
        layout, arrays = model._layout(fitted), modelfile.own_arrays(fitted)
        if layout.keys() != arrays.keys() or (model._needs_ratings and fitted.seen is None):
            raise ValueError(f"its arrays are not those of {name}")
        for key, array in arrays.items():
            modelfile.expect(key, array, *layout[key])
    except ValueError as error:
        raise ModelFileError(f"{path} is not a valid model: {error}") from error
    model._state = fitted
    return model
