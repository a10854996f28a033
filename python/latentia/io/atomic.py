"""Writes a file so that a kill or a full disk leaves the old one whole."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[str]:
    """Gives a temporary path to write to, which takes the place of `path` if all goes well."""
    target = os.path.realpath(path)
    if os.path.exists(target) and not os.path.isfile(target):
        raise OSError(f"{os.fspath(path)} is not a regular file")
    temporary = os.path.join(os.path.dirname(target), f".{os.urandom(6).hex()}.partial")
    try:
        with open(temporary, "xb"):
            mode = os.stat(target if os.path.exists(target) else temporary).st_mode
        os.chmod(temporary, 0o600)
        yield temporary
        with open(temporary, "r+b") as written:
            os.fsync(written.fileno())
        os.chmod(temporary, stat.S_IMODE(mode))
        os.replace(temporary, target)
    finally:
        with suppress(OSError):
            os.unlink(temporary)
