"""Test RMSE of every model on its defaults: python benches/accuracy.py [MODEL ...]"""

import sys
import time

import latentia as lt
from latentia.models import MODELS
from protocol import FILES, split


def main(names):
    models = [MODELS[name]() for name in names or MODELS]
    if not names:
        models += [lt.BiasedMF(step="user"), lt.BiasedMF(step="batch")]
    print("| Model |", " | ".join(FILES), "| Seconds on ml-1m |")
    print("|---|" + "--:|" * (len(FILES) + 1))
    for model in models:
        errors, seconds = [], {}
        seeds = range(3 if isinstance(model, lt.BayesianMF) else 1)
        for name in FILES:
            train, test = split(name)
            started = time.perf_counter()
            each = [lt.evaluate(model.set_params(seed=s).fit(train), test).rmse for s in seeds]
            seconds[name] = (time.perf_counter() - started) / len(seeds)
            errors.append(f"{sum(each) / len(each):.4f}")
        label = repr(model.set_params(seed=0))
        print(f"| `{label}` |", " | ".join(errors), f"| {seconds['ml-1m']:.2f} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
