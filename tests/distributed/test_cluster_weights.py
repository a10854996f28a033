"""A cluster takes no weights of ratings, and ignores none without saying so."""

import warnings

import pytest
from cluster_tools import SMALL, write

import latentia as lt
from latentia.distributed import fit


def test_weights_are_refused_or_pointed_out(client, tmp_path):
    data = lt.datasets.synthetic(30, 20, 300)
    path = write(tmp_path / "ratings.parquet", data.with_weights(data.values).arrays())
    with pytest.raises(lt.DataError, match="a cluster takes no weights of ratings"):
        fit(lt.BiasedMF(**SMALL), path, client, weight="weight")
    with pytest.warns(lt.DataWarning, match="whatever its 'weight'"):
        fit(lt.BiasedMF(**SMALL), path, client)
    with warnings.catch_warnings(action="error", category=lt.DataWarning):
        for kind in lt.BiasedMF, lt.ImplicitMF:
            fit(kind(**SMALL), path, client, rating="rating", weight=False)
