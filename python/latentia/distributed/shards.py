"""Brings each user's ratings together. Of `n` shards, shard `s` has the users `s, s + n, ...`."""

import hashlib
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from math import fsum, sqrt
from operator import attrgetter, getitem
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from distributed import Client

from latentia import kernels
from latentia.checks.arguments import one_of
from latentia.data.entries import Entries
from latentia.data.feedback import Feedback, warn_of_guests
from latentia.data.histories import Histories
from latentia.data.ids import Ids, encode
from latentia.data.interactions import NO_INTEREST, Interactions
from latentia.data.kinds import warn_of_kinds
from latentia.data.levels import Levels, Tally, tally
from latentia.data.parsing import arrow
from latentia.data.parsing.columns import shared_columns
from latentia.data.parsing.sequences import Factorized
from latentia.data.ratings import Ratings
from latentia.data.scale import RatingScale
from latentia.data.sparse import Sparse, count
from latentia.data.times import Times
from latentia.distributed.pieces import Origin, Piece, Source, read_pieces
from latentia.distributed.workers import Future, Partitions, addresses, gather, submit, threads
from latentia.errors import DataError, DataWarning, RowError, warn
from latentia.kernels.arrays import UNKNOWN, Codes, Counts, Doubles, Floats, plain
from latentia.training.data import TrainingData, sampled

_SHARD = 1 << 22
"""Ratings in a shard, until there are `_MOST_SHARDS`: a shuffle takes pieces x shards tasks."""
_MOST_SHARDS = 256
_FAN_IN = 8
SOURCE_CHANGED = "the source changed during the fit: keep it as it is until the end"


class Sharded(NamedTuple):
    """Checked ratings or interactions without repeats, on the workers."""

    shards: list[Future]
    """Each a `Sparse` by user."""
    ids: tuple[Ids, Ids]
    summary: TrainingData
    """The counts and the moments, without the ratings."""
    digest: str
    """Of the codes and the ratings."""
    remarks: list[Callable[[], None]]
    """Each gives a warning that one machine would have given."""
    columns: dict[str, str | int]
    """As `Ratings.columns`."""
    events: list[Future]
    """If they were asked for, each shard's `Entries`: its repeats and refunds too, with times."""


class _Rows(NamedTuple):
    """A shard's events, whose stray ratings are not yet known."""

    users: Codes
    items: Codes
    values: Doubles
    times: Doubles | None

    def by_user(self, users: int) -> Entries:
        starts, order = kernels.order_by_key(self.users, users, threads())
        rows = Sparse(starts, self.items, self.values.astype(np.float32))
        return Entries(rows, self.times).at(starts, order)


class _Report(NamedTuple):
    """What the driver learns of a shard."""

    user_counts: Counts
    item_counts: Counts
    total: float
    squares: float
    """Around the shard's own mean."""
    low: float
    high: float
    sample: Floats
    """Some of its values, without their ids."""
    digest: bytes
    strays: int
    first_stray: tuple[int, int, float] | None
    """Its user's row in the shard, its item and its rating."""


def shard_count(ratings: int, users: int, least: int = 1) -> int:
    return min(max(-(-ratings // _SHARD), least), _MOST_SHARDS, users)


def survey(client: Client, pieces: list[Future]) -> tuple[list[Origin], int]:
    """Where the pieces come from, and how many ratings they have."""
    found = gather(client, client.map(_survey, pieces, pure=False))
    if not (ratings := sum(length for _, length in found)):
        raise DataError("there are no ratings or interactions in the source")
    return [origin for origin, _ in found], ratings


def _survey(piece: Piece) -> tuple[Origin, int]:
    return piece.origin, len(piece.table)


def shuffle(
    client: Client, pieces: list[Future], users: Future, items: Future, shards: int
) -> list[list[Future]]:
    """For each shard, a table from each piece. Rows with other ids than these are left out."""
    split = [submit(client, _split, piece, users, items, shards) for piece in pieces]
    return [client.map(getitem, split, [shard] * len(split), pure=False) for shard in range(shards)]


def _split(piece: Piece, users: Ids, items: Ids, shards: int) -> list[Any]:
    who = users.translate(piece.users)[arrow.to_numpy(piece.table["user"])]
    what = items.translate(piece.items)[arrow.to_numpy(piece.table["item"])]
    table = piece.table.set_column(0, "user", [who // shards]).set_column(1, "item", [what])
    homes = np.where((who == UNKNOWN) | (what == UNKNOWN), shards, who % shards).astype(np.uint16)
    rows = np.split(np.argsort(homes, kind="stable"), np.bincount(homes, None, shards).cumsum())
    return [table.take(part) for part in rows[:shards]]


def repeat_rule(kind: type[Feedback], duplicates: str | None) -> str:
    rules = kind.repeat_rules
    return rules[0] if duplicates is None else one_of("duplicates", duplicates, *rules)


def read_shards(
    client: Client,
    source: Source,
    duplicates: str | None,
    scale: tuple[float, float] | None,
    with_events: bool,
) -> Sharded:
    """The result depends on the rows and their order, not on the files or on the workers."""
    pieces = read_pieces(client, source)
    origins, rated = survey(client, pieces)
    columns = shared_columns(origin.columns for origin in origins if origin.length)
    are_ratings = columns is not None and columns.role == "rating"
    kind = Ratings if are_ratings else Interactions
    duplicates = repeat_rule(kind, duplicates)
    ids = [_all_ids(client, pieces, side) for side in ("users", "items")]
    users, items = gather(client, ids)
    size = shard_count(rated, len(users))
    tables = shuffle(client, pieces, ids[0], ids[1], size)
    how = kind, duplicates, with_events
    results = [
        submit(client, _tallied, tables[n], origins, ids, slice(n, None, size), *how, on=home)
        for n, home in enumerate(Partitions(client, addresses(client), size).homes)
    ]
    del pieces, tables  # So that the workers can let go of them as the shuffle goes on.
    merged, tallies = _unzipped(client, results)
    levels = None
    if scale is None and are_ratings:
        levels = Levels.of(*map(np.concatenate, zip(*gather(client, tallies), strict=True)))
    results = [
        submit(
            client,
            _grouped,
            rows,
            len(users.labels[n::size]),
            len(items),
            are_ratings,
            levels,
            rated,
        )
        for n, rows in enumerate(merged)
    ]
    del merged, tallies
    reports = client.map(getitem, results, [-1] * size, pure=False)
    summary, digests, strays = _summary(client, users, items, reports, scale, levels)
    shards = client.map(_unchanged, results, digests, part=0, pure=False)
    events = client.map(_unchanged, results, digests, part=1, pure=False) if with_events else []
    del results
    weights = tuple(sorted({kind for origin in origins for kind in origin.kind_weights}))
    summary = replace(summary, histories=replace(summary.histories, kind_weights=weights))
    summary = summary if are_ratings else replace(summary, scale=None)
    rows, remarks = sum(origin.length for origin in origins), list[Callable[[], None]]()
    if skipped := sum(origin.skipped for origin in origins):
        lack = "rating" if are_ratings else "user, no item or no weight other than zero"
        remarks.append(partial(warn, f"skipped {skipped:,} of {rows:,} rows, which have no {lack}"))
    if are_ratings and (repeats := rated - summary.count):
        text = f"merged {repeats:,} repeated ratings of a pair, keeping the {duplicates} of each"
        remarks.append(partial(warn, text))
    if levels and strays:
        remarks.append(partial(levels.point_out, *strays))
    kinds = sorted({name for origin in origins for name in origin.kinds})
    given = {key for origin in origins for key in origin.given_kinds}
    remarks.append(partial(warn_of_kinds, kinds, given))
    remarks.append(partial(warn_of_guests, users, summary.histories.user_counts))
    if columns:
        remarks.append(columns.warn_of_opinions)
    names = columns.names if columns else {}
    digest = hashlib.sha256(b"".join(digests)).hexdigest()
    return Sharded(shards, (users, items), summary, digest, remarks, names, events)


def _unchanged(grouped: tuple[Sparse, Entries, _Report], digest: bytes, part: int) -> object:
    """If a worker is lost, Dask reads the source again on its way to this task."""
    if grouped[2].digest != digest:
        raise DataError(SOURCE_CHANGED)
    return grouped[part]


def _unzipped(client: Client, pairs: list[Future]) -> list[list[Future]]:
    return [client.map(getitem, pairs, [n] * len(pairs), pure=False) for n in (0, 1)]


def _all_ids(client: Client, pieces: list[Future], side: str) -> Future:
    ids = client.map(attrgetter(side), pieces, pure=False)
    while len(ids) > 1:
        ids = [submit(client, _union, ids[n : n + _FAN_IN]) for n in range(0, len(ids), _FAN_IN)]
    return ids[0]


def _union(parts: list[Ids]) -> Ids:
    return encode(np.concatenate([part.labels for part in parts]), parts[0].kind)[0]


def _tallied(*arguments: Any) -> tuple[_Rows, Tally]:
    values = (rows := checked_rows(*arguments)).values
    return rows, tally(values, values.min(), values.max())


def checked_rows(
    tables: list[Any],
    origins: list[Origin],
    ids: list[Ids],
    own: slice,
    kind: Callable[..., Feedback],
    duplicates: str,
    with_times: bool,
) -> _Rows:
    """What a model on one machine would keep of the rows that `shuffle` gave a shard."""
    # The driver warns once for all shards. This filter reaches only warnings inside tasks.
    warnings.filterwarnings("ignore", category=DataWarning, module=r"dask\.|distributed\.")
    users, items = Ids(ids[0].labels[own], "user"), ids[1]
    try:
        table = pa.concat_tables(tables, promote_options="permissive")
    except (pa.ArrowTypeError, pa.ArrowInvalid) as error:
        raise DataError(f"the times differ in type ({error}): pass time=False") from None
    try:
        ratings = kind(
            _named(users, arrow.to_numpy(table["user"])),
            _named(items, arrow.to_numpy(table["item"])),
            table["value"],
            Times(table["time"]) if "time" in table.column_names else None,
            duplicates=duplicates,
        )
    except RowError as error:
        origin = origins[np.cumsum(list(map(len, tables))).searchsorted(error.row, "right")]
        raise origin.locate(table["row"][error.row].as_py(), *error.problem) from None
    log = ratings.log
    times = log.sortable_times() if with_times else None
    who, what = log.user_side.codes_in(users), log.item_side.codes_in(items)
    return _Rows(who, what, log.values, times[0] if times else None)


def _grouped(
    rows: _Rows, users: int, items: int, are_ratings: bool, levels: Levels | None, total_count: int
) -> tuple[Sparse, Entries, _Report]:
    """The pairs, the events and the report."""
    # An array that was sent may be unaligned, and NumPy would then round its sum differently.
    who, what, values = rows.users, rows.items, plain(rows.values, np.float64)
    strays, first = np.flatnonzero(levels.are_stray(values) if levels else []), None
    if levels and len(strays):
        first = int(who[strays[0]]), int(what[strays[0]]), float(values[strays[0]])
        values = levels.corrected(values)
    events = rows._replace(values=values).by_user(users)
    by_user = events.pairs(events.rows.values, are_ratings, threads()).entries.rows
    values = values if are_ratings else by_user.values.astype(np.float64)
    digest = hashlib.sha256()
    for array in *events.rows, np.empty(0) if events.times is None else events.times:
        digest.update(array.data)
    some = values if len(values) else np.zeros(1)  # All pairs of a shard may have netted out.
    moments = some.sum(), some.var() * len(some), some.min(), some.max()
    total, squares, low, high = map(float, moments)
    counts = by_user.counts(), count(by_user.columns, items)
    sample = sampled(by_user.values, total_count).copy()
    facts = (*counts, total, squares, low, high, sample)
    return by_user, events, _Report(*facts, digest.digest(), len(strays), first)


def _named(ids: Ids, codes: Codes) -> Any:
    return ids.labels[codes] if ids.integral else Factorized(ids.labels.tolist(), codes)


def _summary(
    client: Client,
    users: Ids,
    items: Ids,
    reports: list[Future],
    given: tuple[float, float] | None,
    levels: Levels | None,
) -> tuple[TrainingData, list[bytes], tuple[int, float, str] | None]:
    """Also the shards' digests, and what `Levels.point_out` is to say of any stray ratings."""
    user_counts, item_counts = np.zeros(len(users), np.int64), np.zeros(len(items), np.int64)
    digests, moments, samples, strays, example = [], [], [], 0, None
    for n, future in enumerate(reports):
        shard: _Report = gather(client, [future])[0]
        user_counts[n :: len(reports)] = shard.user_counts
        item_counts += shard.item_counts
        digests.append(shard.digest)
        moments.append((shard.user_counts.sum(), shard.total, shard.squares, shard.low, shard.high))
        samples.append(shard.sample)
        strays += shard.strays
        if shard.first_stray and not example:
            row, column, value = shard.first_stray
            user, item = users.labels.item(row * len(reports) + n), items.labels.item(column)
            example = value, f" (user {user!r}, item {item!r})"
    if not (moments := [each for each in moments if each[0]]):
        raise DataError(NO_INTEREST)
    sizes, totals, squares, lows, highs = np.array(moments).T
    size = int(sizes.sum())
    mean = fsum(totals) / size
    deviation = sqrt(fsum(squares + sizes * (totals / sizes - mean) ** 2) / size)
    scale = RatingScale.of(float(lows.min()), float(highs.max()), mean, given)
    counts = Histories.of_counts(user_counts, item_counts)
    summary = TrainingData(
        counts, mean, deviation, scale._replace(levels=levels), 1, sample=np.concatenate(samples)
    )
    return summary, digests, example and (strays, *example)
