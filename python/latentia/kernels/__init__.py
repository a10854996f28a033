"""The Rust kernels. Nothing else imports `_core`, whose stub gives the type of every call."""

from latentia._core import *  # noqa: F403
from latentia.kernels.views import *  # noqa: F403
