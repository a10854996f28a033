"""Searches settings with Optuna. The test ratings are looked at once, at the end."""

import optuna

import latentia as lt

train, test = lt.train_test_split(lt.datasets.synthetic(500, 300, 40_000), 0.1)


def objective(trial):
    model = lt.BiasedMF(
        factors=trial.suggest_int("factors", 4, 64, log=True),
        regularization=trial.suggest_float("regularization", 0.01, 0.3, log=True),
    )
    return lt.cross_validate(model, train, folds=3).rmse


study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0))
study.optimize(objective, n_trials=12)
best = lt.BiasedMF(**study.best_params).fit(train)
print(f"{best}: test RMSE {lt.evaluate(best, test).rmse:.3f}")
