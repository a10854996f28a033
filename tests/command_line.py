"""Runs commands in this process."""

import json
import shlex

from latentia.cli import run


class CommandLine:
    def __init__(self, capfd):
        self.capfd = capfd

    def __call__(self, line, status=0):
        assert run(shlex.split(line)) == status, self.capfd.readouterr()
        return self.capfd.readouterr()

    def rows(self, line):
        return list(map(json.loads, self(f"{line} --format jsonl").out.splitlines()))
