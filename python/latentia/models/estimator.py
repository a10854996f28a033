"""Settings and fitted attributes, as scikit-learn expects them."""

from dataclasses import dataclass, fields
from typing import Any, Self

from latentia import kernels
from latentia.checks.settings import Settings, check, checked
from latentia.errors import DataError, NotFittedError
from latentia.fitted import Fitted
from latentia.history import History
from latentia.kernels.arrays import Array, Floats, read_only

LOCAL = ("threads", "progress")
"""Settings of the machine, not of the model: they change no result, and are not saved."""


@dataclass(kw_only=True, eq=False, repr=False)
class Estimator:
    scale: tuple[float, float] | None = None
    seed: int = 0
    threads: int | None = None
    progress: bool | None = None

    def __post_init__(self) -> None:
        self._state: Fitted | None = None

    def get_params(self, deep: bool = True) -> Settings:
        """The settings as they were given."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def set_params(self, **settings: Any) -> Self:
        """Change settings for the next `fit`."""
        known = self.get_params()
        if unknown := sorted(settings.keys() - known.keys()):
            name = type(self).__name__
            raise DataError(f"{name} has no setting {unknown[0]!r}; it has {', '.join(known)}")
        vars(self).update(settings)
        return self

    def _unfitted(self) -> Self:
        """A new model with the same settings."""
        return type(self)(**self.get_params())

    def _given(self) -> Settings:
        defaults = {each.name: each.default for each in fields(self)}
        given = checked(self.get_params(), defaults)
        return {name: value for name, value in given.items() if name not in LOCAL}

    def _threads(self) -> int:
        return (
            kernels.all_threads() if self.threads is None else int(check("threads", self.threads))
        )

    def __repr__(self) -> str:
        shown = [
            f"{each.name}={value!r}"
            for each in fields(self)
            if repr(value := getattr(self, each.name)) != repr(each.default)
        ]
        return f"{type(self).__name__}({', '.join(shown)})"

    def __sklearn_is_fitted__(self) -> bool:
        return self._state is not None

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, RegressorTags, Tags, TargetTags

        return Tags(
            estimator_type="regressor",
            target_tags=TargetTags(required=True),
            regressor_tags=RegressorTags(),
            input_tags=InputTags(string=True, categorical=True),
        )

    @property
    def _fitted(self) -> Fitted:
        """A call reads this once, since `update` may replace it at any moment."""
        if (state := self._state) is None:
            raise NotFittedError(f"this {type(self).__name__} is not fitted: call fit first")
        return state

    @property
    def settings_(self) -> Settings:
        """Every setting, as resolved."""
        return self._fitted.settings | {"threads": self._threads(), "progress": self.progress}

    @property
    def history_(self) -> History:
        return self._fitted.history

    @property
    def user_ids_(self) -> Array:
        return self._fitted.users.ids.labels

    @property
    def item_ids_(self) -> Array:
        return self._fitted.items.ids.labels


@dataclass(kw_only=True, eq=False, repr=False)
class FactorViews(Estimator):
    """The arrays of a model whose unclipped predictions they reproduce, in the order of the ids."""

    @property
    def offset_(self) -> float:
        return self._fitted.offset

    @property
    def user_biases_(self) -> Floats:
        return read_only(self._fitted.users.biases)

    @property
    def item_biases_(self) -> Floats:
        return read_only(self._fitted.items.biases)

    @property
    def user_factors_(self) -> Floats:
        return read_only(self._fitted.users.factors)

    @property
    def item_factors_(self) -> Floats:
        return read_only(self._fitted.items.factors)
