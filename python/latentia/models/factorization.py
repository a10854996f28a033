"""Matrix factorization by gradient descent."""

from dataclasses import dataclass, replace

from latentia.checks import settings as checks
from latentia.checks.arguments import flag
from latentia.checks.settings import ByCount, Penalties
from latentia.lifecycle.settings import setting
from latentia.models.base.attributes import FactorAttributes
from latentia.models.base.sgd import SgdModel
from latentia.training.sgd.config import BIASED_MF, SgdDefaults


@dataclass(kw_only=True, eq=False, repr=False)
class BasicMF(SgdModel, FactorAttributes):
    """Plain factorization. Only few factors and few epochs keep it from overfitting.

        prediction = p_u . q_i      e = r - prediction
        p += g e q      q += g e p

    Args:
        factors: The length of `p` and `q`.
        epochs: Passes over the ratings.
        learning_rate: `g`. A given rate is constant unless `decay` is given too.
        decay: A factor on the rates for each epoch, or "linear", down to a twentieth.
        init: "normal"; "uniform"; "mean", whose first predictions are the mean rating; or "biases",
            which is normal but for one constant factor on each side.
        init_scale: The size of the start's noise.
        step: One step for each "rating", for each "user", or for the whole "batch".
        momentum: For batch steps, the share of the last step that is added to the next.
        tol: Stop once an epoch lowers the loss by less than this share.
        patience: Stop after this many epochs with no lower validation error, and keep the best.
        hogwild: Let threads race without order, which gives up reproducible results.
        scale, seed, threads, progress: As for every `RatingModel`.

    Example:
        >>> model = lt.BasicMF().fit(lt.datasets.synthetic(50, 30, 600))
        >>> 1 <= model.predict(7, 12) <= 5
        True
    """

    factors: int | None = setting(checks.factors)
    epochs: int | None = setting(checks.epochs)
    learning_rate: float | None = setting(checks.amount)
    decay: float | str | None = setting(checks.decay)
    init: str | None = setting(checks.init)
    init_scale: float | None = setting(checks.amount)
    step: str = setting(checks.step, "rating")
    momentum: float | None = setting(checks.momentum)
    tol: float | None = setting(checks.amount)
    patience: int | None = setting(checks.epochs)
    hogwild: bool = setting(flag, False)

    takes_features = True
    sgd_defaults = SgdDefaults(
        centred=False, init="mean", penalty=None, factors=8, epochs=20, rate=0.025, summed_epochs=45
    )


@dataclass(kw_only=True, eq=False, repr=False)
class RegularizedMF(SgdModel, FactorAttributes):
    """Funk's factorization, with a penalty for each rating.

        prediction = p_u . q_i      e = r - prediction
        p += g (e q - l p)      q += g (e p - l q)

    Args:
        factors: The length of `p` and `q`.
        epochs: Passes over the ratings.
        learning_rate: `g`. A given rate is constant unless `decay` is given too.
        regularization: `l`: a number or a `ByCount`, or a pair of them for users and items.
        decay: A factor on the rates for each epoch, or "linear", down to a twentieth.
        init: "normal"; "uniform"; "mean", whose first predictions are the mean rating; or "biases",
            which is normal but for one constant factor on each side.
        init_scale: The size of the start's noise.
        step: One step for each "rating", for each "user", or for the whole "batch".
        momentum: For batch steps, the share of the last step that is added to the next.
        tol: Stop once an epoch lowers the loss by less than this share.
        patience: Stop after this many epochs with no lower validation error, and keep the best.
        hogwild: Let threads race without order, which gives up reproducible results.
        scale, seed, threads, progress: As for every `RatingModel`.

    Example:
        >>> model = lt.RegularizedMF().fit(lt.datasets.synthetic(50, 30, 600))
        >>> 1 <= model.predict(7, 12) <= 5
        True
    """

    factors: int | None = setting(checks.factors)
    epochs: int | None = setting(checks.epochs)
    learning_rate: float | None = setting(checks.amount)
    regularization: Penalties | None = setting(checks.penalties)
    decay: float | str | None = setting(checks.decay)
    init: str | None = setting(checks.init)
    init_scale: float | None = setting(checks.amount)
    step: str = setting(checks.step, "rating")
    momentum: float | None = setting(checks.momentum)
    tol: float | None = setting(checks.amount)
    patience: int | None = setting(checks.epochs)
    hogwild: bool = setting(flag, False)

    takes_features = True
    sgd_defaults = SgdDefaults(
        centred=False,
        init="mean",
        penalty=ByCount(0.03, 0.3),
        rate=0.02,
        init_scale=0.07,
        thin_rows=2,
    )


@dataclass(kw_only=True, eq=False, repr=False)
class BiasedMF(SgdModel, FactorAttributes):
    """Factorization with biases, which Koren and Surprise call SVD. The rating model to start with.

        prediction = mu + b_u + b_i + p_u . q_i      e = r - prediction
        p += g (e q - l p)      q += g (e p - l q)      b += g (e - l b)

    Args:
        loss: "squared"; or "logistic", for ratings of 0 or 1. The prediction is then the sigmoid
            of that sum, which is the chance of a 1, and `mu` is the log-odds of the mean.
        factors: The length of `p` and `q`.
        epochs: Passes over the ratings.
        learning_rate: `g`. A given rate is constant unless `decay` is given too.
        regularization: `l`: a number or a `ByCount`, or a pair of them for users and items.
        bias_learning_rate: `g` for the biases; a given `learning_rate` stands for it.
        bias_regularization: `l` for the biases; a given `regularization` stands for it.
        decay: A factor on the rates for each epoch, or "linear", down to a twentieth.
        init: "normal"; "uniform"; "mean", whose first predictions are the mean rating; or "biases",
            which is normal but for one constant factor on each side.
        init_scale: The size of the start's noise.
        step: One step for each "rating", for each "user", or for the whole "batch".
        momentum: For batch steps, the share of the last step that is added to the next.
        tol: Stop once an epoch lowers the loss by less than this share.
        patience: Stop after this many epochs with no lower validation error, and keep the best.
        hogwild: Let threads race without order, which gives up reproducible results.
        scale, seed, threads, progress: As for every `RatingModel`.

    Example:
        >>> model = lt.BiasedMF().fit(lt.datasets.synthetic(50, 30, 600))
        >>> 1 <= model.predict(7, 12) <= 5
        True
    """

    factors: int | None = setting(checks.factors)
    epochs: int | None = setting(checks.epochs)
    learning_rate: float | None = setting(checks.amount)
    regularization: Penalties | None = setting(checks.penalties)
    bias_learning_rate: float | None = setting(checks.amount)
    bias_regularization: Penalties | None = setting(checks.penalties)
    decay: float | str | None = setting(checks.decay)
    init: str | None = setting(checks.init)
    init_scale: float | None = setting(checks.amount)
    step: str = setting(checks.step, "rating")
    momentum: float | None = setting(checks.momentum)
    tol: float | None = setting(checks.amount)
    patience: int | None = setting(checks.epochs)
    hogwild: bool = setting(flag, False)
    loss: str = setting(checks.loss, "squared")

    takes_features = True
    sgd_defaults = BIASED_MF


@dataclass(kw_only=True, eq=False, repr=False)
class PMF(SgdModel, FactorAttributes):
    """Probabilistic matrix factorization, in its linear form, as a MAP estimate.

        prediction = mu + p_u . q_i      e = r - prediction
        p += g (e q - l p / n_u)      q += g (e p - l q / n_i)

    Args:
        factors: The length of `p` and `q`.
        epochs: Passes over the ratings.
        learning_rate: `g`. A given rate is constant unless `decay` is given too.
        regularization: `l`, the noise's variance over the prior's: one, or a pair for users and
            items.
        decay: A factor on the rates for each epoch, or "linear", down to a twentieth.
        init: "normal"; "uniform"; "mean", whose first predictions are the mean rating; or "biases",
            which is normal but for one constant factor on each side.
        init_scale: The size of the start's noise.
        tol: Stop once an epoch lowers the loss by less than this share.
        patience: Stop after this many epochs with no lower validation error, and keep the best.
        hogwild: Let threads race without order, which gives up reproducible results.
        scale, seed, threads, progress: As for every `RatingModel`.

    Example:
        >>> model = lt.PMF().fit(lt.datasets.synthetic(50, 30, 600))
        >>> 1 <= model.predict(7, 12) <= 5
        True
    """

    factors: int | None = setting(checks.factors)
    epochs: int | None = setting(checks.epochs)
    learning_rate: float | None = setting(checks.amount)
    regularization: Penalties | None = setting(checks.penalties)
    decay: float | str | None = setting(checks.decay)
    init: str | None = setting(checks.init)
    init_scale: float | None = setting(checks.amount)
    tol: float | None = setting(checks.amount)
    patience: int | None = setting(checks.epochs)
    hogwild: bool = setting(flag, False)

    takes_features = True
    sgd_defaults = SgdDefaults(
        penalty_once=True, init="biases", penalty=ByCount(0.04, 6), rate=0.013
    )


@dataclass(kw_only=True, eq=False, repr=False)
class NMF(SgdModel, FactorAttributes):
    """Non-negative factorization, whose factors can be read as parts that only add up.

        prediction = p_u . q_i      e = r - prediction
        p = max(0, p + g (e q - l p))      q = max(0, q + g (e p - l q))

    Args:
        factors: The length of `p` and `q`.
        epochs: Passes over the ratings, none of which may be below zero.
        learning_rate: `g`. A given rate is constant unless `decay` is given too.
        regularization: `l`: a number or a `ByCount`, or a pair of them for users and items.
        decay: A factor on the rates for each epoch, or "linear", down to a twentieth.
        init: As for `RegularizedMF`, without the signs.
        init_scale: The size of the start's noise.
        tol: Stop once an epoch lowers the loss by less than this share.
        patience: Stop after this many epochs with no lower validation error, and keep the best.
        hogwild: Let threads race without order, which gives up reproducible results.
        scale, seed, threads, progress: As for every `RatingModel`.

    Example:
        >>> model = lt.NMF().fit(lt.datasets.synthetic(50, 30, 600))
        >>> bool(model.item_factors_.min() >= 0)
        True
    """

    factors: int | None = setting(checks.factors)
    epochs: int | None = setting(checks.epochs)
    learning_rate: float | None = setting(checks.amount)
    regularization: Penalties | None = setting(checks.penalties)
    decay: float | str | None = setting(checks.decay)
    init: str | None = setting(checks.init)
    init_scale: float | None = setting(checks.amount)
    tol: float | None = setting(checks.amount)
    patience: int | None = setting(checks.epochs)
    hogwild: bool = setting(flag, False)

    takes_features = True
    sgd_defaults = replace(RegularizedMF.sgd_defaults, non_negative=True, rate=0.03)
