"""The names that logs give to kinds of events, and the default weight of each."""

import re
from functools import lru_cache

from latentia.data.parsing.column_names import plain

IMPRESSION, VIEW, INTENT, PURCHASE, DISLIKE = 0.0, 1.0, 3.0, 5.0, -20.0
"""An intent is a cart, a wish or a like. A dislike outweighs a purchase and all that led to it."""

_SUBJECT = re.compile("product|item|article|video|content|event")
_LIST = "(cart|basket|wishlist|watchlist|favou?rites?)"
_LIKE = "(liked?|fav|favou?rited?|saved?|bookmark(ed)?|follow(ed)?)"
# These match a name without its subject: "Product Added" is "added", and "view_item" is "view".
_WEIGHTS = {
    "impression|shown|exposure|view(ed)?(list|promotion|category|searchresults)"
    "|(list|promotion)(view(ed)?|filtered)": IMPRESSION,
    "pv|(page|detail|detailpage)?view(ed)?|detail|(promotion)?click(ed)?|select(promotion)?"
    "|(watch|play|listen|open|visit|stream)(ed)?|read|viewcart|cartviewed"
    "|add(payment|shipping)info|paymentinfoentered|checkoutstep(viewed|completed)": VIEW,
    f"add(ed)?((to)?{_LIST})?|{_LIST}(add|added|addedtocart)?|{_LIKE}|collect|shared?|thumbs?up"
    "|upvote|(begin|initiate|started)?checkout(started)?": INTENT,
    "(ecommerce|inapp)?purchased?|buy|bought|transaction|sale|conversion"
    "|(completed|placed)?order(ed|completed|placed)?": PURCHASE,
    f"{_LIST}?(remove|delete)d?((from)?{_LIST})?|un{_LIKE}": -INTENT,
    "(order|purchase)?(refund|return|cancel)(l?ed|lation)?(order)?|chargeback": -PURCHASE,
    "disliked?|thumbs?down|downvote|notinterested|hide|hidden": DISLIKE,
}


def kind_key(name: object) -> str:
    """A kind's name without case or punctuation. One without letters, such as -1, is unchanged."""
    return key if (key := plain(name)) and not key.isdigit() else str(name)


@lru_cache(4096)
def default_weight(name: str) -> float | None:
    """The weight of a usual kind, whatever its case and punctuation. None for any other."""
    action = _SUBJECT.sub("", plain(name))
    return next((w for each, w in _WEIGHTS.items() if re.fullmatch(f"({each})s?", action)), None)
