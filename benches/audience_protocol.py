"""The sets that audiences are judged on, and their recall. Nothing here fits a model."""

from list_protocol import relevant

TARGETS = {"online-retail": 0.30, "movietweetings": 0.16}
"""Of `Recommender()`, on the rows of `list_protocol.split`."""
LENGTH, LEAST_PAIRS = 200, 10


def judge(train, test):
    """The items that need an audience, and a function from their audiences to the mean recall.

    It takes a frame with the columns user and item, which has at most `LENGTH` rows for an item.
    """
    wanted = relevant(train, test)
    counts = wanted[wanted.item.isin(train.item)].groupby("item").size()
    counts = counts[counts >= LEAST_PAIRS]

    def score(lists):
        hits = lists[["user", "item"]].merge(wanted).groupby("item").size()
        return float((hits.reindex(counts.index, fill_value=0) / counts).mean())

    return counts.index.to_numpy(), score


def recall(model, train, test):
    items, score = judge(train, test)
    return score(model.recommend_users(items, LENGTH).to_pandas())
