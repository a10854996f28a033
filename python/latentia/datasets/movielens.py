"""The MovieLens ratings, downloaded once."""

import os
import sys

from latentia.checks.arguments import one_of
from latentia.data.ratings import Ratings
from latentia.errors import DataError, import_optional
from latentia.io.readers.files import read_ratings

URL = "https://files.grouplens.org/datasets/movielens/"
TERMS = "https://grouplens.org/datasets/movielens/"
# The checksums are those that GroupLens publishes. Its "latest" sets change, so are not offered.
ARCHIVES = {
    "ml-100k": ("md5:0e33842e24a9c977be4e0107933c0723", "ml-100k/u.data"),
    "ml-1m": ("md5:c4d9eecfca2ab87c1945afe126590906", "ml-1m/ratings.dat"),
    "ml-10m": ("md5:ce571fd55effeba0271552578f2648bd", "ml-10M100K/ratings.dat"),
    "ml-20m": ("md5:cd245b17a1ae2cc31bb14903e1204af3", "ml-20m/ratings.csv"),
    "ml-25m": ("md5:6b51fb2759a8657d3bfcbfc42b592ada", "ml-25m/ratings.csv"),
    "ml-32m": ("md5:d472be332d4daa821edc399621853b57", "ml-32m/ratings.csv"),
}


def movielens(name: str = "ml-100k") -> Ratings:
    """A MovieLens set, downloaded once.

    The data belongs to GroupLens (Harper and Konstan 2015), whose terms restrict commercial use
    and redistribution: see https://grouplens.org/datasets/movielens/. The archive is kept in
    the folder `LATENTIA_CACHE`, by default the user's cache.

    Args:
        name: "ml-100k", "ml-1m", "ml-10m", "ml-20m", "ml-25m" or "ml-32m".

    Returns:
        The ratings, with their times.

    Raises:
        DataError: The download failed, or is not the published archive.
        ImportError: The extra `datasets` is not installed.
    """
    import tempfile
    import zipfile

    if isinstance(name, str):
        name = "ml-" + name.lower().removeprefix("ml-")
    checksum, member = ARCHIVES[one_of("name", name, *ARCHIVES)]
    pooch = import_optional("pooch", "latentia[datasets]")
    cache = os.path.expanduser(os.environ.get("LATENTIA_CACHE") or pooch.os_cache("latentia"))
    url = f"{URL}{name}.zip"
    if not os.path.exists(os.path.join(cache, f"{name}.zip")):
        print(f"MovieLens comes with terms of use: see {TERMS}", file=sys.stderr)
    try:
        path = pooch.retrieve(url, checksum, f"{name}.zip", cache, progressbar=sys.stderr.isatty())
    except (OSError, ValueError) as error:
        raise DataError(
            f"could not download {url} ({error}): try again, or put that file in {cache}"
        ) from error
    # Unpacked anew each time: a kept copy has no checksum, and an interruption could cut it short.
    with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(path) as archive:
        return read_ratings(archive.extract(member, folder))
