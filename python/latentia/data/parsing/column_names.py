"""The names that people give to the columns of users, items, values, times and kinds."""

import re
from collections.abc import Sequence
from functools import lru_cache

_USER = "(user|customer|cust|reviewer|rater|member|visitor|viewer|reader|client|person|account)"
_ITEM = (
    "(item|movie|film|product|book|song|track|artist|album|joke|anime|game|business|restaurant"
    "|recipe|article|video|show|course|hotel|place|beer|wine|app|content)"
)
_KEY = "(id|idx|index|key|no|nr|number|code|uuid|guid)"
_EVENT = "(invoice|order|purchase|transaction|interaction|visit|click|play|listen|watch|view)"
TITLE = f"{_ITEM}(name|title)|title"
# For each role, from the surest names down: `movie_id` wins over `title`.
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
        f"(line)?({_ITEM}|order)(quantity|qty)",
    ],
    "time": [
        "(unix|rating|review|event)?timestamp(ms|s|utc)?|ts|datetime|unix(review)?time|ratedat",
        "(rating|review|event)?(time|date)|daterated|ratedon|(created|updated)(at|on)?|when|t",
        # Not `play_time` or `watch_time`, which are durations.
        f"{_EVENT}(date|datetime|timestamp|e?dat|e?don)|(invoice|order|purchase|click)time|dt",
    ],
    "event": ["(event|action|behaviou?r|interaction|activity)(type|name|kind)?"],
    "event_weight": ["eventweight"],
}
_OWN_DATES = {
    "user": f"sign(ed)?up|regist|join|birth|^dob$|since|{_USER}creat",
    "item": "release|launch|publi(sh|cation)|premiere",
}
_PROPERTIES = re.compile(r"^(event_?)?(properties|params)\.", re.IGNORECASE)
"""Where trackers nest what they know of an event, as in `properties.product_id`."""
_AUTOMATIC = re.compile(r"(column_?|f|v|x|_c)\d+", re.IGNORECASE)
_ENDS_IN_ID = re.compile(r"(.*[\W_])?(?i:(uu|gu)?id)|.*[a-z]I[dD]")
_ENDS_IN_KEY = re.compile(r"(.*[\W_])?(?i:code|key|no|nr|number|ref|sku)|(?i:.{4,}(id|code))")
_OTHER_THING = (
    f"({_USER}|{_EVENT}|rating|review|comment|row|record|event|session|category|genre|author"
    "|brand|store|shop|seller|basket|cart|receipt|zip|postal|country|currency|phone)"
)


@lru_cache(4096)  # Every small update asks about the same few names.
def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", _PROPERTIES.sub("", _untyped(name))).casefold()


@lru_cache(4096)
def _rank(name: str, role: str) -> int | None:
    """The lower, the better the name fits. A nested key comes after all that are not."""
    ranked = enumerate(_NAMES[role], len(_NAMES[role]) if _PROPERTIES.match(name) else 0)
    return next((n for n, each in ranked if re.fullmatch(each, _plain(name))), None)


def _untyped(name: object) -> str:
    """Without the type that RecBole's files add, as in `user_id:token`."""
    return re.sub(r":(token|float)(_seq)?$", "", str(name))


def plain(name: object) -> str:
    """A name without case, punctuation or a tracker's prefix."""
    return _plain(str(name))


def matches(names: Sequence[object], role: str, choice: object = None) -> list[int]:
    """The positions of the names that fit a role, or a chosen name, best."""
    if isinstance(choice, str):
        exact = [n for n, name in enumerate(names) if name == choice]
        return exact or [n for n, name in enumerate(names) if "" != plain(name) == plain(choice)]
    ranks = [_rank(str(name), role) for name in names]
    best = min((rank for rank in ranks if rank is not None), default=-1)
    return [n for n, rank in enumerate(ranks) if rank == best]


def is_name_of(name: object, *roles: str) -> bool:
    """Whether a name surely stands for one of the roles. A single letter could be anything."""
    return len(plain(name)) > 1 and any(matches([name], role) for role in roles)


def is_nameless(name: object) -> bool:
    """Whether it is what readers call a first column without a header, or an unnamed index."""
    return plain(name) in ("", "column0", "unnamed0", "index", "indexlevel0")


def is_title(name: object) -> bool:
    """Whether a name says that the column has the titles of items or the names of users."""
    return bool(re.fullmatch(f"{TITLE}|{_USER}name", plain(name)))


def ends_in_key(name: object) -> bool:
    """Whether a name ends in "id", "code", "key" or the like."""
    return bool(_ENDS_IN_ID.fullmatch(_untyped(name)) or _ENDS_IN_KEY.fullmatch(_untyped(name)))


def may_be_id(name: object) -> bool:
    """Whether a name may be a user's or an item's key, unlike `order_id` or `session_key`."""
    return ends_in_key(name) and not re.search(f"{_OTHER_THING}{_KEY}$", plain(name))


def may_be_item_id(name: object) -> bool:
    """As `may_be_id`, but only for a name that ends in "id"."""
    return bool(_ENDS_IN_ID.fullmatch(_untyped(name))) and may_be_id(name)


def may_name_days(name: object) -> bool:
    """Whether a name suggests dates, as "launch date" and "created_at" do."""
    return bool(re.search(r"dat|day|[\W_](ts|at)$", str(name).lower()))


def names_date_of(name: object, role: str) -> bool:
    """Whether a name suggests a date of the user or the item itself, as `signup_date` does."""
    return bool(re.search(_OWN_DATES[role], plain(name)))


def are_unnamed(names: Sequence[object]) -> bool:
    """Whether the names are only those that libraries give to columns without any.

    Other numbers than 0, 1, 2 and so on are labels, such as the items of a pivoted table.
    """
    return all(str(x) == str(n) or _AUTOMATIC.fullmatch(str(x)) for n, x in enumerate(names))
