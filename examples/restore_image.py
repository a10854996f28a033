"""Restores a photograph with half its pixels missing: python examples/restore_image.py [IMAGE]"""

import sys

import numpy as np
from matplotlib import cbook, pyplot

import latentia as lt

source = sys.argv[1] if len(sys.argv) > 1 else cbook.get_sample_data("grace_hopper.jpg", False)
image = pyplot.imread(source)[..., :3].astype(float)
image /= image.max()
lost = np.random.default_rng(0).random(image.shape[:2]) < 0.5
damaged = np.where(lost[..., None], np.nan, image)

# With the three colours side by side, a row of pixels is a row of the matrix.
restored = lt.complete(damaged.reshape(len(image), -1)).reshape(image.shape).clip(0, 1)

pyplot.imsave("before.png", np.nan_to_num(damaged))
pyplot.imsave("after.png", restored)
error = lt.rmse(image[lost], restored[lost])
print(f"Saved before.png and after.png; RMSE of the lost pixels: {error:.3f}")
