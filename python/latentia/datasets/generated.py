"""Generated ratings with known structure."""

import numpy as np

from latentia import kernels
from latentia.checks import settings
from latentia.checks.arguments import whole_number
from latentia.checks.limits import MAX_IDS, MAX_RATINGS
from latentia.checks.memory import require_memory, within_memory
from latentia.data.ratings import Ratings
from latentia.errors import DataError
from latentia.kernels.arrays import Codes

_FACTORS = 8


@within_memory
def synthetic(
    users: int = 2000, items: int = 1000, ratings: int = 100_000, seed: int = 0
) -> Ratings:
    """Ratings of 1 to 5 stars, from biases, eight planted factors and noise, in random order.

    As in real data, a few users and items have many ratings and most have few. No pair repeats.

    Args:
        users, items: How many there are. Ids count from 0; one that drew no rating is absent.
        ratings: How many to draw.
        seed: The same seed gives the same ratings.

    Returns:
        The ratings, without times.

    Raises:
        DataError: There are more ratings than pairs, or than fit in memory.
    """
    users = whole_number("users", users, 1, MAX_IDS)
    items = whole_number("items", items, 1, MAX_IDS)
    ratings = whole_number("ratings", ratings, 1, MAX_RATINGS)
    if ratings > users * items:
        raise DataError(f"{users:,} users and {items:,} items cannot have {ratings:,} ratings")
    require_memory(80 * (ratings + users + items), f"generating {ratings:,} ratings")
    random = np.random.default_rng(settings.seed("seed", seed))
    who, what = _pairs(random, users, items, ratings)

    def side(count: int, bias: float) -> kernels.Side:
        sizes = (0.55 * 0.88 ** np.arange(_FACTORS)).astype(np.float32)
        factors = random.standard_normal((count, _FACTORS), np.float32) * sizes
        return kernels.Side(random.standard_normal(count, np.float32) * bias, factors)

    form = kernels.FactorForm(3.5, side(users, 0.35), side(items, 0.45))
    values = kernels.predict(form, 0, who, what, kernels.all_threads())
    values += 0.7 * random.standard_normal(ratings, np.float32)
    return Ratings(who, what, np.clip(np.rint(values, out=values), 1, 5, out=values))


def _pairs(
    random: "np.random.Generator", users: int, items: int, count: int
) -> tuple[Codes, Codes]:
    activity, popularity = random.lognormal(0, 1, users), random.lognormal(0, 1.5, items)
    if 5 * count > users * items:
        # In a dense matrix most draws would be repeats. Taking the cells with the shortest
        # exponential waiting times samples without replacement.
        waits = random.exponential(size=(users, items)) / np.outer(activity, popularity)
        cells = np.argpartition(waits, count - 1, axis=None)[:count]
    else:
        cells = np.empty(0, np.int64)
        while len(cells) < count:
            draws = int(1.5 * (count - len(cells))) + 100
            who = np.repeat(np.arange(users), random.multinomial(draws, activity / activity.sum()))
            what = np.repeat(
                np.arange(items, dtype=np.uint32),
                random.multinomial(draws, popularity / popularity.sum()),
            )
            random.shuffle(what)
            cells = np.concatenate((cells, who * items + what))
            cells.sort()
            cells = cells[np.append(True, cells[1:] != cells[:-1])]
            # Each further round is flatter, since the likeliest pairs are used up.
            activity, popularity = activity**0.9, popularity**0.9
    random.shuffle(cells)
    return (cells[:count] // items).astype(np.uint32), (cells[:count] % items).astype(np.uint32)
