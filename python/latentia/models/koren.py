"""Koren's models (2008), which add terms for what a user has rated."""

from dataclasses import dataclass

from latentia.models.base.sgd import SgdFactorModel, SgdModel
from latentia.training.sgd import defaults
from latentia.training.sgd.settings import ImplicitSettings, NeighborSettings


@dataclass(kw_only=True, eq=False, repr=False)
class SVDpp(ImplicitSettings, SgdFactorModel):
    """SVD++, which also learns from which items a user chose to rate.

        prediction = mu + b_u + b_i + q_i . z_u      e = r - prediction
        z_u = p_u + sum(y_j for j in R(u)) / sqrt(n_u)
        p += g (e q - l p)      q += g (e z - l q)      b += g (e - l b)
        y_j += g (e q / sqrt(n_u) - l y_j) for every j in R(u)

    With `interactions=`, `R(u)` and `n_u` take in those too.

    Args:
        implicit_learning_rate: `g` for `y`. By default `learning_rate`, if that is given.
        implicit_regularization: `l` for `y`. By default `regularization`, if that is given.
        hogwild: As for `BiasedMF`. Without it, epochs run on one thread.
        factors, epochs, learning_rate, decay, init, init_scale: As for `BiasedMF`.
        regularization, bias_learning_rate, bias_regularization, tol, patience: As for `BiasedMF`.
        scale, seed, threads, progress: As for every `RatingModel`.

    Example:
        >>> model = lt.SVDpp().fit(lt.datasets.synthetic(50, 30, 600))
        >>> 1 <= model.predict(7, 12) <= 5
        True
    """

    takes_interactions = True
    sgd_defaults = defaults.SVDPP


@dataclass(kw_only=True, eq=False, repr=False)
class NeighborhoodModel(NeighborSettings, SgdModel):
    """Item neighbours with learned weights `w` and offsets `c`.

    With `K` the items that u rated among the `neighbors` most like i, and `d` a rating less its
    fixed baseline estimate:

        prediction = mu + b_u + b_i + sum(d_uj w_ij + c_ij for j in K) / sqrt(|K|)
        e = r - prediction      b += g (e - l b)
        w_ij += g (e d_uj / sqrt(|K|) - l w_ij)      c_ij += g (e / sqrt(|K|) - l c_ij)

    Args:
        neighbors: How many of the most similar items each item has weights for.
        neighbor_learning_rate: `g` for `w` and `c`: one number, or a pair.
        neighbor_regularization: `l` for `w` and `c`: one number, or a pair.
        similarity, shrinkage, baseline_damping: As for `ItemKNN`.
        epochs, learning_rate, decay, hogwild: As for `SVDpp`.
        regularization, bias_learning_rate, bias_regularization, tol, patience: As for `BiasedMF`.
        scale, seed, threads, progress: As for every `RatingModel`.

    Example:
        >>> model = lt.NeighborhoodModel().fit(lt.datasets.synthetic(50, 30, 600))
        >>> 1 <= model.predict(7, 12) <= 5
        True
    """

    scores_from_histories = True
    sgd_defaults = defaults.NEIGHBORHOOD


@dataclass(kw_only=True, eq=False, repr=False)
class IntegratedModel(NeighborSettings, ImplicitSettings, SgdModel):
    """`SVDpp`'s prediction plus `NeighborhoodModel`'s sum, trained together on one error.

        prediction = mu + b_u + b_i + q_i . z_u + sum(d_uj w_ij + c_ij for j in K) / sqrt(|K|)

    Args:
        implicit_learning_rate, implicit_regularization, hogwild: As for `SVDpp`.
        neighbors, neighbor_learning_rate, neighbor_regularization: As for `NeighborhoodModel`.
        similarity, shrinkage, baseline_damping: As for `ItemKNN`.
        factors, epochs, learning_rate, decay, init, init_scale: As for `BiasedMF`.
        regularization, bias_learning_rate, bias_regularization, tol, patience: As for `BiasedMF`.
        scale, seed, threads, progress: As for every `RatingModel`.

    Example:
        >>> model = lt.IntegratedModel().fit(lt.datasets.synthetic(50, 30, 600))
        >>> 1 <= model.predict(7, 12) <= 5
        True
    """

    takes_features = scores_from_histories = True
    sgd_defaults = defaults.INTEGRATED
