"""The quality of `recommend_next`, on test sessions that are replayed step by step."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from latentia import kernels
from latentia.checks.arguments import flag, whole_number
from latentia.checks.limits import MAX_LIST, MAX_RATINGS
from latentia.checks.memory import within_memory
from latentia.data.entries import Entries
from latentia.data.histories import USERS
from latentia.data.kinds import weighted
from latentia.data.leading_zeros import warn_of_lost_zeros
from latentia.data.parsing.sources import as_feedback
from latentia.data.sparse import Sparse, starts_of
from latentia.errors import Argument, DataError, warn
from latentia.evaluation.list_metrics import ListQuality, Tally
from latentia.evaluation.relevance import history_lengths
from latentia.kernels.arrays import UNKNOWN, Array, Codes
from latentia.lifecycle import lists, newcomers
from latentia.lifecycle.arguments import Source
from latentia.lifecycle.fitted import Fitted
from latentia.lifecycle.sessions import Sessions, latest_times, steps_of
from latentia.lifecycle.settings import thread_count
from latentia.models.base.model import Model, require_model
from latentia.models.base.serving import state
from latentia.scoring.lists import Request
from latentia.scoring.popularity import Popularity
from latentia.training.trials.validation import LARGE_SHARE, refuse_swapped

MAX_STEPS = 200
_BATCH = 1 << 20
"""The most events and list entries that one batch of cases may hold."""
_CASE = 100
"""The folded-in factors of one case take about as much memory as this many events."""
_REPEAT_SHARE = 0.01
"""Data has repeats if more than this share of its events repeat a pair. Fewer are accidents."""


@dataclass(frozen=True)
class NextEvaluation(ListQuality):
    """Means over the `cases`, at the length `n`. A case is one step of one of the `users`."""

    cases: int
    include_seen: bool


class _Cases(NamedTuple):
    sessions: Codes
    ends: Array
    """The position among all events where each case's step begins. Its history ends there."""
    relevant: Sparse


@within_memory
def evaluate_next(
    model: Model,
    test: Source,
    n: int = 10,
    *,
    include_seen: bool | None = None,
    max_steps: int = MAX_STEPS,
) -> NextEvaluation:
    """Measure next-item accuracy: replay each test user's events, and predict each step in turn.

    A step is an event, or a basket of events with one time. Its list is that of `recommend_next`
    after the user's stored events and their earlier steps. Each scored step is a case. The first
    step of an unknown user is not scored, and an item that the model does not know is a miss. Any
    rating is relevant, and a refund is not. The model is not changed.

    Args:
        model: A fitted model.
        test: Later events of its users, or new sessions, in any form that `fit` takes. Without
            times, each row is a step.
        n: The length of a list.
        include_seen: Whether items that the user already has may be listed and be relevant. By
            default, whether over 1% of the model's events or of the test's repeat a pair.
        max_steps: Only this many steps of each user are replayed, with a warning if any has more.
            Each step reads the whole history before it.

    Returns:
        The metrics of `evaluate_ranking`, as means over the cases, and the same for `Popular`.

    Raises:
        DataError: There is no case, a time cannot be read, the user and item columns are swapped,
            or the model knows test users and has no histories.
    """
    fitted, threads = state(require_model(model)), thread_count(model)
    n = whole_number("n", n, 1, MAX_LIST)
    max_steps = whole_number("max_steps", max_steps, 1, MAX_RATINGS)
    refuse_swapped(test := as_feedback(test), fitted.users, fitted.items)
    warn_of_lost_zeros(fitted.users, test.user_side.ids)
    warn_of_lost_zeros(fitted.items, test.item_side.ids)
    asked, sessions, _ = newcomers.of_rows(fitted, test, "fallback")
    if include_seen is None:
        log = fitted.histories.log
        include_seen = _has_repeats(sessions.events) or bool(log and _has_repeats(log.whole))
    purpose = lists.Purpose.of("next", include_seen := flag("include_seen", include_seen), False)
    cases = _cases(fitted, sessions, include_seen, max_steps, threads)

    histories, length = fitted.histories, min(n, len(fitted.items))
    popular, history = Popularity.of(histories), history_lengths(histories, sessions.users)
    tally = Tally(asked.labels, history, np.ones(len(history), np.bool_), histories.item_counts, n)
    for batch, before in _batches(fitted, sessions, cases, length):
        request = Request(before.users, length)
        for places, scorer, part in lists.parts(fitted, request, purpose, before, threads):
            served = batch if places is None else batch[places]
            own, others = (each.rank(part, threads)[0] for each in (scorer, popular))
            tally.add(cases.sessions[served], own, others, cases.relevant.take(served))
    return tally.result(NextEvaluation, cases=len(cases.ends), include_seen=include_seen)


def _has_repeats(events: Entries) -> bool:
    latest = kernels.latest_of_pairs(events.rows, None, None, 1)
    return int(np.count_nonzero(latest != np.arange(len(latest)))) > _REPEAT_SHARE * len(latest)


def _cases(
    fitted: Fitted, sessions: Sessions, include_seen: bool, max_steps: int, threads: int
) -> _Cases:
    (users, events, weights), histories = sessions, fitted.histories
    if not len(events.rows.columns):
        raise DataError("every test row has a negative weight, so none is relevant")
    steps, owners, items = steps_of(events), events.rows.rows(), events.rows.columns
    stored = Entries(Sparse.pattern(np.zeros(len(users) + 1, np.int64), items[:0]))
    if (users != UNKNOWN).any():
        stored = histories.require("evaluate_next").take(users)
    is_known = (stored.rows.counts() > 0) | histories.are_described(USERS, users)
    kept = is_known[owners] | (steps > 0)
    is_positive = weighted(events.rows.values, events.kinds, weights) > 0
    if fitted.scale is None or events.kinds is not None:
        kept &= is_positive
    if not include_seen:
        kept &= _are_new(stored, events, steps, threads)
    if not (replayed := kept & (steps < max_steps)).any():
        raise DataError(
            "no test step follows an earlier event and has a relevant item: the test needs later "
            "events of the model's users, or sessions with two times or more"
        )
    if cut := len(np.unique(owners[kept & ~replayed])):
        problem = f"{cut:,} of {len(users):,} test users have more steps than "
        warn(problem, Argument(f"max_steps={max_steps}"), ", and only their first are replayed")
    if events.times is not None:
        early = np.count_nonzero(events.times < latest_times(stored)[owners])
        if early >= LARGE_SHARE * len(steps):
            warn(
                f"{early:,} of {len(steps):,} test events are earlier than their user's last in "
                "the model, and are replayed as if they came after it: split by time"
            )
    is_first = np.append(True, (steps[1:] != steps[:-1]) | (owners[1:] != owners[:-1]))
    begins = np.flatnonzero(is_first)[np.cumsum(is_first) - 1]
    pairs = np.unique((begins[replayed] << 32) + items[replayed])
    ends, sizes = np.unique(pairs >> 32, return_counts=True)
    return _Cases(owners[ends], ends, Sparse.pattern(starts_of(sizes), pairs.astype(np.uint32)))


def _are_new(stored: Entries, events: Entries, steps: Array, threads: int) -> Array:
    """Which events have an item that their user had neither stored nor in an earlier step."""
    rows = np.arange(events.size, dtype=np.uint32)
    # Time runs backwards here, so the latest event of a pair is its first.
    old = Entries(stored.rows, np.ones(len(stored.rows.columns)))
    both, times, *_ = old.joined(rows, Entries(events.rows, -steps.astype(float)), rows, threads)
    assert times is not None
    firsts = times[kernels.latest_of_pairs(both, times, None, threads)]
    return np.asarray((firsts == times)[times <= 0])


def _batches(
    fitted: Fitted, sessions: Sessions, cases: _Cases, length: int
) -> Iterator[tuple[Array, Sessions]]:
    """Batches of cases: their indices, and the events that came before each in its session."""
    events, users = sessions.events, sessions.users[cases.sessions]
    begins = events.rows.starts[cases.sessions]
    sizes = cases.ends - begins
    stored = np.zeros(len(users), np.int64)
    if (log := fitted.histories.log) is not None:
        stored = np.append(counts := log.whole.rows.counts(), 0)[np.minimum(users, len(counts))]
    numbers = np.cumsum(sizes + stored + length + _CASE) // _BATCH
    for batch in np.split(np.arange(len(users)), np.flatnonzero(np.diff(numbers)) + 1):
        starts = starts_of(sizes[batch])
        places = (begins[batch] - starts[:-1]).repeat(sizes[batch]) + np.arange(starts[-1])
        before = events.at(starts, places)
        before = before.where(before.rows.columns < len(fitted.items))
        yield batch, Sessions(users[batch], before, sessions.kind_weights)
