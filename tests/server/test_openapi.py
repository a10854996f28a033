"""Schemathesis sends what the server's own schema allows and forbids, and checks the answers."""

import os
import subprocess
import sys

import pytest

import latentia as lt

CHECKS = """not_a_server_error status_code_conformance content_type_conformance
    response_schema_conformance negative_data_rejection unsupported_method"""
"""Not that all valid JSON is accepted: the model refuses much, such as an unknown item."""


@pytest.mark.slow
def test_the_server_keeps_to_its_schema(tmp_path, serve):
    made = lt.datasets.synthetic(30, 20, 300)  # Ids from 0, which generated requests often hit.
    model = lt.Recommender().fit(lt.Ratings(made.users, made.items, made.values, range(300)))
    model.set_item_attributes({"item": list(range(20)), "price": list(range(20))})
    model.save(tmp_path / "model")
    server = serve(tmp_path / "model")
    command = [sys.executable, "-m", "schemathesis.cli", "run"]
    command += [
        f"http://127.0.0.1:{server.port}/openapi.json",
        "--checks",
        ",".join(CHECKS.split()),
    ]
    command += ["--seed", "0", "--max-examples", "25", "--generation-database", "none"]
    command += ["--phases", "coverage,fuzzing", "--suppress-health-check", "all"]
    command += ["--request-timeout", "120"]
    direct = os.environ | {"no_proxy": "*"}
    result = subprocess.run(command, cwd=tmp_path, env=direct, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr + server.log
    assert server.metric('latentia_events_total{outcome="accepted"}')
    users = server.metric("latentia_users")
    server.kill()  # Whatever was acknowledged can be replayed, saved and loaded.
    assert len(serve(tmp_path / "model").stop().user_ids_) == users
