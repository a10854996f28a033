"""Training and lists on a Dask cluster, for ratings that outgrow one machine."""

from latentia.errors import import_optional

import_optional("distributed", "latentia[dask]")

from latentia.distributed.fitting import fit  # noqa: E402
from latentia.distributed.lists import recommend  # noqa: E402

__all__ = ["fit", "recommend"]
