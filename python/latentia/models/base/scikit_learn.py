"""What scikit-learn asks of a regressor. It is imported only when it does the asking."""

from typing import TYPE_CHECKING

import numpy as np

from latentia.data.feedback import Feedback
from latentia.data.ids import Ids
from latentia.data.sparse import count
from latentia.errors import DataError
from latentia.kernels.arrays import UNKNOWN

if TYPE_CHECKING:
    from sklearn.utils import Tags
    from sklearn.utils.metadata_routing import MetadataRequest

_MOST_UNKNOWN_SHARE = 0.85


class Regressor:
    """Describes a model to scikit-learn, without inheriting from its classes."""

    _estimator_type = "regressor"  # Read in place of the tags before scikit-learn 1.6.

    def __sklearn_tags__(self) -> "Tags":
        from sklearn.utils import InputTags, RegressorTags, Tags, TargetTags

        return Tags(
            estimator_type="regressor",
            target_tags=TargetTags(required=True),
            regressor_tags=RegressorTags(),
            input_tags=InputTags(string=True, categorical=True),
        )

    def get_metadata_routing(self) -> "MetadataRequest":
        """What scikit-learn may pass on to the model when its metadata routing is on.

        Returns:
            A request for the keyword arguments of `fit` and `score`.
        """
        from sklearn.utils.metadata_routing import MetadataRequest

        request = MetadataRequest(owner=type(self).__name__)
        for name in (
            "sample_weight",
            "start",
            "item_features",
            "user_features",
            "interactions",
            "validation",
            "callback",
        ):
            request.fit.add_request(param=name, alias=True)
        request.score.add_request(param="sample_weight", alias=True)
        return request


def refuse_unshuffled(test: Feedback, users: Ids, items: Ids) -> None:
    """Refuse a fold that was cut from sorted rows, on which all settings would score alike.

    Such a fold holds whole histories of ids that the model lacks. A shuffled fold of very sparse
    data has many unknown ids too, but most of them with a single row.
    """
    for known, (asked, codes) in (users, test.user_side), (items, test.item_side):
        rows = count(codes, len(asked))[known.translate(asked) == UNKNOWN]
        unknown = int(np.sum(rows))
        if unknown > _MOST_UNKNOWN_SHARE * len(test) and unknown >= 2 * len(rows):
            raise DataError(
                f"the model has not seen the {known.kind} of {unknown:,} of these {len(test):,} "
                "rows, so their error cannot tell settings apart. Folds of sorted rows need a "
                "shuffle: use KFold(shuffle=True) or cross_validate. If the rows are meant to be "
                "new, and their columns are not swapped, score them with evaluate"
            )
