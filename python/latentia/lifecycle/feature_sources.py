"""The features that a caller gives to a fit or to `add_items`, checked against the ids."""

import numpy as np

from latentia.data.features import Features, Schema
from latentia.data.ids import Ids
from latentia.errors import Argument, DataError, warn
from latentia.io.readers.feature_files import FeatureSource as FeatureSource
from latentia.io.readers.feature_files import feature_table
from latentia.kernels.arrays import UNKNOWN


def features_for_fit(source: FeatureSource, ids: Ids) -> Features:
    """`ids` are the users or the items of the training data."""
    table, name = feature_table(source, ids), Argument(f"{ids.kind}_features")
    known = np.count_nonzero(ids.translate(table.ids) != UNKNOWN)
    if not known or (2 * known < len(ids) and not table.is_id_sure):
        raise DataError(
            name,
            f" describes {known:,} of the data's {len(ids):,} {ids.kind}s, with its column ",
            f"{table.id_name!r} as the ids: name the column or the index that has them ",
            repr(ids.kind),
        )
    if 2 * known < min(len(ids), len(table.ids)):
        warn(
            name, f" describes only {known:,} of the data's {len(ids):,} {ids.kind}s: check its ids"
        )
    features = table.learn()
    if (ids.translate(features.ids)[features.matrix.counts() > 0] == UNKNOWN).all():
        raise DataError(name, f" is empty for every {ids.kind} that the data has")
    return features


def features_to_add(source: FeatureSource, ids: Ids, schema: Schema | None) -> Features:
    """`ids` are the model's users or items, and `schema` is how its fit encoded their features."""
    if schema is None:
        raise DataError(
            f"add_{ids.kind}s needs a model that was fitted with ",
            Argument(f"{ids.kind}_features="),
            ", as Recommender and the factor models can be",
            ", and not saved without its ratings" if ids.kind == "user" else "",
        )
    features = feature_table(source, ids, schema).encode(schema)
    if len(blank := features.ids.labels[features.matrix.counts() == 0]):
        share = f"{len(blank):,} of {len(features.ids):,} {ids.kind}s, such as {blank.item(0)!r},"
        warn(f"{share} have no feature that the fit had, and count as average ones")
    return features
