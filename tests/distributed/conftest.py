"""A real cluster of worker processes, and ratings for it."""

import gc

import dask
import pytest
from cluster_tools import BLOCK, SHARD, start, table_of, write
from distributed import Client

import latentia as lt
from latentia.distributed import pieces, shards
from latentia.training.sgd import defaults


@pytest.fixture(scope="module")
def pair():
    # A while after a death, a cluster closes that worker for good if it happens to be down again.
    patient = dask.config.set({"distributed.deploy.lost-worker-timeout": "1h"})
    with patient, start(2) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


@pytest.fixture
def client(pair):
    pair.wait_for_workers(2, timeout=120)
    yield pair
    for _ in range(100):  # Futures are released on the client's own thread.
        if pair.nthreads() and not pair.futures:
            return
        gc.collect()
    pytest.fail(f"the workers were left with {list(pair.futures)}")


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    """A grid of 16 x 16, several pieces and several shards, from 20,000 ratings."""
    monkeypatch.setattr(defaults, "LEAST_BLOCK", BLOCK)
    monkeypatch.setattr(shards, "_SHARD", SHARD)
    monkeypatch.setattr(pieces, "_PIECE", 6000)
    monkeypatch.setattr(defaults, "FEWEST_RATINGS", 10**9)


@pytest.fixture(scope="module")
def ratings():
    return lt.datasets.synthetic(600, 400, 20_000)


@pytest.fixture(scope="module")
def source(ratings, tmp_path_factory):
    return write(tmp_path_factory.mktemp("source") / "ratings.parquet", table_of(ratings))
