"""What the models that learn by gradient descent share."""

from typing import ClassVar

from latentia.lifecycle.settings import given_settings
from latentia.models.base.attributes import FactorAttributes
from latentia.models.base.rating_model import RatingModel
from latentia.training.data import TrainingData
from latentia.training.loop import Loop, Trained
from latentia.training.sgd.config import SgdSettings
from latentia.training.sgd.defaults import SgdDefaults
from latentia.training.sgd.fit import fit_sgd
from latentia.training.sgd.settings import EpochSettings, FactorSettings


class SgdModel(EpochSettings, RatingModel):
    """A subclass inherits a group of settings for each of its terms, and names its defaults."""

    sgd_defaults: ClassVar[SgdDefaults]

    def _train(self, data: TrainingData, loop: Loop) -> Trained:
        return fit_sgd(self.sgd_defaults, sgd_settings(self), data, loop)


class SgdFactorModel(FactorSettings, SgdModel, FactorAttributes):
    takes_features = takes_weights = True


def sgd_settings(checked: SgdModel) -> SgdSettings:
    given = given_settings(checked)
    del given["scale"]
    return SgdSettings(**given)
