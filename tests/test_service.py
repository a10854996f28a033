"""The example of a web service, with reads and updates at once."""

import json
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

import pytest

import latentia as lt

SERVICE = Path(__file__).parents[1] / "examples" / "service.py"


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGINT")
def test_it_serves_whole_lists_and_loses_no_update(tmp_path):
    lt.Recommender().fit(lt.datasets.synthetic(60, 40, 900)).save(path := tmp_path / "model")

    def call(method, where, body=None):
        with closing(HTTPConnection("127.0.0.1", port, timeout=30)) as connection:
            connection.request(method, where, body and json.dumps(body))
            response = connection.getresponse()
            return response.status, json.load(response)

    def visit(n):
        assert call("POST", f"/users/new{n}", {n: 5, n + 1: 4}) == (200, None)
        status, rows = call("GET", f"/users/new{n}?n=40")
        assert status == 200 and {row["item"] for row in rows} == set(range(40)) - {n, n + 1}

    def hear_ctrl_c():  # A job in the background inherits that it is ignored.
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    command = [sys.executable, SERVICE, path, "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, preexec_fn=hear_ctrl_c) as service:
        try:
            port = int(service.stdout.readline().rpartition(b":")[2])
            with ThreadPoolExecutor(4) as pool:
                list(pool.map(visit, range(24)))
            assert call("DELETE", "/users/new3")[0] == 200
            assert call("POST", "/users/1", {"2": "good"})[0] == 400
        finally:
            service.send_signal(signal.SIGINT)
    assert set(lt.load(path).user_ids_[60:]) == {f"new{n}" for n in range(24)} - {"new3"}
