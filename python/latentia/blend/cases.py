"""For each question, held-out cases: what a user had done, and what they chose then."""

from typing import NamedTuple

import numpy as np

from latentia.blend import defaults
from latentia.data.entries import Entries
from latentia.data.sequences import step_flags
from latentia.data.sparse import Sparse, starts_of
from latentia.kernels.arrays import Array, Codes
from latentia.scoring.lists import PerList
from latentia.training.trials.lists import ListTrial


class Cases(NamedTuple):
    users: Codes | Entries
    """Users of the trial's data, or else the events of newcomers."""
    chosen: Sparse
    known: PerList | None = None
    """Items that are neither right nor wrong: the user has them in rows that are not shown."""
    has_repeats: bool = False
    """Whether a user's own items are among the candidates."""


def _spans(events: Entries, firsts: Array, ends: Array) -> Entries:
    starts = starts_of(ends - firsts)
    return events.at(starts, (firsts - starts[:-1]).repeat(ends - firsts) + np.arange(starts[-1]))


def _held_steps(trial: ListTrial, has_baskets: bool) -> tuple[Array, Array, Codes, Array]:
    """Where held-out steps begin and end among the events, whose they are, and how many follow."""
    firsts = np.flatnonzero(step_flags(trial.events)) if has_baskets else np.arange(len(trial.late))
    ends, held = np.append(firsts[1:], len(trial.late)), trial.late[firsts]
    firsts, ends, owners = firsts[held], ends[held], trial.events.rows.rows_at(firsts[held])
    later = owners.searchsorted(owners, "right") - 1 - np.arange(len(owners))
    kept = later < defaults.STEPS_OF_A_USER
    return firsts[kept], ends[kept], owners[kept], later[kept]


def later_events(trial: ListTrial, random: "np.random.Generator") -> Cases:
    """All that users chose after the cut, also for a second time."""
    later = trial.events.rows.where(trial.late)
    both = np.flatnonzero((later.counts() > 0) & (trial.data.histories.user_counts > 0))
    users = np.sort(random.permutation(both)[: defaults.OTHER_CASES]).astype(np.uint32)
    return Cases(users, later.take(users))


def next_steps(trial: ListTrial, has_baskets: bool, random: "np.random.Generator") -> Cases:
    """Held-out steps after all that came before them, each user's latest first.

    Without baskets, each event is a step, even if it shares its time with others.
    """
    firsts, ends, owners, later = _held_steps(trial, has_baskets)
    beginnings, later = trial.events.rows.starts[owners], later + random.random(len(later))
    usable = np.flatnonzero(firsts > beginnings)
    picked = np.sort(usable[np.argsort(later[usable], kind="stable")[: defaults.MOST_CASES]])
    firsts, ends = firsts[picked], ends[picked]
    before = _spans(
        trial.events, np.maximum(beginnings[picked], firsts - defaults.LONGEST_CASE), firsts
    )
    return Cases(before, _spans(trial.events, firsts, ends).rows)


def carts(trial: ListTrial, has_baskets: bool, random: "np.random.Generator") -> Cases:
    """A few items of a held-out basket, or of a user's held-out rows, and the others to find."""
    if has_baskets:
        firsts, ends, owners, _ = _held_steps(trial, has_baskets)
        groups = _spans(trial.events, firsts, ends)
    else:
        groups = trial.events.where(trial.held)
        owners = np.arange(groups.size, dtype=np.uint32)
    usable = random.permutation(np.flatnonzero(groups.rows.counts() > 1))[: defaults.OTHER_CASES]
    groups, owners = groups._replace(times=None).take(usable), owners[usable]
    starts, lengths = groups.rows.starts, groups.rows.counts()
    groups = groups.at(starts, np.argsort(groups.rows.rows() + random.random(starts[-1])))
    few = np.minimum(lengths, defaults.LONGEST_CART) ** random.random(len(lengths))
    cuts = starts[:-1] + few.astype(np.int64)
    known = None if has_baskets else PerList(trial.data.by_user, owners)
    return Cases(_spans(groups, starts[:-1], cuts), _spans(groups, cuts, starts[1:]).rows, known)
