"""The SQLite file beside a served model: changes that its file lacks, and the ids of events.

Each change has a random mark, and a saved model names the last one that it includes. A count would
be misread by a model that comes from another journal, which a mark cannot be. A mark ends with a
checksum of its change, since SQLite keeps none once a page has left its log.
"""

import hashlib
import os
import sqlite3
import zlib
from collections.abc import Iterable
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from latentia.errors import ModelFileError
from latentia.io.atomic import journal_of

# The exclusive lock lasts as long as the connection. It tells other processes that the model is
# served, and keeps out a second connection, which could damage the log before SQLite 3.51.3.
_SETUP = """
    PRAGMA locking_mode = EXCLUSIVE;
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;
    PRAGMA fullfsync = ON;
    PRAGMA secure_delete = ON;
    PRAGMA temp_store = MEMORY;
    CREATE TABLE IF NOT EXISTS changes (mark TEXT, kind TEXT, body BLOB);
    CREATE TABLE IF NOT EXISTS event_ids (digest BLOB PRIMARY KEY) WITHOUT ROWID;
    DELETE FROM changes WHERE 0;  -- It fails if the file cannot be written.
"""
_APPEND = "INSERT INTO changes VALUES (?, ?, ?)"
MARK_LENGTH, _RANDOM_DIGITS = 40, 32
_DAMAGE = None, sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB
"""The codes of errors that a damaged file gives. Those that Python raises itself have none."""


class Entry(NamedTuple):
    mark: str
    kind: str
    body: bytes

    def signed(self) -> "Entry":
        """With the checksum after the random part of its mark."""
        start = self.mark[:_RANDOM_DIGITS]
        checksum = zlib.crc32(self.body, zlib.crc32(f"{start}{self.kind}".encode()))
        return self._replace(mark=f"{start}{checksum:08x}")

    def is_intact(self) -> bool:
        """The first journals had marks without a checksum."""
        has_types = tuple(map(type, self)) == (str, str, bytes)
        return has_types and (len(self.mark) == _RANDOM_DIGITS or self == self.signed())


def _digest(event_id: str) -> bytes:
    """An event's id may have its user's in it, and is kept after that user is forgotten."""
    return hashlib.blake2b(event_id.encode(), digest_size=16).digest()


class Journal:
    """Any thread may use it, but only one at a time."""

    def __init__(self, model_file: Path) -> None:
        path = journal_of(model_file)
        try:
            with suppress(FileExistsError):  # It holds events, so only its owner may read it.
                os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))
            self._database = sqlite3.connect(path, timeout=0, check_same_thread=False)
            try:
                self._database.executescript(_SETUP)
                self._check()
            except BaseException:
                self.close()
                raise
        except (OSError, sqlite3.Error, UnicodeDecodeError) as error:
            if (code := getattr(error, "sqlite_errorcode", None)) == sqlite3.SQLITE_BUSY:
                raise ModelFileError(
                    f"{model_file} is being served: send changes to the server's /events or "
                    "/forget, or stop it first"
                ) from None
            if code in _DAMAGE and not isinstance(error, OSError):  # The text could name a user.
                raise ModelFileError(
                    f"the journal {path} is damaged: restore it, or delete {path}* to drop the "
                    "changes since the last save and the ids of earlier events"
                ) from None
            reason = getattr(error, "strerror", None) or error
            raise ModelFileError(f"cannot open the journal {path}: {reason}") from error

    def _check(self) -> None:
        self.has_seen("")  # It fails if the table's own description is damaged.
        is_sound = self._database.execute("PRAGMA quick_check(1)").fetchall() == [("ok",)]
        if not is_sound or not all(map(Entry.is_intact, self.after(""))):
            raise sqlite3.DatabaseError

    def has_seen(self, event_id: str) -> bool:
        query = "SELECT 1 FROM event_ids WHERE digest = ?"
        return self._database.execute(query, [_digest(event_id)]).fetchone() is not None

    def append(self, kind: str, body: bytes, event_ids: Iterable[str]) -> str:
        """Gives the change's mark, once it is on the disk."""
        entry = Entry(os.urandom(_RANDOM_DIGITS // 2).hex(), kind, body).signed()
        with self._database as database:
            database.execute(_APPEND, entry)
            database.executemany("INSERT INTO event_ids VALUES (?)", zip(map(_digest, event_ids)))
        return entry.mark

    def after(self, mark: str) -> list[Entry]:
        """The changes that follow a mark, or all if it is not among them."""
        query = """SELECT mark, kind, body FROM changes
            WHERE rowid > coalesce((SELECT rowid FROM changes WHERE mark = ?), 0) ORDER BY rowid"""
        return [Entry(*row) for row in self._database.execute(query, [mark])]

    def trim(self, mark: str) -> None:
        """Remove the changes up to a mark, and leave none of their bytes in any file."""
        later = self.after(mark)
        with self._database as database:
            # `secure_delete` zeroes the pages that are freed. One that stayed in use could keep
            # stale copies of rows that it once held, so the whole table is emptied.
            database.execute("DELETE FROM changes")
            database.executemany(_APPEND, later)
        self._database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()

    def close(self) -> None:
        self._database.close()


def refuse_served(model_file: Path) -> None:
    """Refuse to replace a file that a server would overwrite, or would replay changes into."""
    with closing(Journal(model_file)) as journal:
        if journal.after(""):
            raise ModelFileError(
                f"the server of {model_file} ended before it saved: start and stop `latentia "
                f"serve` to take in its changes, or delete {journal_of(model_file)}* to drop them"
            )
