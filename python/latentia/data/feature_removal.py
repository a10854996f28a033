"""Takes the words and numbers that only forgotten ids had out of an encoding of features."""

import json
from typing import NamedTuple

import numpy as np

from latentia.data.features import Schema
from latentia.data.parsing.feature_columns import Cells, FeatureColumn, as_arrow
from latentia.data.sparse import Sparse, starts_of
from latentia.kernels.arrays import Array


class Recoded(NamedTuple):
    schema: Schema
    matrix: Sparse
    sources: Sparse
    """Each new feature as a weighted sum of old ones, to carry over what was learned of them."""


def without_values_of(gone: Sparse, kept: Sparse, schema: Schema) -> Recoded:
    """`gone` and `kept` have the encoded features of the ids that are forgotten and that stay."""
    bounds, rows = starts_of(np.array([len(column.weights) for column in schema])), kept.rows()
    columns, blocks, sources, width = [], [], [], 0
    for column, first, end in zip(schema, bounds, bounds[1:], strict=False):
        inside = (kept.columns >= first) & (kept.columns < end)
        cells = Cells(rows[inside], kept.columns[inside] - first, kept.values[inside])
        suspect = np.isin(np.arange(first, end), gone.columns) & (column.kind != "vectors")
        recode = _numbers if column.kind == "numbers" else _words
        column, cells, source = recode(column, cells, suspect)
        columns.append(column)
        blocks.append(cells._replace(features=cells.features + width))
        sources.append(Cells(source.rows + width, source.features + first, source.values))
        width += len(column.weights)
    return Recoded(tuple(columns), _matrix(blocks, kept.size), _matrix(sources, width))


def _matrix(blocks: list[Cells], size: int) -> Sparse:
    rows, features, values = map(np.concatenate, zip(*blocks, strict=True))
    return Sparse.group(rows.astype(np.uint32), features.astype(np.uint32), values, size, 1)


def _selection(old: Array) -> Cells:
    return Cells(np.arange(len(old)), old, np.ones(len(old)))


def _words(
    column: FeatureColumn, cells: Cells, suspect: Array
) -> tuple[FeatureColumn, Cells, Cells]:
    stays = ~suspect | (np.bincount(cells.features, minlength=len(suspect)) > 0)
    if not stays.all():
        words = np.array(json.loads(column.levels.tobytes()), object)[stays].tolist()
        levels = np.frombuffer(json.dumps(words).encode(), np.uint8)
        column = column._replace(levels=levels, weights=column.weights[stays])
        cells = cells._replace(features=(np.cumsum(stays) - 1)[cells.features])
    return column, cells, _selection(np.flatnonzero(stays))


def _numbers(
    column: FeatureColumn, cells: Cells, suspect: Array
) -> tuple[FeatureColumn, Cells, Cells]:
    """A knot is some id's actual value. If no id has it now, move it to the nearest that stays."""
    owners, slots = np.unique(cells.rows, return_inverse=True)
    knots = np.arange(len(column.levels))
    sizes = cells.values.astype(np.float64)
    places = np.bincount(slots, sizes * cells.features) / np.bincount(slots, sizes)
    if not (exposed := suspect & ~np.isin(knots, places.round(9))).any():
        return column, cells, _selection(knots)
    numbers, levels = np.interp(places.round(9), knots, column.levels), column.levels.copy()
    for knot in np.flatnonzero(exposed):
        levels[knot] = numbers[np.abs(numbers - levels[knot]).argmin()] if len(numbers) else 0
    if len(levels := np.unique(levels)) < 2:
        levels = np.append(levels, levels + np.abs(levels) + 1)
    new = column._replace(levels=levels, weights=np.ones(len(levels), np.float32))
    # Each id's part of this column keeps its length.
    slot, features, shares = new.cells(as_arrow(numbers))
    scales = np.sqrt(np.bincount(slots, np.square(sizes)) / np.bincount(slot, np.square(shares)))
    return new, Cells(owners[slot], features, shares * scales[slot]), column.cells(as_arrow(levels))
