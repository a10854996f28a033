import sys

import pytest
from servers import Server, shop

import latentia as lt

collect_ignore_glob = ["*"] * (sys.platform == "win32")  # The tests send POSIX signals.


@pytest.fixture(scope="session")
def model():
    items = [f"item-{n}" for n in range(40)]
    attributes = {"item": items, "price": list(range(40)), "shelf": list("abcd") * 10}
    return lt.Recommender().fit(shop()).set_item_attributes(attributes)


@pytest.fixture
def file(model, tmp_path):
    model.save(tmp_path / "model", metadata={"owner": "shop"})
    return tmp_path / "model"


def _starter(tmp_path_factory):
    servers, bytecode = [], tmp_path_factory.getbasetemp() / "bytecode"

    def start(*arguments, **options):
        servers.append(Server(bytecode, *arguments, **options))
        return servers[-1].wait_until_ready()

    yield start
    for server in servers:
        server.kill()


serve = pytest.fixture(_starter, name="serve")
serve_for_all = pytest.fixture(_starter, name="serve_for_all", scope="module")
