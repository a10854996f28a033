"""Other libraries, each with its input prepared ahead so that only its fit is timed."""

import ctypes as c
import functools
import os

import numpy as np

import latentia as lt
from latentia.kernels.arrays import UNKNOWN
from latentia.training.trials.validation import HeldOut
from timing import Absent


def factor_rmse(train, test, predict):
    """`predict` takes codes. An unknown id gets the mean, and all is clipped as ours is."""
    held = HeldOut(test, train.user_side.ids, train.item_side.ids)
    known = (held.users != UNKNOWN) & (held.items != UNKNOWN)
    predicted = np.full(len(test), train.values.mean())
    predicted[known] = predict(held.users[known], held.items[known])
    if np.isnan(predicted).any():  # The peer has diverged.
        return np.inf
    return lt.rmse(test.values, predicted.clip(train.values.min(), train.values.max()))


def _structure(**fields):
    return type("Structure", (c.Structure,), {"_fields_": list(fields.items())})


_Problem = _structure(m=c.c_int, n=c.c_int, nnz=c.c_longlong, R=c.c_void_p)
_Parameters = _structure(
    **dict.fromkeys(["fun", "k", "nr_threads", "nr_bins", "nr_iters"], c.c_int),
    **dict.fromkeys(["p1", "p2", "q1", "q2", "eta", "alpha", "c"], c.c_float),
    **dict.fromkeys(["do_nmf", "quiet", "copy_data"], c.c_bool),
)
_Model = _structure(
    **dict.fromkeys(["fun", "m", "n", "k"], c.c_int),
    b=c.c_float,
    **dict.fromkeys("PQ", c.POINTER(c.c_float)),
)


@functools.cache
def _libmf():
    if "LIBMF_LIB" not in os.environ:
        raise Absent("set LIBMF_LIB to LIBMF's shared library, built with AVX")
    c.CDLL("libgomp.so.1", c.RTLD_GLOBAL)
    library = c.CDLL(os.environ["LIBMF_LIB"])
    library.mf_get_default_param.restype = _Parameters
    library.mf_train.restype = c.POINTER(_Model)
    library.mf_train.argtypes = [c.POINTER(_Problem), _Parameters]
    return library


class Libmf:
    def __init__(self, train):
        self.library, self.train, self.model = _libmf(), train, None
        self.nodes = np.empty(len(train), [("u", "i4"), ("v", "i4"), ("r", "f4")])
        self.nodes["u"], self.nodes["v"] = train.user_side.codes, train.item_side.codes
        self.nodes["r"] = train.values

    def fit(self, factors, epochs, threads, penalty=0.05, **others):
        if self.model:
            self.library.mf_destroy_model(c.byref(self.model))
        settings = self.library.mf_get_default_param()
        given = {"k": factors, "nr_iters": epochs, "nr_threads": threads, "quiet": True}
        for name, value in (given | {"p2": penalty, "q2": penalty} | others).items():
            setattr(settings, name, value)
        train = self.train
        problem = _Problem(train.n_users, train.n_items, len(train), self.nodes.ctypes.data)
        self.model = self.library.mf_train(problem, settings)
        return self

    def rmse(self, test):
        model = self.model.contents
        p = np.ctypeslib.as_array(model.P, (model.m, model.k))
        q = np.ctypeslib.as_array(model.Q, (model.n, model.k))
        return factor_rmse(self.train, test, lambda u, i: np.einsum("ij,ij->i", p[u], q[i]))


def triples(ratings):
    columns = ratings.users.tolist(), ratings.items.tolist(), ratings.values.tolist()
    return list(zip(*columns, strict=True))


def surprise_trainset(train):
    import pandas as pd
    import surprise

    reader = surprise.Reader(rating_scale=(train.values.min(), train.values.max()))
    return surprise.Dataset.load_from_df(pd.DataFrame(triples(train)), reader).build_full_trainset()


def surprise_rmse(predictions):
    return lt.rmse([p.r_ui for p in predictions], [p.est for p in predictions])


def one_hot(train, ratings):
    """Rows for a factorization machine: a column for each training user and item."""
    from scipy.sparse import csr_matrix

    held = HeldOut(ratings, train.user_side.ids, train.item_side.ids)
    codes = np.column_stack((held.users, held.items)).astype(np.int64)
    rows, sides = np.nonzero(codes != UNKNOWN)
    columns = codes[rows, sides] + sides * train.n_users
    shape = len(ratings), train.n_users + train.n_items
    return csr_matrix((np.ones(len(rows)), (rows, columns)), shape)
