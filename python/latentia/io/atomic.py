"""Writes a file so that a kill or a full disk leaves the old one whole, and no part of the new.

Signals belong to the program, and no handler is set here. On Linux the new file has no name until
it is whole, so the system removes it however the process ends. Elsewhere it has a hidden name.
"""

import glob
import os
import stat
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO

_OPEN_FILES = "/proc/self/fd"


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[str]:
    """Gives a path to open and write, whose content takes the place of `path` if all goes well.

    The writer must not rename it, or put files beside it.
    """
    target = os.path.realpath(os.path.expanduser(path))
    if os.path.exists(target) and not os.path.isfile(target):
        raise OSError(f"{os.fspath(path)} is not a regular file")
    folder = os.path.dirname(target)
    hidden = f"{_hidden_prefix(target)}{os.urandom(6).hex()}.partial"
    nameless = _open_nameless(folder)
    try:
        with open(hidden, "xb") if nameless is None else open(nameless, "wb") as file:
            temporary = hidden if nameless is None else f"{_OPEN_FILES}/{nameless}"
            mode = os.stat(target if os.path.exists(target) else temporary).st_mode
            os.chmod(temporary, 0o600)
            yield temporary
            os.fsync(file.fileno())
            os.chmod(temporary, stat.S_IMODE(mode))
            if nameless is not None:
                # Only with a descriptor does Python follow the link. An absolute path ignores it.
                os.link(temporary, hidden, src_dir_fd=nameless)
        os.replace(hidden, target)
    finally:
        with suppress(OSError):
            os.unlink(hidden)
    _sync_folder(folder)


def _hidden_prefix(target: str) -> str:
    """It has a checksum of the name, which itself may leave no room for more."""
    folder, name = os.path.split(target)
    return os.path.join(folder, f".{zlib.crc32(os.fsencode(name)):08x}")


def remove_partial_files(path: str | os.PathLike[str]) -> None:
    """Those that kills left of one file. Nothing may be writing it."""
    prefix = _hidden_prefix(os.path.realpath(os.path.expanduser(path)))
    for partial in glob.glob(f"{glob.escape(prefix)}*.partial"):
        os.unlink(partial)


def journal_of(path: str | os.PathLike[str]) -> str:
    """Where a server keeps the changes that a model's file lacks."""
    return os.path.realpath(os.path.expanduser(path)) + ".journal"


def _sync_folder(folder: str) -> None:
    """Make a rename survive a power cut. Windows and some file systems cannot sync a folder."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _open_nameless(folder: str) -> int | None:
    """None where the system or the file system, such as NFS, has no files without a name."""
    if sys.platform == "linux" and os.path.isdir(_OPEN_FILES):
        with suppress(OSError):
            return os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666)
    return None


@contextmanager
def exclusive(
    path: str | os.PathLike[str], on_wait: Callable[[], None] = lambda: None
) -> Iterator[None]:
    """Processes that read a file and then replace it take turns, so that no change is lost."""
    path = os.path.expanduser(path)
    if sys.platform == "win32" or not os.path.isfile(path):
        yield
        return
    import fcntl

    while True:
        with _open_to_lock(path) as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                on_wait()
                fcntl.flock(file, fcntl.LOCK_EX)
            # The process that held the lock before may have replaced the file.
            if os.path.samestat(os.fstat(file.fileno()), os.stat(path)):
                yield
                return


def _open_to_lock(path: str) -> IO[bytes]:
    """NFS grants an exclusive lock only on a file that is open for writing. Nothing is written."""
    with suppress(OSError):
        return open(path, "r+b")
    with suppress(OSError):  # A read-only file can still be replaced, and its owner can open it.
        mode = stat.S_IMODE(os.stat(path).st_mode)
        os.chmod(path, mode | stat.S_IWUSR)
        try:
            return open(path, "r+b")
        finally:
            os.chmod(path, mode)
    return open(path, "rb")  # Enough on a local disk.
