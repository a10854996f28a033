"""Runs `latentia serve` as a process on loopback, and talks to it."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import time
from contextlib import closing
from http.client import HTTPConnection

import latentia as lt

PATIENCE = 120
"""Seconds after which a test gives up. None depends on how long anything takes."""
JSON = {"Content-Type": "application/json"}

_PAUSING = """
import os, sys, time
import latentia as lt
from latentia.cli import main
from latentia.server import limits
from latentia.io.journal import Journal

def pausing(owner, name):
    call = getattr(owner, name)

    def pause(when):
        if os.path.exists(point := f"{when} {name}"):
            open(point + " reached", "w").close()
            while os.path.exists(point):
                time.sleep(0.005)

    def paused(*arguments, **options):
        pause("before")
        if os.path.exists(f"failing {name}"):
            raise OSError(28, "No space left on device") if owner is os else KeyError("private")
        result = call(*arguments, **options)
        pause("after")
        return result

    setattr(owner, name, paused)

for place in (Journal, "append"), (os, "replace"), (Journal, "trim"), (lt.Recommender, "fit"):
    pausing(*place)
"""
"""The command, which waits at a point, such as "before trim", while a file of that name exists."""


def shop():
    made = lt.datasets.synthetic(60, 40, 900)
    users, items = [f"user-{n}" for n in made.users], [f"item-{n}" for n in made.items]
    return lt.Interactions(users, items, times=range(1_700_000_000, 1_700_000_000 + len(made)))


def rows_of(result):
    return [row._asdict() for row in result]


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return result


class Server:
    def __init__(self, bytecode, model_file, *options, token=None, changed_limits=None):
        self.file, self.folder = model_file, model_file.parent
        self.headers = JSON | ({"Authorization": f"Bearer {token}"} if token else {})
        program = _PAUSING + f"vars(limits).update({changed_limits or {}})\nmain()"
        command = [sys.executable, "-c", program, "serve", model_file, "--port", "0", *options]
        environment = {name: v for name, v in os.environ.items() if name != "LATENTIA_TOKEN"}
        if environment.pop("PYTHONDONTWRITEBYTECODE", None):  # Compiling takes most of a start.
            environment["PYTHONPYCACHEPREFIX"] = str(bytecode)
        with open(self.folder / "log", "w") as log:
            self.process = subprocess.Popen(
                command, cwd=self.folder, env=environment, stdout=log, stderr=log
            )

    def wait_until_ready(self):
        address = r"at http://127\.0\.0\.1:(\d+)\n"
        until(lambda: re.search(address, self.log) or self.process.poll() is not None)
        assert self.process.poll() is None, self.log
        self.port = int(re.search(address, self.log)[1])
        return self

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def request(self, method, path, body=None, headers=None):
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)) as connection:
            connection.request(method, path, body, self.headers if headers is None else headers)
            response = connection.getresponse()
            return response.status, response.read().decode()

    def post(self, path, status=200, **body):
        given, text = self.request("POST", path, json.dumps(body))
        assert given == status, text
        return json.loads(text)

    def begin(self, path, length, start=b""):
        """A connection that has sent the headers of a request, and the start of its body."""
        connection = socket.create_connection(("127.0.0.1", self.port), PATIENCE)
        headers = f"Host: localhost\r\nContent-Type: application/json\r\nContent-Length: {length}"
        connection.sendall(f"POST {path} HTTP/1.1\r\n{headers}\r\n\r\n".encode() + start)
        return connection

    def metric(self, name):
        found = re.search(f"^{re.escape(name)} (.*)", self.request("GET", "/metrics")[1], re.M)
        return float(found[1]) if found else 0

    def tasks(self, task, outcome="done"):
        return self.metric(f'latentia_tasks_total{{outcome="{outcome}",task="{task}"}}')

    def pause(self, point):
        (self.folder / f"{point} reached").unlink(missing_ok=True)
        (self.folder / point).touch()

    def wait_at(self, point):
        until((self.folder / f"{point} reached").exists)

    def resume(self, point):
        (self.folder / point).unlink()

    def files_with(self, text):
        return [path.name for path in self.folder.iterdir() if text.encode() in path.read_bytes()]

    def stop(self, number=signal.SIGTERM):
        """Gives the model as the server left it."""
        self.process.send_signal(number)
        assert self.process.wait(PATIENCE) == 0, self.log
        return lt.load(self.file)

    def kill(self):
        self.process.kill()
        self.process.wait()
