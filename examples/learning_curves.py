"""Draws the three ways to learn in one plot: python examples/learning_curves.py [PICTURE]"""

import sys

from matplotlib import pyplot

import latentia as lt

train, validation = lt.train_test_split(lt.datasets.synthetic(2000, 1000, 200_000), 0.1)
figure, (left, right) = pyplot.subplots(1, 2, figsize=(9, 3.6), layout="constrained")
for step in "rating", "user", "batch":
    history = lt.BiasedMF(step=step, epochs=60).fit(train, validation=validation).history_
    epochs = range(1, len(history) + 1)
    left.plot(epochs, history.train_rmse, label=f'step="{step}"')
    right.plot(epochs, history.validation_rmse)
left.set(title="Training", xlabel="epoch", ylabel="RMSE")
right.set(title="Validation", xlabel="epoch")
left.legend()
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "learning-curves.png", dpi=100)
