"""Requests that share an update get the answers that each would get alone."""

import asyncio
from contextlib import closing

import pytest

import latentia as lt
from latentia.server import messages
from latentia.server.changes import Event
from latentia.server.served import ServedModel
from latentia.server.writer import Writer

NOW = 1_700_001_000


def sent_at_once(file, *requests):
    """The answer or the error of each request, and the number of changes that they made."""

    async def send():
        writer._thread.submit(served._saving.acquire)  # The thread is busy until all are waiting.
        answers = asyncio.gather(*map(writer.add, requests), return_exceptions=True)
        await asyncio.sleep(0)
        served._saving.release()
        writer._thread.submit(served._saving.release)
        return await answers

    with messages.routed(), closing(ServedModel(file, 1)) as served:
        served._saving.acquire()
        with closing(Writer(served)) as writer:
            answers = asyncio.run(send())
        return answers, served.unsaved


def test_waiting_requests_are_one_change(file):
    requests = [[Event("ann", f"item-{n}", id=n % 4, time=NOW + n)] for n in range(6)]
    answers, changes = sent_at_once(file, *requests)
    assert [answer["accepted"] for answer in answers] == [1, 1, 1, 1, 0, 0] and changes == 1
    assert lt.load(file).data_.users.tolist().count("ann") == 4


@pytest.mark.parametrize(
    ("odd", "cause"),
    [
        (Event("odd", "", time=NOW), "events[0]: the item id"),
        (Event("odd", "item-1", time=1000 * NOW), "milliseconds"),
        (Event("odd", "item-1", time=NOW, event="wink"), "unknown kind 'wink'"),
        (Event("odd", "item-1", time=NOW, event="impression"), "weighs 0"),
    ],
)
def test_an_error_or_a_warning_goes_to_its_own_request(file, odd, cause):
    good = [Event("ann", "item-1", time=NOW)]
    answers, _ = sent_at_once(file, good, good, [odd], good)
    assert cause in str(answers.pop(2))
    assert answers == [{"accepted": 1, "duplicates": 0}] * 3
    assert lt.load(file).data_.events.users.tolist().count("ann") == 3


def test_a_kind_that_the_model_weighs_gets_no_warning(tmp_path):
    weights = {"wink": 3, "impression": 0.5}
    rows = lt.Interactions([1, 2], [1, 2], kinds=list(weights), events=weights)
    lt.Popular().fit(rows).save(file := tmp_path / "model")
    answers, _ = sent_at_once(file, [Event(3, 1, event="wink"), Event(3, 2, event="impression")])
    assert answers == [{"accepted": 2, "duplicates": 0}]
    assert lt.load(file).data_.weights.tolist() == [3, 0.5, 3, 0.5]
    for kind in "Wink", "Impression":
        answers, _ = sent_at_once(file, [Event(4, 1, event=kind)])
        assert answers == [{"accepted": 1, "duplicates": 0}]
    assert lt.load(file).data_.weights.tolist()[-1] == 3.5
