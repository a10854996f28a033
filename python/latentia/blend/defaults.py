"""The tuned constants of `Recommender`, which `benches/recommender.py` checks.

Those that enter a score are stored with each model, so a change here reaches new fits only.
"""

from latentia.blend.scorer import Fade, Mix, Setting

FACTOR_SHARE = Setting("share", (0, 1), 0.4)
RECENCY = Setting("shape", (0, 4), 1, (0, 0.5, 1, 1.5), needs="times")
TREND = Setting("power", (0, 2), 0.5, (0, 1), needs="times", is_general=True)
NOVELTY = Setting("power", (-1, 1), 0.1, (-0.2, 0.6))
# These two never go to zero, since they are all that a short or a negative history has.
POPULARITY = Setting("general", (0, 1e6), 1, (0.1, 100), is_general=True)
LIKING = Setting("power", (0, 4), 0.5, (0.25, 2), needs="ratings that differ")

LEAST_POPULARITY = 1e-6
"""It orders the items that a history says nothing about, so that lists are always full."""
LEAST_COUNT = 0.5
"""The popularity of an item that nobody has yet."""
NOVELTY_DAMPING = 3.0
"""Added to an item's count, so that novelty does not favour the very rarest items most."""
ODDS_UNIT = 0.47
"""Scale of the logistic function that maps a predicted rating to P(like), in standard
deviations."""
TWIN_SIMILARITY = 1.5
"""A new item that has the very features of another is this many times as similar to that as its
tenth neighbour is."""

MOST_FACTORS = 96
"""Beside the neighbours, more factors add next to nothing."""
PENALTY_SHARE = 0.6
"""Fraction of EASE's default penalty that the blend uses, since other terms smooth its scores."""

FACTOR_PENALTY_SHARE = 0.7
"""The same as `PENALTY_SHARE`, for `ImplicitMF`."""
SMALL_CATALOGUE = 20_000
"""Up to so many items, and without times, every item may have as many neighbours as any."""

FORWARD_REACH = 20
"""The number of events before each that the forward regression reads."""
FORWARD_NEIGHBORS, MOST_FORWARD_NEIGHBORS = 50, 240
"""An item's weights number the first times the fourth root of its count."""
FORWARD_PENALTY = 15.0
"""Times the root of a typical item's count."""
FORWARD_NEGLIGIBLE = 0.0005
FOLDING_PENALTY = 0.3
"""As a share of the mean eigenvalue of `Q'Q`."""
BASKET_PENALTY_SHARE, BASKET_NEIGHBORS = 0.12, 40
LEAST_REPEATS = 0.005
"""The share of events that must repeat a pair for users to count as coming back."""
RATE_DAMPING = 10.0
"""An item's rate of repeats is the usual one until it has about this many events."""

FORWARD = (
    Fade("forward", 30, power=1),
    Fade("forward_near", 5, power=3),
    Fade("forward_far", 50, power=0.3),
)
FORWARD_BY_BASKET = Fade("forward", 8, decay=0.5), Fade("forward_near", 1)
BACKWARD = Fade("backward", 20, power=1), Fade("backward_near", 5, power=3)
LATEST_NEIGHBORS = Fade("latest_neighbors", 30, power=1), Fade("last_neighbors", 5, power=3)
LATEST_FACTORS = Fade("latest_factors", 30, power=1), Fade("last_factors", 5, power=3)
TOGETHER = Fade("together", 1), Fade("together_lately", 10, decay=0.7)
AGAIN = (
    Fade("again_soon", 12, decay=0.5, rate_power=0.3),
    Fade("again", 50, decay=0.85, rate_power=0.3),
    Fade("again_some_day", 250, decay=0.98, rate_power=0.3),
    Fade("new_habit", 12, decay=0.5, count_power=0.5, rate_power=0.9),
    Fade("habit", 50, decay=0.85, count_power=0.5, rate_power=0.9),
    Fade("old_habit", 250, decay=0.98, count_power=0.5, rate_power=0.9),
    # The factors favour the very last item already, so the others need weights of their own.
    Fade("before_last", 2, first=1, rate_power=0.3),
    Fade("earlier", 30, decay=0.9, first=1, rate_power=0.3),
)
_AGAIN = {fade.name: 0.03 for fade in AGAIN}
_ORDER = {f.name: 1.0 for f in (*FORWARD, *BACKWARD, *LATEST_NEIGHBORS, *LATEST_FACTORS)}
QUESTIONS: dict[str, tuple[str | None, Mix]] = {
    "any": (
        "again",
        {fade.name: 0.03 for fade in AGAIN if not fade.first} | {"together_lately": 0.1},
    ),
    "next": (
        "forward",
        _AGAIN
        | _ORDER
        | {"forward": 5, "forward_far": 0.3, "together": 0.1, "together_lately": 0.1},
    ),
    "cart": (None, {"together": 1.0}),
}
"""For each question but the home page's, the fade that the data must feed for it to have a mix of
its own, and the weights that its fades start from."""

TRIAL_EPOCHS, TRIAL_NEIGHBORS = 4, 48
TRIAL_ENOUGH_PAIRS, LEAST_ODDS = 100_000, 0.35
"""Past so many pairs, the odds of the fitted `factor_share` shrink, down to this fraction."""
MOST_CASES, FEWEST_CASES = 4000, 30
OTHER_CASES = 1500
"""The most for carts and for things to buy again, which have fewer weights than what is next."""
STEPS_OF_A_USER = 20
"""No user supplies more cases than this."""
LONGEST_CASE, LONGEST_CART = 200, 10
"""The most events that a case shows."""
SHORTLIST = 50
MIDDLE = 10.0
"""The other questions' shortlists take the home page's general settings, up to this."""
WEIGHT_PULL, POWER_PULL = 0.3, 10.0
"""The precisions of the priors that hold a weight's logarithm, and a power, near their starts."""
FARTHEST = 8.0
"""The most that a weight's logarithm moves."""
ENOUGH_GAIN = 0.2
SAMPLE_LISTS, SAMPLE_LENGTH = 200, 20
"""Of the lists that tell how large some scores are."""
