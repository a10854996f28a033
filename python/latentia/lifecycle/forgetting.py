"""A fitted model without some users, items or pairs, and without any value that only they had."""

from dataclasses import replace
from functools import partial

import numpy as np

from latentia import kernels
from latentia.data.feature_removal import without_values_of
from latentia.data.histories import ITEMS, USERS, Histories
from latentia.data.ids import Ids
from latentia.data.patched import NO_CODES, Patched
from latentia.data.scale import RatingScale
from latentia.data.sparse import Sparse, count, sorted_distinct
from latentia.errors import Argument, DataError, warn
from latentia.kernels.arrays import UNKNOWN, Codes
from latentia.lifecycle import arguments
from latentia.lifecycle.arguments import ItemsOrNone, Pairs
from latentia.lifecycle.fitted import Fitted
from latentia.scoring.factors import Factors


def without(
    old: Fitted, users: ItemsOrNone, items: ItemsOrNone, pairs: Pairs | None, threads: int
) -> Fitted:
    """A state that retains no data of the forgotten ids. It is `old` itself if none is known."""
    if users is None and items is None and pairs is None:
        names = Argument("users="), ", ", Argument("items="), " or ", Argument("pairs=")
        raise DataError("forget needs ", *names)
    old, items = _without_attributes(old, items)
    kept = _others(old.users, users), _others(old.items, items)
    histories, changed = (
        (old.histories, NO_CODES) if pairs is None else _without_pairs(old, pairs, threads)
    )
    if not len(changed) and tuple(map(len, kept)) == (len(old.users), len(old.items)):
        return old
    if not all(map(len, kept)) or not (histories := histories.selected(*kept, threads)).total:
        raise DataError("that would leave the model with no data: delete it instead")
    histories, schemas, sources = _without_kinds(histories, old.histories), list(old.schemas), {}
    features = list(histories.features)
    for side, (before, after) in enumerate(zip(old.histories.features, features, strict=True)):
        if before and after and (schema := schemas[side]):
            gone = before.take(np.delete(np.arange(len(old.ids(side))), kept[side]))
            schemas[side], features[side], sources[side] = without_values_of(gone, after, schema)
    histories = replace(histories, features=(features[USERS], features[ITEMS]))
    scorer = old.scorer.selected(histories, *kept).with_factors(partial(_recoded, sources=sources))
    # A user's row would still reflect the pairs that are gone.
    if len(rows := np.flatnonzero(np.isin(kept[USERS], changed)).astype(np.uint32)):
        scorer = scorer.updated(histories, rows, NO_CODES, threads)
    return replace(
        old,
        users=Ids(old.users.take(kept[USERS]), "user"),
        items=Ids(old.items.take(kept[ITEMS]), "item"),
        scorer=scorer,
        scale=old.scale and _narrowed(old.scale, histories),
        unsolved=old.unsolved and Patched.of(old.unsolved.take(kept[ITEMS])),
        schemas=tuple(schemas),
        time_term=old.time_term and old.time_term.chosen(threads),  # A pending term holds the rows.
    )


def without_rows(fitted: Fitted) -> Fitted:
    """For a file without the training data, which has nothing from the users' features either."""

    def unmapped(model: Factors) -> Factors:
        return model.with_side(USERS, replace(model.users, feature_map=None))

    fitted, schemas = replace(fitted, time_term=None), (None, fitted.schemas[ITEMS])
    return replace(fitted, scorer=fitted.scorer.with_factors(unmapped), schemas=schemas)


def _without_attributes(old: Fitted, items: ItemsOrNone) -> tuple[Fitted, ItemsOrNone]:
    """Drop the items' attributes. Also returns the items, less those that had only attributes."""
    if old.attributes is None or items is None:
        return old, items
    ids, (_, codes, labels) = old.attributes.ids, arguments.asked_for(old.items, items, "fallback")
    rows = ids.find(labels)
    if (rows != UNKNOWN).any() or (codes != UNKNOWN).any():
        others = np.setdiff1d(np.arange(len(ids), dtype=np.uint32), rows)
        old = replace(old, attributes=old.attributes.selected(others))
    return old, labels[(codes != UNKNOWN) | (rows == UNKNOWN)]


def _others(ids: Ids, given: ItemsOrNone) -> Codes:
    kept = np.ones(len(ids), np.bool_)
    if given is not None:
        _, codes, labels = arguments.asked_for(ids, given, "fallback")
        if len(unknown := labels[codes == UNKNOWN]):
            share = f"{len(unknown):,} of {len(codes):,} {ids.kind}s, such as {unknown.item(0)!r}"
            warn(f"there is nothing to forget of {share}, which the model does not know")
        kept[codes[codes != UNKNOWN]] = False
    return np.flatnonzero(kept).astype(np.uint32)


def _without_pairs(old: Fitted, pairs: Pairs, threads: int) -> tuple[Histories, Codes]:
    """The histories without any event of those pairs, and the users who had some."""
    log = old.histories.require("forgetting ", Argument("pairs=")).whole
    users, items, _ = arguments.pairs(old, pairs, None, "fallback")
    known = (users != UNKNOWN) & (items != UNKNOWN)
    keys = sorted_distinct(((users.astype(np.int64) << 32) + items)[known])
    users, items = (part.astype(np.uint32) for part in divmod(keys, 2**32))
    found, positions = log.rows.find(users, items)
    if lacking := np.count_nonzero(~known) + len(keys) - len(sorted_distinct(found)):
        warn(
            f"there is nothing to forget of {lacking:,} of {len(known):,} pairs, which have no row"
        )
    kept = np.ones(len(log.rows.values), np.bool_)
    kept[positions] = False
    return old.histories.with_events(log.where(kept), len(old.items), threads), users[found]


def _without_kinds(new: Histories, old: Histories) -> Histories:
    """Without the names of the kinds whose last events are gone."""
    if old.log is None or new.log is None or (kinds := new.log.whole.kinds) is None:
        return new
    logs, size = (kinds, old.log.whole.kinds), len(new.kind_weights) + 1
    has, had = (count(NO_CODES if each is None else each, size) > 0 for each in logs)
    stays = has | ~had | (np.arange(size) == 0)
    weights = tuple(kind for kind, kept in zip(new.kind_weights, stays[1:], strict=True) if kept)
    kinds = (np.cumsum(stays) - 1).astype(np.uint32)[kinds]
    return replace(new, log=Patched.of(new.log.whole._replace(kinds=kinds)), kind_weights=weights)


def _recoded(model: Factors, sources: dict[int, Sparse]) -> Factors:
    for side, source in sources.items():
        if mapped := (rows := model.sides(side)[0]).feature_map:
            mapped = replace(mapped, weights=kernels.sparse_times_dense(source, mapped.weights, 1))
            model = model.with_side(side, replace(rows, feature_map=mapped))
    return model


def _narrowed(scale: RatingScale, histories: Histories) -> RatingScale:
    """A derived scale ends at ratings that somebody still has."""
    if scale.is_given or not histories.has_rows:
        return scale
    if not len(ratings := histories.pairs.rated().rows.values):
        raise DataError("that would leave the model with no ratings: delete it instead")
    low, high = (
        own if np.float32(own) == left else float(left)
        for own, left in ((scale.low, ratings.min()), (scale.high, ratings.max()))
    )
    levels = scale.levels and scale.levels._replace(
        low=max(scale.levels.low, low), high=min(scale.levels.high, high)
    )
    return scale._replace(low=low, high=high, levels=levels)
