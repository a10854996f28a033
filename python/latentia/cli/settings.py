"""Models, from their names and settings on the command line."""

from ast import literal_eval
from dataclasses import dataclass
from typing import Annotated, Any

from typer import BadParameter, Option

from latentia.cli.options import Threads
from latentia.lifecycle.fitted import Settings
from latentia.lifecycle.settings import checked_copy
from latentia.models import MODELS

NAMES = ", ".join(MODELS)
RATING_MODELS = [name for name, kind in MODELS.items() if kind.ranks_by_rating]


def _model_class(name: str) -> type[Any]:
    for known, kind in MODELS.items():
        if known.lower() == name.lower():
            return kind
    raise BadParameter(f"{name!r} is none of {NAMES}", param_hint="--model")


def _value(text: str) -> Any:
    """A number, a pair, true or false in any letter case, or else a word."""
    try:
        return literal_eval(text.capitalize())
    except (ValueError, SyntaxError, TypeError):
        return text


@dataclass
class SettingOptions:
    factors: Annotated[int | None, "The number of latent factors."] = None
    epochs: Annotated[int | None, "The number of passes over the data."] = None
    learning_rate: Annotated[float | None, "The step size. Constant, unless decay is set."] = None
    regularization: Annotated[
        str | None, Option(metavar="X[,Y]", help="One penalty, or one for users and one for items.")
    ] = None
    seed: Annotated[int | None, "The same seed, by default 0, gives the same result."] = None
    threads: Threads = None
    others: Annotated[
        list[str] | None,
        Option(
            "--set",
            metavar="NAME=VALUE",
            help="Any other setting, such as decay=linear, scale=1,5 or hogwild=true. Repeatable.",
        ),
    ] = None

    def _given(self) -> Settings:
        given = {name: value for name, value in vars(self).items() if value is not None}
        if self.regularization is not None:
            given["regularization"] = _value(self.regularization)
        for entry in given.pop("others", []):
            name, equals, text = entry.partition("=")
            if not equals:
                raise BadParameter(f"{entry!r} is not NAME=VALUE", param_hint="--set")
            given[name.replace("-", "_")] = _value(text)
        return given

    def only_of(self, name: str, rival: str) -> list[str]:
        """The given settings that one model has, and another lacks."""
        own = _model_class(name)().get_params().keys() - _model_class(rival)().get_params().keys()
        return [setting for setting in self._given() if setting in own]

    def models(self, names: list[str]) -> dict[str, Any]:
        """The named models, each with the given settings that it has, checked before any work."""
        models, given = {kind.__name__: kind() for kind in map(_model_class, names)}, self._given()
        for name, value in given.items():
            accepting = [model for model in models.values() if name in model.get_params()]
            for model in accepting or models.values():  # If none has it, the first refuses it.
                model.set_params(**{name: value})
        return {name: checked_copy(model) for name, model in models.items()}
