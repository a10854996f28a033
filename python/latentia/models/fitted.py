"""The whole state of a fitted model, and its place in a model file."""

import json
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from latentia.checks import settings
from latentia.checks.arguments import real_number
from latentia.data.histories import Histories
from latentia.data.ids import Ids
from latentia.data.scale import RatingScale
from latentia.data.sparse import count
from latentia.io.model_file import Description, Tensors
from latentia.kernels.arrays import Array
from latentia.scoring.parts import describe, expect, expect_sparse, restore
from latentia.scoring.scorer import Scorer
from latentia.training.history import History

Settings = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Fitted:
    """It is replaced and never changed, so any thread may read it."""

    users: Ids
    items: Ids
    scorer: Scorer
    scale: RatingScale
    history: History
    settings: Settings
    """As resolved. They are for showing: the scorer has all that it needs of them."""
    given: Settings
    """As they were given for the fit. `set_params` may have changed the model's since."""

    @property
    def histories(self) -> Histories:
        return self.scorer.histories

    def ids(self, side: int) -> Ids:
        return (self.users, self.items)[side]

    def stored(self, with_histories: bool) -> tuple[Description, Tensors]:
        tensors = {f"history.{name}": np.array(curve) for name, curve in vars(self.history).items()}
        for ids in self.users, self.items:
            text = (
                b""
                if ids.integral
                else json.dumps(ids.labels.tolist(), separators=(",", ":")).encode()
            )
            tensors[f"{ids.kind}s.ids"] = (
                ids.labels if ids.integral else np.frombuffer(text, np.uint8)
            )
        histories = self.histories if with_histories else Histories(*self.histories[:2])
        parts = {"histories": histories, "scorer": self.scorer, "scale": self.scale}
        parts |= {"settings": self.settings, "given": self.given}
        return {name: describe(part, name, tensors) for name, part in parts.items()}, tensors

    @classmethod
    def restored(cls, description: Description, tensors: Tensors) -> "Fitted":
        """The inverse of `stored`. It raises a `ValueError` if the parts do not fit together."""
        users, items = (_ids(tensors[f"{kind}s.ids"], kind) for kind in ("user", "item"))
        _check(histories := restore(description["histories"], tensors), len(users), len(items))
        scorer, scale, resolved, given = (
            restore(description[name], tensors, histories)
            for name in ("scorer", "scale", "settings", "given")
        )
        scorer.check()
        settings.scale("scale", scale[:2]), real_number("mean", scale.mean)
        history = History(*(tensors[f"history.{each.name}"].tolist() for each in fields(History)))
        return cls(users, items, scorer, scale, history, dict(resolved), dict(given))


def _ids(stored: Array, kind: str) -> Ids:
    if stored.dtype == np.uint8:
        listed = json.loads(stored.tobytes())
        valid = set(map(type, listed)) <= {int, str} and len(set(map(str, listed))) == len(listed)
        labels = np.fromiter(listed, object, len(listed))
    else:
        expect(labels := stored, np.int64, stored.size)
        valid = bool(np.diff(np.sort(labels)).all())
    if not valid or not len(labels):
        raise ValueError(f"the {kind} ids are not distinct integers or text")
    return Ids(labels, kind)


def _check(histories: Histories, users: int, items: int) -> None:
    for counts, size in (histories.user_counts, users), (histories.item_counts, items):
        expect(counts, np.int64, size)
        if counts.min() < 0 or counts.max() >= 2**32:
            raise ValueError("a count is out of range")
    if (by_user := histories.by_user) is not None:
        expect_sparse(by_user, users, items)
        actual = by_user.counts(), count(by_user.columns, items)
        if not all(map(np.array_equal, actual, histories[:2])):
            raise ValueError("the histories do not match their counts")
