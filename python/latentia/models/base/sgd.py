"""What the models that learn by gradient descent share."""

from typing import ClassVar

from latentia.lifecycle.settings import given_settings
from latentia.models.base.rating_model import RatingModel
from latentia.training.data import TrainingData
from latentia.training.loop import Loop, Trained
from latentia.training.sgd.config import SgdDefaults, SgdSettings
from latentia.training.sgd.fit import fit_sgd


class SgdModel(RatingModel):
    """A subclass lists its settings, which are fields of `SgdSettings`, and has its defaults."""

    sgd_defaults: ClassVar[SgdDefaults]

    def _train(self, data: TrainingData, loop: Loop) -> Trained:
        return fit_sgd(self.sgd_defaults, sgd_settings(self), data, loop)


def sgd_settings(checked: SgdModel) -> SgdSettings:
    given = given_settings(checked)
    del given["scale"]
    return SgdSettings(**given)
