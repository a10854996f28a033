"""Matrix factorization by gradient descent.

With the error `e = r - prediction`, the rate `g` and the penalty `l`, one step is

    p += g (e q - l p)      q += g (e p - l q)      b += g (e - l b)
"""

from dataclasses import dataclass

from latentia.checks.settings import ByCount
from latentia.models.descent import WithBiases, WithFactors, WithImplicit, WithPenalty, WithSteps
from latentia.models.estimator import FactorViews
from latentia.training.recipes import Recipe
from latentia.training.runs import RunsTrainer


@dataclass(kw_only=True, eq=False, repr=False)
class BasicMF(WithSteps, WithFactors, FactorViews):
    """Plain factorization: `prediction = p_u . q_i`, with no penalty.

    Only few factors and few epochs keep it from overfitting. The settings are `BiasedMF`'s.
    """

    _recipe = Recipe(centred=False, init="mean", factors=8, epochs=20, rate=0.025, summed_epochs=45)


@dataclass(kw_only=True, eq=False, repr=False)
class RegularizedMF(WithSteps, WithPenalty, WithFactors, FactorViews):
    """Funk's factorization: `prediction = p_u . q_i`, with a penalty for each rating.

    The settings are `BiasedMF`'s.
    """

    _recipe = Recipe(
        centred=False, init="mean", penalty=ByCount(0.03, 0.3), rate=0.02, init_scale=0.07
    )


@dataclass(kw_only=True, eq=False, repr=False)
class BiasedMF(WithSteps, WithBiases, WithFactors, FactorViews):
    """Factorization with biases, which Koren and Surprise call SVD. The one to start with.

        prediction = mu + b_u + b_i + p_u . q_i
        p += g (e q - l p)      q += g (e p - l q)      b += g (e - l b)

    Args:
        factors: The length of `p` and `q`.
        epochs: Passes over the ratings.
        learning_rate: `g`. A given rate is constant unless `decay` is given too.
        regularization: `l`: one number, or a pair for users and items.
        bias_learning_rate: `g` for the biases; a given `learning_rate` stands for it.
        bias_regularization: `l` for the biases; a given `regularization` stands for it.
        decay: A factor on the rates for each epoch, or "linear", down to a twentieth.
        init: "normal"; "uniform"; "mean", whose first predictions are the mean rating; or
            "biases", which is normal but for one constant factor on each side.
        init_scale: The size of the start's noise.
        step: One step for each "rating", for each "user", or for the whole "batch".
        momentum: For batch steps, the share of the last step that is added to the next.
        tol: Stop once an epoch lowers the loss by less than this share.
        patience: Stop after this many epochs with no lower validation error, and keep the best.
        hogwild: Let threads race without order, which gives up reproducible results.
    """

    _recipe = Recipe()


@dataclass(kw_only=True, eq=False, repr=False)
class PMF(WithPenalty, WithFactors, FactorViews):
    """Probabilistic matrix factorization, in its linear form, as a MAP estimate.

        prediction = mu + p_u . q_i

    `regularization` is the noise's variance over the prior's, and is charged once for each vector.
    The other settings are `BiasedMF`'s.
    """

    _recipe = Recipe(once=True, init="biases", penalty=ByCount(0.04, 6), rate=0.013)


@dataclass(kw_only=True, eq=False, repr=False)
class SVDpp(WithImplicit, FactorViews):
    """SVD++, which also learns from which items a user chose to rate.

        prediction = mu + b_u + b_i + q_i . z_u
        z_u = p_u + sum(y_j for j in R(u)) / sqrt(n_u)
        y_j += g (e q / sqrt(n_u) - l y_j) for every j in R(u)

    `implicit_learning_rate` and `implicit_regularization` are `g` and `l` for `y`. The other
    settings are `BiasedMF`'s. It trains on one thread unless `hogwild` is set.
    """

    _recipe = Recipe(
        factors=32, rate=0.02, bias_rate=0.02, penalty=ByCount(0.035, 2), implicit_rate=0.012
    )
    _descent = RunsTrainer
