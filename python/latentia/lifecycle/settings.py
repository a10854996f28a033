"""A model's settings: the fields of its dataclass, which are checked when a fit begins."""

import copy
from dataclasses import dataclass, fields
from typing import Self, TypeVar

from latentia import kernels
from latentia.checks import settings as checks
from latentia.checks.arguments import flag
from latentia.checks.settings import setting
from latentia.errors import DataError
from latentia.lifecycle.fitted import Settings

C = TypeVar("C", bound="Configurable")


@dataclass(kw_only=True, eq=False, repr=False)
class Configurable:
    """The settings that every model has, and scikit-learn's calls for reading and changing them."""

    seed: int = setting(checks.seed, 0)
    threads: int | None = setting(checks.threads, local=True)
    progress: bool | None = setting(flag, local=True)

    def __new__(cls, *_: object, **settings: object) -> Self:
        """Notes which settings were named, since a `start` supplies only the others."""
        vars(model := super().__new__(cls))["_named"] = frozenset(settings)
        return model

    def get_params(self, deep: bool = True) -> Settings:
        """The settings as they were given.

        Args:
            deep: Has no effect; scikit-learn passes it.

        Returns:
            A new dict by name, with None for each setting that is to be derived.
        """
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def set_params(self, **settings: object) -> Self:
        """Change settings for the next `fit`. `threads` takes effect at once.

        Args:
            settings: New values by name.

        Returns:
            The model itself.

        Raises:
            DataError: The model has no setting of that name.
        """
        known = self.get_params()
        if unknown := sorted(settings.keys() - known.keys()):
            name = type(self).__name__
            raise DataError(f"{name} has no setting {unknown[0]!r}; it has {', '.join(known)}")
        vars(self).update(settings, _named=vars(self)["_named"] | settings.keys())
        return self

    def __repr__(self) -> str:
        shown = [
            f"{each.name}={value!r}"
            for each in fields(self)
            if repr(value := getattr(self, each.name)) != repr(each.default)
        ]
        return f"{type(self).__name__}({', '.join(shown)})"


def own_class(model: Configurable) -> type[Configurable]:
    """The model's class or, for a user's subclass, its nearest ancestor in Latentia."""
    return next(kind for kind in type(model).__mro__ if kind.__module__.startswith("latentia."))


def checked_copy(model: C) -> C:
    """A copy whose settings are valid, and are plain Python values."""
    result = copy.copy(model)
    for each in fields(own_class(model)):
        value, check = getattr(model, each.name), each.metadata["check"]
        setattr(result, each.name, each.default if value is None else check(each.name, value))
    return result


def with_settings_of(model: C, earlier: Settings) -> C:
    """A copy that has an earlier model's settings in place of those that were left alone."""
    result = copy.copy(model)
    for each in fields(own_class(model)):
        is_default = repr(getattr(model, each.name)) == repr(each.default)
        if each.name in earlier and is_default and each.name not in vars(model)["_named"]:
            setattr(result, each.name, earlier[each.name])
    return result


def given_settings(model: Configurable) -> Settings:
    """The settings that decide the result of a fit: all but `threads` and `progress`."""
    own = fields(own_class(model))
    return {each.name: getattr(model, each.name) for each in own if not each.metadata["local"]}


def unfitted_copy(model: C) -> C:
    return type(model)(**model.get_params())


def thread_count(model: Configurable) -> int:
    given = model.threads
    return kernels.all_threads() if given is None else checks.threads("threads", given)
