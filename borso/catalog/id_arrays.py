"""Many ids at once, as an array."""

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray


def fetch_ids(connection: sa.Connection, query: sa.Select[int]) -> NDArray[np.int64]:
    """The query's one column, sorted. One string is several times quicker to fetch than rows."""
    (column,) = query.selected_columns
    joined = sa.func.aggregate_strings(sa.cast(column, sa.Text), ",")
    text = connection.scalar(query.with_only_columns(joined, maintain_column_froms=True))
    return np.sort(np.fromstring(text or "", np.int64, sep=","))
