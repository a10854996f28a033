"""What the tests on a cluster share."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from distributed import LocalCluster

import latentia as lt

SMALL = {"factors": 6, "epochs": 4}
TWO_KINDS = lt.BiasedMF, lt.ImplicitMF
BLOCK, SHARD = 50, 7000


def start(count):
    return LocalCluster(
        n_workers=count,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        silence_logs=50,
    )


def table_of(ratings):
    return pa.table({"user": ratings.users, "item": ratings.items, "rating": ratings.values})


def write(path, table):
    pq.write_table(pa.table(table), path, row_group_size=3000)
    return path


def saved(model, folder):
    model.save(folder / "model")
    return (folder / "model").read_bytes()


def assert_same(model, local):
    for name in "user_ids", "item_ids", "user_biases", "item_biases":
        assert getattr(model, f"{name}_").tolist() == getattr(local, f"{name}_").tolist()
    assert model.user_factors_.tobytes() == local.user_factors_.tobytes()
    assert model.item_factors_.tobytes() == local.item_factors_.tobytes()
    assert model.offset_ == local.offset_
    assert model.history_.train_rmse == local.history_.train_rmse
    assert model.history_.train_mae == local.history_.train_mae
    assert model.history_.loss == pytest.approx(local.history_.loss, rel=1e-12)
