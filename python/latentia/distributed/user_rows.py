"""A scorer is its items' side, which workers share, and its users' rows, which they divide."""

from dataclasses import replace
from typing import TypeVar, cast

from latentia.data.histories import USERS, Histories
from latentia.kernels.arrays import Codes
from latentia.scoring.factors import Factors
from latentia.scoring.rows import FactorRows
from latentia.scoring.scorer import Scorer

S = TypeVar("S", bound=Scorer)


def user_rows(scorer: Scorer, users: Codes | None = None) -> list[FactorRows]:
    """Of some users or of all, from each of the scorer's parts that has factors."""
    found = list[FactorRows]()

    def note(part: Factors) -> Factors:
        found.append(part.users if users is None else part.users.take(users))
        return part

    scorer.with_factors(note)
    return found


def with_users(scorer: S, histories: Histories, rows: list[FactorRows]) -> S:
    """For other users, who have these histories and these results of `user_rows`."""
    moved = scorer.with_parts(histories, lambda part: replace(part, histories=histories))
    each = iter(rows)
    return cast(S, moved.with_factors(lambda part: part.with_side(USERS, next(each))))
