"""Features of users and items, in a model that has been fitted without them."""

from dataclasses import replace
from functools import partial
from typing import cast

import numpy as np

from latentia.blend.scorer import Blend
from latentia.checks.memory import require_memory
from latentia.data.features import Features
from latentia.data.histories import ITEMS
from latentia.data.ids import Ids
from latentia.kernels.arrays import UNKNOWN
from latentia.lifecycle.feature_sources import FeatureSource, features_for_fit, features_to_add
from latentia.lifecycle.fitted import Fitted
from latentia.scoring.rows import FactorRows
from latentia.training.exposure import ExposureTrial, with_scaled_feature_map
from latentia.training.features import (
    with_feature_map,
    with_thin_rows_nudged,
    with_thin_rows_trusted,
)


def for_fit(
    source: FeatureSource | None, ids: Ids, side: int, start: Fitted | None
) -> Features | None:
    """The features that are given, or else those of the model that the fit starts from."""
    if source is None:
        return _carried(start, ids, side) if start else None
    return features_for_fit(source, ids)


def _carried(start: Fitted, ids: Ids, side: int) -> Features | None:
    """The start's features, without the ids that had a history there and have none now."""
    old, matrix, schema = start.ids(side), start.histories.features[side], start.schemas[side]
    if matrix is None or schema is None:
        return None
    rows = np.arange(len(old), dtype=np.uint32)
    stays, described = ids.translate(old) != UNKNOWN, start.histories.are_described(side, rows)
    if not (stays & described).any():
        return None
    rows = rows[(described & stays) | (start.histories.counts(side) == 0)]
    return Features(Ids(old.take(rows), old.kind), matrix.take(rows), schema)


def learned(
    fitted: Fitted, side: int, features: Features, for_choices: bool, threads: int
) -> Fitted:
    """With a map from the features to the rows, and with the ids that have only features."""
    ids, width = fitted.ids(side), sum(len(column.weights) for column in features.schema)
    items = cast(FactorRows, fitted.scorer.item_factors)
    require_memory(32 * width * (1 + len(items.cold_start)), f"a map from {width:,} features")
    own = features.matrix.take(features.ids.translate(ids))
    fit_map = partial(
        with_feature_map, side=side, features=own, width=width, trained=len(ids), threads=threads
    )
    rows = np.arange(len(ids), dtype=np.uint32)
    histories = fitted.histories.with_features(side, rows, own)
    nudge = partial(with_thin_rows_nudged, side=side, histories=histories, threads=threads)
    scorer = fitted.scorer.with_factors(fit_map).with_factors(nudge)
    if side == ITEMS and for_choices:
        scorer = scorer.with_described(histories, side, rows[:0], threads)
        trial = ExposureTrial(scorer, threads)
        if isinstance(scorer, Blend):
            scorer = scorer.with_fair_exposure(trial)
        else:
            scorer = scorer.with_factors(partial(with_scaled_feature_map, trial=trial))
        scorer = scorer.with_factors(partial(with_thin_rows_trusted, side=side, threads=threads))
    schemas = list(fitted.schemas)
    schemas[side] = features.schema
    return _with_rows(
        replace(fitted, scorer=scorer, schemas=tuple(schemas)), side, features, threads
    )


def added(fitted: Fitted, side: int, source: FeatureSource, threads: int) -> Fitted:
    features = features_to_add(source, fitted.ids(side), fitted.schemas[side])
    return _with_rows(fitted, side, features, threads)


def _with_rows(fitted: Fitted, side: int, features: Features, threads: int) -> Fitted:
    """A row that has a history keeps its values until it is next solved for."""
    ids, rows = fitted.ids(side).extended(features.ids)
    histories = fitted.histories.with_features(side, rows, features.matrix)
    cold = np.sort(rows[histories.counts(side)[rows] == 0])
    fitted = replace(fitted, scorer=fitted.scorer.with_described(histories, side, cold, threads))
    if side != ITEMS:
        return replace(fitted, users=ids)
    return replace(fitted, items=ids, unsolved=fitted.unsolved and fitted.unsolved.grown(len(ids)))
