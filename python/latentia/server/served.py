"""A model, its file and its journal, kept in step.

A change is made on a copy of the model, which checks it. Then it is journalled, and only then do
readers see it. So the file and the journal's later changes always add up to what was acknowledged.
"""

import os
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from latentia.errors import DataWarning, LatentiaError, ModelFileError
from latentia.io.atomic import journal_of, remove_partial_files
from latentia.lifecycle.settings import thread_count
from latentia.loading import load
from latentia.models.base.model import Model
from latentia.models.base.serving import state
from latentia.server.changes import KINDS, Change, Event, Events, Forget
from latentia.server.journal import MARK_LENGTH, Journal

MARK = "latentia.journal"
"""The key in a file's metadata for the mark of the last change that it includes."""
_CATCH_UP_ROUNDS = 3
"""Rounds of replaying missed changes after a refit, before the last round, which blocks writers."""


def _warm_up(model: Model) -> None:
    """A list and an update that are thrown away build the tables that requests would wait for."""
    fitted = state(model)
    user, item = fitted.users.labels.item(0), fitted.items.labels.item(0)
    with suppress(LatentiaError, DataWarning):  # It may have no rows.
        model.recommend(user)
        Events([Event(user, item, rating=fitted.scale and fitted.scale.high)]).applied(model)


class ServedModel:
    def __init__(self, path: Path, threads: int | None) -> None:
        self._path = path
        self.unsaved = 0
        """The number of changes that only the journal has."""
        self._missed: list[Change] | None = None
        """The changes since the running refit began."""
        self._changing, self._saving = threading.Lock(), threading.Lock()
        if not os.path.exists(journal_of(path)):
            load(path)  # Fail before making a journal for a file that is not a model.
        # The journal's lock comes first: until then, a server that is stopping may save the file.
        self._journal = Journal(path)
        try:
            self.model: Model = load(path).set_params(threads=threads)
            """It is replaced and never changed, so any thread may read it."""
            self._saved: Model = self.model
            self._threads = thread_count(self.model)
            self._mark = str(self.model.metadata_.get(MARK))
            # Metadata that leaves no room for a mark would make every save fail.
            state(self.model).with_metadata(self.model.metadata_ | {MARK: " " * MARK_LENGTH})
            remove_partial_files(path)  # They would keep users who are forgotten later.
            self._replay()
            _warm_up(self.model)
        except BaseException:
            self._journal.close()
            raise

    def _replay(self) -> None:
        for mark, kind, body in self._journal.after(self._mark):
            try:
                self.model = msgspec.json.decode(body, type=KINDS[kind]).applied(self.model)
            except (LatentiaError, msgspec.DecodeError, KeyError):  # The text could name a user.
                raise ModelFileError(
                    f"the journal beside {self._path} has changes that this model cannot take: put "
                    "back the model that was served, or delete the journal to drop them"
                ) from None
            self._mark, self.unsaved = mark, self.unsaved + 1
        if not self.save():  # A kill may have come between a save and its trimming.
            self._journal.trim(self._mark)

    def _commit(self, model: Model, change: Change, event_ids: set[str]) -> None:
        body = msgspec.json.encode(change)
        self._mark = self._journal.append(type(change).__name__, body, event_ids)
        self.model, self.unsaved = model, self.unsaved + 1
        if self._missed is not None:
            self._missed.append(change)

    def add(self, *requests: list[Event]) -> list[int]:
        """Take in all requests as one change. Gives the number of new events in each."""
        with self._changing:
            new, places, counts, ids = [], [], [0] * len(requests), set[str]()
            for request, events in enumerate(requests):
                for place, event in enumerate(events):
                    if event.id is not None:
                        if (id_ := str(event.id)) in ids or self._journal.has_seen(id_):
                            continue
                        ids.add(id_)
                    new.append(msgspec.structs.replace(event, id=None))
                    places.append(place)
                    counts[request] += 1
            if new:
                self._commit((change := Events(new)).applied(self.model, places), change, ids)
        return counts

    def forget(self, change: Forget) -> bool:
        """Whether anything was deleted. On return, it is gone from the file and the journal."""
        with self._changing:
            model = change.applied(self.model)
            if had := state(model) is not state(self.model):
                self._commit(model, change, set())
        self.save()
        return had

    def save(self) -> bool:
        """Whether there was anything to save. Changes go on while the file is written."""
        with self._saving:
            with self._changing:
                model, mark, count = self.model, self._mark, self.unsaved
            if model is self._saved:
                return False
            has_rows = state(model).histories.has_rows
            model.save(self._path, has_rows, metadata=model.metadata_ | {MARK: mark})
            with self._changing:
                self._journal.trim(mark)
                self._saved, self.unsaved = model, self.unsaved - count
        return True

    def refit(self) -> None:
        """Fit the model's own rows, and then take in the changes that came meanwhile."""
        missed: list[Change] = []

        def caught_up(model: Model) -> Model:
            for _ in range(len(missed)):
                model = missed.pop(0).applied(model)
            return model

        try:
            with self._changing:
                start, self._missed = self.model, missed
            unfitted: Any = type(start)(threads=self._threads, progress=False)
            model = unfitted.fit(start.data_, start=start)
            if time_term := state(model).time_term:  # Or the first request for it would wait.
                time_term.chosen(self._threads)
            _warm_up(model)
            for _ in range(_CATCH_UP_ROUNDS):
                model = caught_up(model)
            with self._changing:
                self.model = caught_up(model)
        finally:
            with self._changing:
                self._missed = None

    def close(self) -> None:
        try:
            self.save()
        finally:
            with self._changing:
                self._journal.close()
