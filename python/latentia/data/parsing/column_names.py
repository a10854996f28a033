"""The names that people give to the columns of users, items, ratings, weights and times."""

import re
from collections.abc import Sequence

_USER = "(user|customer|cust|reviewer|rater|member|visitor|viewer|reader|client|person|account)"
_ITEM = (
    "(item|movie|film|product|book|song|track|artist|album|joke|anime|game|business|restaurant"
    "|recipe|article|video|show|course|hotel|place|beer|wine|app|content)"
)
_KEY = "(id|idx|index|key|no|nr|number|code|uuid|guid)"
_EVENT = "(invoice|order|purchase|transaction|interaction|visit|click|play|listen|watch|view)"
TITLE = f"{_ITEM}(name|title)|title"
# From the surest names down: `movie_id` wins over `title`, and two of one rank are a doubt.
_NAMES = {
    "user": [f"{_USER}{_KEY}|id{_USER}|uid", f"{_USER}s?|u", f"{_USER}name"],
    "item": [
        f"{_ITEM}{_KEY}|id{_ITEM}|iid",
        f"{_ITEM}s?|isbn(10|13)?|asin|sku|i",
        f"parentasin|(imdb|tmdb)id|{_ITEM}(slug|sku|isbn|asin|ean|upc)|stock{_KEY}|barcode",
        TITLE,
    ],
    "rating": [
        "ratings?",
        f"({_USER}|{_ITEM}|star|review|my|your|overall)rating|ratingvalue",
        "(user|review|my)?score|stars?|overall|grade|rate|vote",
        "values?|r",
    ],
    "weight": [
        "weights?|confidence",
        f"{_EVENT}?(counts?|cnt)|(n|num)?(plays|listens|clicks|views|visits|purchases)|quantity|qty",
    ],
    "time": [
        "(unix|rating|review|event)?timestamp(ms|s|utc)?|ts|datetime|unix(review)?time|ratedat",
        "(rating|review|event)?(time|date)|daterated|ratedon|(created|updated)(at|on)?|when|t",
        # Not `play_time` or `watch_time`, which are durations.
        f"{_EVENT}(date|datetime|timestamp|e?dat|e?don)|(invoice|order|purchase|click)time|dt",
    ],
}
_AUTOMATIC = re.compile(r"(column_?|f|v|x|_c)\d+", re.IGNORECASE)
_ENDS_IN_ID = re.compile(r"(.*[\W_])?(?i:(uu|gu)?id)|.*[a-z]I[dD]")
_NO_ITEM = re.compile(
    f"({_USER}|{_EVENT}|rating|review|comment|row|record|event|session|category|genre|author"
    "|brand|store|shop|seller)(uu|gu)?id"
)


def _untyped(name: object) -> str:
    """Without the type that RecBole's files add, as in `user_id:token`."""
    return re.sub(r":(token|float)(_seq)?$", "", str(name))


def plain(name: object) -> str:
    """A name without case or punctuation."""
    return re.sub(r"[\W_]", "", _untyped(name)).casefold()


def matches(names: Sequence[object], role: str, choice: object = None) -> list[int]:
    """The positions of the names that fit a role, or a chosen name, best."""
    bare = list(map(plain, names))
    if isinstance(choice, str):
        exact = [n for n, name in enumerate(names) if name == choice]
        return exact or [n for n, name in enumerate(bare) if name and name == plain(choice)]
    for pattern in _NAMES[role]:
        if found := [n for n, name in enumerate(bare) if re.fullmatch(pattern, name)]:
            return found
    return []


def is_name_of(name: object, *roles: str) -> bool:
    """Whether a name surely stands for one of the roles. A single letter could be anything."""
    return len(plain(name)) > 1 and any(matches([name], role) for role in roles)


def may_be_item_id(name: object) -> bool:
    """Whether a name ends in "id", and does not say that it is the id of something else."""
    return bool(_ENDS_IN_ID.fullmatch(_untyped(name))) and not _NO_ITEM.fullmatch(plain(name))


def are_unnamed(names: Sequence[object]) -> bool:
    """Whether the names are only those that libraries give to columns without any.

    Other numbers than 0, 1, 2 and so on are labels, such as the items of a pivoted table.
    """
    return all(str(x) == str(n) or _AUTOMATIC.fullmatch(str(x)) for n, x in enumerate(names))
