"""Koren's models (2008), which add terms for what a user has rated."""

from dataclasses import dataclass, replace

from latentia.checks import settings as checks
from latentia.checks.arguments import flag
from latentia.checks.settings import Amounts, ByCount, Penalties
from latentia.lifecycle.settings import setting
from latentia.models.base.attributes import FactorAttributes
from latentia.models.base.sgd import SgdModel
from latentia.scoring.defaults import SHRINKAGE
from latentia.training.baseline import DAMPING
from latentia.training.sgd.config import SgdDefaults


@dataclass(kw_only=True, eq=False, repr=False)
class SVDpp(SgdModel, FactorAttributes):
    """SVD++, which also learns from which items a user chose to rate.

        prediction = mu + b_u + b_i + q_i . z_u      e = r - prediction
        z_u = p_u + sum(y_j for j in R(u)) / sqrt(n_u)
        p += g (e q - l p)      q += g (e z - l q)      b += g (e - l b)
        y_j += g (e q / sqrt(n_u) - l y_j) for every j in R(u)

    With `interactions=`, `R(u)` and `n_u` take in those too.

    Args:
        factors: The length of `p` and `q`.
        epochs: Passes over the ratings.
        learning_rate: `g`. A given rate is constant unless `decay` is given too.
        regularization: `l`: a number or a `ByCount`, or a pair of them for users and items.
        bias_learning_rate: `g` for the biases; a given `learning_rate` stands for it.
        bias_regularization: `l` for the biases; a given `regularization` stands for it.
        implicit_learning_rate: `g` for `y`; a given `learning_rate` stands for it.
        implicit_regularization: `l` for `y`; a given `regularization` stands for it.
        decay: A factor on the rates for each epoch, or "linear", down to a twentieth.
        init: "normal"; "uniform"; "mean", whose first predictions are the mean rating; or "biases",
            which is normal but for one constant factor on each side.
        init_scale: The size of the start's noise.
        tol: Stop once an epoch lowers the loss by less than this share.
        patience: Stop after this many epochs with no lower validation error, and keep the best.
        hogwild: Let threads race, which gives up reproducible results. Without it, epochs run on
            one thread.
        scale, seed, threads, progress: As for every `RatingModel`.

    Example:
        >>> model = lt.SVDpp().fit(lt.datasets.synthetic(50, 30, 600))
        >>> 1 <= model.predict(7, 12) <= 5
        True
    """

    factors: int | None = setting(checks.factors)
    epochs: int | None = setting(checks.epochs)
    learning_rate: float | None = setting(checks.amount)
    regularization: Penalties | None = setting(checks.penalties)
    bias_learning_rate: float | None = setting(checks.amount)
    bias_regularization: Penalties | None = setting(checks.penalties)
    implicit_learning_rate: float | None = setting(checks.amount)
    implicit_regularization: float | None = setting(checks.amount)
    decay: float | str | None = setting(checks.decay)
    init: str | None = setting(checks.init)
    init_scale: float | None = setting(checks.amount)
    tol: float | None = setting(checks.amount)
    patience: int | None = setting(checks.epochs)
    hogwild: bool = setting(flag, False)

    takes_features = takes_interactions = True
    sgd_defaults = SgdDefaults(
        factors=32, rate=0.02, bias_rate=0.02, penalty=ByCount(0.035, 2), implicit_rate=0.012
    )


@dataclass(kw_only=True, eq=False, repr=False)
class NeighborhoodModel(SgdModel):
    """Item neighbours with learned weights `w` and offsets `c`.

    With `K` the items that u rated among the `neighbors` most like i, and `d` a rating less its
    fixed baseline estimate:

        prediction = mu + b_u + b_i + sum(d_uj w_ij + c_ij for j in K) / sqrt(|K|)
        e = r - prediction      b += g (e - l b)
        w_ij += g (e d_uj / sqrt(|K|) - l w_ij)      c_ij += g (e / sqrt(|K|) - l c_ij)

    Args:
        epochs: Passes over the ratings.
        learning_rate: `g`. A given rate is constant unless `decay` is given too.
        regularization: `l`: a number or a `ByCount`, or a pair of them for users and items.
        bias_learning_rate: `g` for the biases; a given `learning_rate` stands for it.
        bias_regularization: `l` for the biases; a given `regularization` stands for it.
        neighbors: How many of the most similar items each item has weights for.
        neighbor_learning_rate: `g` for `w` and `c`: one number, or a pair.
        neighbor_regularization: `l` for `w` and `c`: one number, or a pair.
        similarity: The correlation of the deviations from the "baseline"; "pearson"; or "cosine".
        shrinkage: With `c` ratings in common, a similarity keeps `(c - 1) / (c - 1 + shrinkage)`.
        baseline_damping: Damps the baseline's means: one number, or a pair for users and items.
        decay: A factor on the rates for each epoch, or "linear", down to a twentieth.
        tol: Stop once an epoch lowers the loss by less than this share.
        patience: Stop after this many epochs with no lower validation error, and keep the best.
        hogwild: Let threads race, which gives up reproducible results. Without it, epochs run on
            one thread.
        scale, seed, threads, progress: As for every `RatingModel`.

    Example:
        >>> model = lt.NeighborhoodModel().fit(lt.datasets.synthetic(50, 30, 600))
        >>> 1 <= model.predict(7, 12) <= 5
        True
    """

    epochs: int | None = setting(checks.epochs)
    learning_rate: float | None = setting(checks.amount)
    regularization: Penalties | None = setting(checks.penalties)
    bias_learning_rate: float | None = setting(checks.amount)
    bias_regularization: Penalties | None = setting(checks.penalties)
    neighbors: int | None = setting(checks.neighbors)
    neighbor_learning_rate: Amounts | None = setting(checks.amounts)
    neighbor_regularization: Amounts | None = setting(checks.amounts)
    similarity: str = setting(checks.similarity, "baseline")
    shrinkage: float = setting(checks.amount, SHRINKAGE)
    baseline_damping: Amounts = setting(checks.amounts, DAMPING)
    decay: float | str | None = setting(checks.decay)
    tol: float | None = setting(checks.amount)
    patience: int | None = setting(checks.epochs)
    hogwild: bool = setting(flag, False)

    sgd_defaults = SgdDefaults(
        factors=0,
        epochs=10,
        bias_rate=0.04,
        bias_penalty=ByCount(0, 1.5),
        neighbors=128,
        neighbor_rates=(0.048, 0.032),
        neighbor_penalties=(0.015, 0.1),
    )
    scores_from_histories = True


@dataclass(kw_only=True, eq=False, repr=False)
class IntegratedModel(SgdModel):
    """`SVDpp`'s prediction plus `NeighborhoodModel`'s sum, trained together on one error.

        prediction = mu + b_u + b_i + q_i . z_u + sum(d_uj w_ij + c_ij for j in K) / sqrt(|K|)

    Args:
        factors: The length of `p` and `q`.
        epochs: Passes over the ratings.
        learning_rate: `g`. A given rate is constant unless `decay` is given too.
        regularization: `l`: a number or a `ByCount`, or a pair of them for users and items.
        bias_learning_rate: `g` for the biases; a given `learning_rate` stands for it.
        bias_regularization: `l` for the biases; a given `regularization` stands for it.
        implicit_learning_rate: `g` for `y`; a given `learning_rate` stands for it.
        implicit_regularization: `l` for `y`; a given `regularization` stands for it.
        neighbors: How many of the most similar items each item has weights for.
        neighbor_learning_rate: `g` for `w` and `c`: one number, or a pair.
        neighbor_regularization: `l` for `w` and `c`: one number, or a pair.
        similarity: The correlation of the deviations from the "baseline"; "pearson"; or "cosine".
        shrinkage: With `c` ratings in common, a similarity keeps `(c - 1) / (c - 1 + shrinkage)`.
        baseline_damping: Damps the baseline's means: one number, or a pair for users and items.
        decay: A factor on the rates for each epoch, or "linear", down to a twentieth.
        init: "normal"; "uniform"; "mean", whose first predictions are the mean rating; or "biases",
            which is normal but for one constant factor on each side.
        init_scale: The size of the start's noise.
        tol: Stop once an epoch lowers the loss by less than this share.
        patience: Stop after this many epochs with no lower validation error, and keep the best.
        hogwild: Let threads race, which gives up reproducible results. Without it, epochs run on
            one thread.
        scale, seed, threads, progress: As for every `RatingModel`.

    Example:
        >>> model = lt.IntegratedModel().fit(lt.datasets.synthetic(50, 30, 600))
        >>> 1 <= model.predict(7, 12) <= 5
        True
    """

    factors: int | None = setting(checks.factors)
    epochs: int | None = setting(checks.epochs)
    learning_rate: float | None = setting(checks.amount)
    regularization: Penalties | None = setting(checks.penalties)
    bias_learning_rate: float | None = setting(checks.amount)
    bias_regularization: Penalties | None = setting(checks.penalties)
    implicit_learning_rate: float | None = setting(checks.amount)
    implicit_regularization: float | None = setting(checks.amount)
    neighbors: int | None = setting(checks.neighbors)
    neighbor_learning_rate: Amounts | None = setting(checks.amounts)
    neighbor_regularization: Amounts | None = setting(checks.amounts)
    similarity: str = setting(checks.similarity, "baseline")
    shrinkage: float = setting(checks.amount, SHRINKAGE)
    baseline_damping: Amounts = setting(checks.amounts, DAMPING)
    decay: float | str | None = setting(checks.decay)
    init: str | None = setting(checks.init)
    init_scale: float | None = setting(checks.amount)
    tol: float | None = setting(checks.amount)
    patience: int | None = setting(checks.epochs)
    hogwild: bool = setting(flag, False)

    takes_features = True
    sgd_defaults = replace(
        SVDpp.sgd_defaults,
        neighbors=64,
        neighbor_rates=(0.002, 0.001),
        neighbor_penalties=(0.015, 0.015),
    )
    scores_from_histories = True
