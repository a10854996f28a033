"""Matrix factorization by gradient descent."""

from dataclasses import dataclass

from latentia.checks import settings as checks
from latentia.checks.settings import setting
from latentia.models.base.sgd import SgdFactorModel
from latentia.training.sgd import defaults
from latentia.training.sgd.settings import BiasSettings, PenaltySettings, StepSettings


@dataclass(kw_only=True, eq=False, repr=False)
class BasicMF(StepSettings, SgdFactorModel):
    """Factorization without regularization. It overfits unless factors and epochs are few.

        prediction = p_u . q_i      e = r - prediction
        p += g e q      q += g e p

    Args:
        factors, epochs, learning_rate, decay, init, init_scale: As for `BiasedMF`.
        step, momentum, tol, patience, hogwild: As for `BiasedMF`.
        scale, seed, threads, progress: As for every `RatingModel`.

    Example:
        >>> model = lt.BasicMF().fit(lt.datasets.synthetic(50, 30, 600))
        >>> 1 <= model.predict(7, 12) <= 5
        True
    """

    sgd_defaults = defaults.BASIC_MF


@dataclass(kw_only=True, eq=False, repr=False)
class RegularizedMF(StepSettings, PenaltySettings, SgdFactorModel):
    """Funk's factorization, with a penalty for each rating.

        prediction = p_u . q_i      e = r - prediction
        p += g (e q - l p)      q += g (e p - l q)

    Args:
        factors, epochs, learning_rate, decay, init, init_scale: As for `BiasedMF`.
        regularization, step, momentum, tol, patience, hogwild: As for `BiasedMF`.
        scale, seed, threads, progress: As for every `RatingModel`.

    Example:
        >>> model = lt.RegularizedMF().fit(lt.datasets.synthetic(50, 30, 600))
        >>> 1 <= model.predict(7, 12) <= 5
        True
    """

    sgd_defaults = defaults.REGULARIZED_MF


@dataclass(kw_only=True, eq=False, repr=False)
class BiasedMF(StepSettings, BiasSettings, SgdFactorModel):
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
        bias_learning_rate: `g` for the biases. By default `learning_rate`, if that is given.
        bias_regularization: `l` for the biases. By default `regularization`, if that is given.
        decay: Multiplies the learning rates after each epoch; or "linear", which ends at 5%.
        init: "normal"; "uniform"; "mean", whose first predictions are the mean rating; or "biases",
            which is normal but for one constant factor on each side.
        init_scale: The scale of the random part of the initial factors.
        step: One step for each "rating", for each "user", or for the whole "batch".
        momentum: For batch steps, the share of the last step that is added to the next.
        tol: Stop once an epoch lowers the loss by less than this share.
        patience: Stop after this many epochs with no lower validation error, and keep the best.
        hogwild: Let threads update without synchronizing, which gives up reproducible results.
        scale, seed, threads, progress: As for every `RatingModel`.

    Example:
        >>> model = lt.BiasedMF().fit(lt.datasets.synthetic(50, 30, 600))
        >>> 1 <= model.predict(7, 12) <= 5
        True
    """

    loss: str = setting(checks.loss, "squared")

    sgd_defaults = defaults.BIASED_MF


@dataclass(kw_only=True, eq=False, repr=False)
class PMF(PenaltySettings, SgdFactorModel):
    """Probabilistic matrix factorization, in its linear form, as a MAP estimate.

        prediction = mu + p_u . q_i      e = r - prediction
        p += g (e q - l p / n_u)      q += g (e p - l q / n_i)

    Args:
        regularization: `l`, the noise's variance over the prior's: one number, or a pair for users
            and items.
        factors, epochs, learning_rate, decay, init, init_scale: As for `BiasedMF`.
        tol, patience, hogwild: As for `BiasedMF`.
        scale, seed, threads, progress: As for every `RatingModel`.

    Example:
        >>> model = lt.PMF().fit(lt.datasets.synthetic(50, 30, 600))
        >>> 1 <= model.predict(7, 12) <= 5
        True
    """

    sgd_defaults = defaults.PMF


@dataclass(kw_only=True, eq=False, repr=False)
class NMF(PenaltySettings, SgdFactorModel):
    """Non-negative factorization, whose factors can be read as additive components.

        prediction = p_u . q_i      e = r - prediction
        p = max(0, p + g (e q - l p))      q = max(0, q + g (e p - l q))

    No rating may be below zero. The initial factors are the absolute values of what `init` gives.

    Args:
        factors, epochs, learning_rate, decay, init, init_scale: As for `BiasedMF`.
        regularization, tol, patience, hogwild: As for `BiasedMF`.
        scale, seed, threads, progress: As for every `RatingModel`.

    Example:
        >>> model = lt.NMF().fit(lt.datasets.synthetic(50, 30, 600))
        >>> bool(model.item_factors_.min() >= 0)
        True
    """

    sgd_defaults = defaults.NMF
