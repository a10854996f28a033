import hashlib
import importlib
import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from latentia.errors import DataError

module = importlib.import_module("latentia.datasets.movielens")


@pytest.fixture
def requests(tmp_path, monkeypatch):
    """The paths asked of a local server that gives one made-up archive for every name."""
    content, asked = io.BytesIO(), []
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("ml-1m/ratings.dat", "7::10::5::978300760\n7::11::3::978302109\n")

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(content.getvalue())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        checksum = "md5:" + hashlib.md5(content.getvalue()).hexdigest()
        monkeypatch.setitem(module.ARCHIVES, "ml-1m", (checksum, "ml-1m/ratings.dat"))
        monkeypatch.setattr(module, "URL", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("LATENTIA_CACHE", str(tmp_path))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield asked
        server.shutdown()


def test_downloads_once_and_points_to_the_terms(requests, capsys):
    assert module.movielens("ml-1m").values.tolist() == [5, 3]
    assert module.TERMS in capsys.readouterr().err
    assert module.movielens("1M").items.tolist() == [10, 11]
    assert requests == ["/ml-1m.zip"]


def test_a_wrong_archive_is_not_kept(requests, tmp_path):
    with pytest.raises(DataError, match="hash"):
        module.movielens("ml-100k")
    assert not list(tmp_path.iterdir())


def test_an_unknown_name_lists_the_known(requests):
    with pytest.raises(DataError, match="'ml-100k', 'ml-1m'"):
        module.movielens("ml-2m")
