"""Kills during writes, saves and refits, and what the files hold afterwards."""

import copy
import json
import shutil
import signal
import sqlite3
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPException
from itertools import count
from pathlib import Path

import pytest
from servers import rows_of, until

import latentia as lt
from command_line import CommandLine
from latentia.io import model_file
from latentia.io.atomic import journal_of
from latentia.models import MODELS
from latentia.server.changes import Event, Forget
from latentia.server.journal import Journal
from latentia.server.served import ServedModel


def event(user, **more):
    return {"user": user, "item": "item-1", **more}


def new_events(model):
    """How many each user has who was not in the fit."""
    return Counter(u for u in model.data_.events.users.tolist() if not u.startswith("user-"))


def test_a_restart_after_a_kill_gives_the_same_lists(file, model, serve, capfd):
    server, command = serve(file), CommandLine(capfd)
    server.post("/forget", users="user-3")
    server.post("/events", events=[event("ann", id=1), event("user-2", event="purchase")])
    lists = server.post("/recommend", users=["ann", "user-2", "user-3"])
    expected = copy.copy(model).forget(users="user-3")
    expected.update(lt.Interactions(["ann", "user-2"], ["item-1"] * 2, kinds=[None, "purchase"]))
    assert lists["rows"] == rows_of(expected.recommend(["ann", "user-2", "user-3"]))

    (link := file.with_name("link")).symlink_to(file)
    changes = f"forget {file} --user user-4", f"train --start {file} -o {link}"
    for line in *changes, f"serve {link} --port 0":
        assert "is being served" in command(line, 1).err
    command(f"forget {file} --user user-4 -o {file}.other")
    server.kill()
    for line in changes:
        assert "ended before it saved" in command(line, 1).err

    server = serve(file)
    assert server.post("/recommend", users=["ann", "user-2", "user-3"]) == lists
    again = [event("ann", id="1"), event("bo", id=2), event("bo", id=2)]
    assert server.post("/events", events=again) == {"accepted": 1, "duplicates": 2}
    saved = server.stop()
    assert new_events(saved) == {"ann": 1, "bo": 1}
    assert saved.metadata_["owner"] == "shop"
    command(changes[0])


def test_a_kill_at_each_step_of_a_change_and_a_save(file, serve):
    expected = Counter()
    for point in "before append", "after append", "before replace", "before trim", "after trim":
        server = serve(file, "--save-every", "0.05")
        server.post("/events", events=[event("without an id")])
        until(lambda: not server.metric("latentia_unsaved_changes"))  # noqa: B023
        server.pause(point)
        body = json.dumps({"events": [event(point)]}).encode()
        with server.begin("/events", len(body), body):
            server.wait_at(point)
            if point == "before replace":  # Changes and lists go on during a save.
                server.post("/events", events=[event("during a save")])
                expected["during a save"] += 1
            assert server.post("/recommend", users="user-1")["rows"]
            server.kill()
        server.resume(point)
        expected += {"without an id": 1, point: point != "before append"}
    assert new_events(serve(file).stop()) == expected
    assert not list(file.parent.glob(".*.partial"))


def test_kills_amid_writes_saves_and_refits_lose_and_double_nothing(file, serve):
    acknowledged, in_doubt, numbers = [], [], count()

    def write(server):
        for number in numbers:
            try:
                server.post("/events", events=[event(f"new-{number}", id=number)])
            except (OSError, HTTPException):
                return in_doubt.append(number)
            acknowledged.append(number)
        return None

    for goal in 30, 70, 120:
        server = serve(file, "--save-every", "0.02", "--refit-every", "0.01")
        with ThreadPoolExecutor(3) as pool:
            writers = [pool.submit(write, server) for _ in range(3)]
            try:
                until(lambda: len(acknowledged) > goal and server.tasks("refit"))  # noqa: B023
            finally:
                server.kill()
        assert [writer.result() for writer in writers] == [None] * 3
        assert "failed" not in server.log
    server = serve(file)
    server.post("/events", events=[event(f"new-{number}", id=number) for number in in_doubt])
    assert new_events(server.stop()) == {f"new-{n}": 1 for n in acknowledged + in_doubt}


def test_a_refit_catches_up_and_can_be_killed_or_stopped(file, model, serve):
    (file.parent / "after fit").touch()
    server = serve(file, "--refit-every", "0.01")
    server.wait_at("after fit")
    server.post("/events", events=[event("ann"), event("bo")])
    server.post("/forget", users=["bo", "user-3"])
    server.pause("before fit")
    server.resume("after fit")
    server.wait_at("before fit")
    expected = lt.Recommender().fit(model.data_, start=model)
    expected.update(lt.Interactions(["ann", "bo"], ["item-1"] * 2)).forget(users=["bo", "user-3"])
    users = ["ann", "user-2"]
    assert server.post("/recommend", users=users)["rows"] == rows_of(expected.recommend(users))
    server.post("/events", events=[event("before the kill")])
    server.kill()

    server = serve(file, "--refit-every", "0.01")
    server.post("/events", events=[event("before the stop")])
    saved = server.stop()
    assert new_events(saved) == {"ann": 1, "before the kill": 1, "before the stop": 1}
    assert "user-3" not in saved.user_ids_.tolist()
    assert saved.recommend("ann", where=[("price", "=", 7)]).items.tolist() == ["item-7"]


def test_a_forgotten_user_is_in_no_file_even_after_a_kill(file, serve):
    server, numbers = serve(file), count()
    for name in "first-secret", "second-secret":
        for size in 1, 300, 1, 40:  # Within a page, and over several.
            events = [event(name, id=f"{name} {next(numbers)}") for _ in range(size)]
            server.post("/events", events=[*events, event("ann")])
    assert server.files_with("first-secret") == ["model.journal-wal"]
    assert server.post("/forget", users="first-secret") == {"forgotten": True}
    assert server.files_with("first-secret") == []
    assert server.post("/forget", users="first-secret")["forgotten"] is False
    assert server.post("/events", events=events)["accepted"] == 0

    server.pause("before replace")
    body = b'{"users": "second-secret"}'
    with server.begin("/forget", len(body), body):
        server.wait_at("before replace")
        server.kill()
    server.resume("before replace")
    server = serve(file)
    assert server.files_with("secret") == []
    assert new_events(server.stop(signal.SIGHUP)) == {"ann": 8}


def test_failures_leave_it_serving_and_ids_out_of_the_log(file, serve):
    server = serve(file, "--save-every", "0.02", "--refit-every", "0.01")
    for name in "replace", "fit", "append":
        (file.parent / f"failing {name}").touch()
    server.post("/events", 500, events=[event("private", id=1)])
    server.post("/recommend", 400, users="private", unknown="error")
    server.resume("failing append")
    assert server.post("/events", events=[event("ann", id=1)])["accepted"] == 1
    until(lambda: server.tasks("save", "failed") and server.tasks("refit", "failed"))
    server.post("/forget", 503, users="user-3")
    server.resume("failing replace")
    server.post("/forget", users=["user-3", "private"])
    assert "user-3" not in lt.load(file).user_ids_.tolist()
    assert server.request("GET", "/users/private")[0] == 404
    assert "private" not in server.request("GET", "/metrics")[1]
    assert new_events(server.stop()) == {"ann": 1}
    assert "No space left" in server.log and "refit failed with KeyError" in server.log
    assert "private" not in server.log and "user-" not in server.log


def test_trimming_keeps_later_changes_and_no_byte_of_earlier_ones(tmp_path):
    with closing(Journal(tmp_path / "model")) as journal:
        marks = [journal.append("Events", b"secret" * (1 + n * 97 % 999), []) for n in range(60)]
        last = journal.append("Events", b"later", [])
        journal._database.execute("PRAGMA wal_checkpoint").fetchall()
        journal.trim(marks[-1])
        assert journal.after(marks[-1]) == [(last, "Events", b"later")]
        assert not any(b"secret" in path.read_bytes() for path in tmp_path.iterdir())
        assert {path.stat().st_mode & 0o777 for path in tmp_path.iterdir()} == {0o600}


def test_a_full_journal_refuses_a_change_whole(file):
    with closing(ServedModel(file, 1)) as served:
        served._journal._database.execute("PRAGMA max_page_count = 1")
        with pytest.raises(sqlite3.OperationalError, match="full"):
            served.add([Event("ann", "item-1", id=n) for n in range(500)])
        assert not new_events(served.model)
        assert served.add([Event("ann", "item-1", id=0)]) == [1]


def test_a_damaged_journal_is_refused_and_kept(file):
    with closing(Journal(file)) as journal:
        mark = journal.append("Events", json.dumps({"events": [event("private")]}).encode(), ["1"])
    whole, saved = (path := Path(journal_of(file))).read_bytes(), file.read_bytes()
    texts = b"SQLite", b"digest", b"body", mark.encode(), b"Events", b"private"
    places = [18, 4096, 8192, *map(whole.index, texts)]  # A version, and the kinds of two pages.
    flips = [
        whole[:at] + bytes([whole[at] ^ bit]) + whole[at + 1 :] for at in places for bit in (1, 128)
    ]
    for damaged in whole[:100], whole[:-4096], *flips:
        path.write_bytes(damaged)
        with pytest.raises(lt.ModelFileError, match=r"journal .*(damaged|readonly)") as refusal:
            ServedModel(file, 1)
        assert "rivate" not in str(refusal.value)
        assert (path.read_bytes(), file.read_bytes()) == (damaged, saved)


def test_a_log_that_is_cut_short_gives_whole_changes_in_order(file, tmp_path):
    with closing(Journal(other := tmp_path / "other")) as journal:
        marks = [journal.append("Events", b"x" * 5000, [str(n)]) for n in range(3)]
        main, log = (Path(f"{journal_of(other)}{end}").read_bytes() for end in ("", "-wal"))
    counts = []
    for size in *range(0, len(log), 5000), len(log):
        Path(journal_of(file)).write_bytes(main)
        Path(f"{journal_of(file)}-wal").write_bytes(log[:size])
        with closing(Journal(file)) as journal:
            counts.append(kept := sum(journal.has_seen(str(n)) for n in range(3)))
            assert journal.after("") == [(mark, "Events", b"x" * 5000) for mark in marks[:kept]]
    assert list(dict.fromkeys(counts)) == [0, 1, 2, 3]


def test_a_journal_without_checksums_is_still_replayed(file):
    body = json.dumps({"events": [event("bo")]}).encode()
    with closing(Journal(file)) as journal, journal._database as database:
        database.execute("INSERT INTO changes VALUES (?, 'Events', ?)", ("0" * 32, body))
    ServedModel(file, 1).close()
    assert new_events(lt.load(file)) == {"bo": 1}


def test_a_model_that_it_could_never_save_is_not_served(file, model):
    model.save(file, metadata={"notes": "x" * 999_980})
    with pytest.raises(lt.DataError, match="metadata"):
        ServedModel(file, 1)


def test_a_model_from_elsewhere_takes_the_journals_changes_or_is_refused(file, tmp_path):
    shutil.copy(file, other := tmp_path / "other")
    with closing(ServedModel(other, 1)) as served:
        served.add([Event("ann", "item-1")])
    with closing(Journal(file)) as journal:
        journal.append("Events", json.dumps({"events": [event("bo")]}).encode(), [])
    lt.Baseline().fit(lt.datasets.synthetic(20, 10, 100)).save(file)
    with pytest.raises(lt.ModelFileError, match="cannot take"):
        ServedModel(file, 1)
    other.replace(file)
    ServedModel(file, 1).close()
    assert new_events(lt.load(file)) == {"ann": 1, "bo": 1}


@pytest.mark.parametrize("kind", MODELS.values())
def test_every_model_takes_events_and_refits(kind, tmp_path):
    kind().fit(lt.datasets.synthetic(30, 20, 300)).save(file := tmp_path / "model")
    with closing(ServedModel(file, 1)) as served:
        served.add([Event("ann", 1, rating=4), Event("ann", 2, rating=2)])
        served.refit()
        served.forget(Forget(pairs=[("ann", 1)]))
    assert [row.item for row in lt.load(file).recommend("ann", only_seen=True)] == [2]


def test_a_model_without_its_rows_forgets_but_takes_no_events(tmp_path, capfd):
    file = tmp_path / "model"
    lt.Baseline().fit(lt.datasets.synthetic(20, 10, 100)).save(file, with_ratings=False)
    with closing(ServedModel(file, 1)) as served:
        with pytest.raises(lt.DataError, match="update"):
            served.add([Event(1, 1, rating=3)])
        assert served.forget(Forget(users=1))
    assert 1 not in lt.load(file).user_ids_
    assert "--refit-every" in CommandLine(capfd)(f"serve {file} --port 0 --refit-every 1h", 1).err


@pytest.mark.parametrize("line", ["", "forget {0} --user user-4", "train --start {0} -o {0}"])
def test_no_start_or_command_undoes_the_last_save_of_a_server(file, line, monkeypatch, capfd):
    served, read = ServedModel(file, 1), model_file.reading

    @contextmanager
    def read_as_it_stops(path):
        with read(path) as content:
            yield content
        served.close()

    served.add([Event("ann", "item-1")])
    with monkeypatch.context() as patched:
        patched.setattr(model_file, "reading", read_as_it_stops)
        if line:
            assert "is being served" in CommandLine(capfd)(line.format(file), 1).err
        else:
            with pytest.raises(lt.ModelFileError, match="is being served"):
                ServedModel(file, 1)
    served.close()
    assert new_events(lt.load(file)) == {"ann": 1}


def test_a_rating_without_a_weight_gets_the_mean_whatever_comes_with_it(tmp_path):
    made = lt.datasets.synthetic(20, 10, 100)
    rows = lt.Ratings(made.users, made.items, made.values, weights=[500] * len(made))
    lt.Baseline().fit(rows).save(file := tmp_path / "model")
    with closing(ServedModel(file, 1)) as served:
        served.add([Event(97, 1, rating=4)])
        served.add([Event(98, 1, rating=4), Event(99, 1, rating=4, weight=7)])
    assert lt.load(file).data_.weights[-3:].tolist() == [500, 500, 7]
