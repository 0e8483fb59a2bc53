"""Neighbours as SciPy's sparse matrices."""

import logging
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np


def sparse(rows: Iterable[Mapping[int, float]], columns: int, limit: float | None, descending: bool = False) -> Any:
    """A CSR matrix whose rows are sorted by value, as scikit-learn wants them. A 0 is an entry like any other.

    The values were within `limit` in single precision, and are held to it here: DBSCAN compares them with its `eps`.
    """
    from scipy.sparse import csr_matrix

    ordered = [sorted(row.items(), key=lambda cell: cell[1], reverse=descending) for row in rows]
    values, places = [value for row in ordered for _, value in row], [place for row in ordered for place, _ in row]
    if limit is not None:
        values = [max(value, limit) if descending else min(value, limit) for value in values]
    return csr_matrix((values, places, np.cumsum([0, *map(len, ordered)])), (len(ordered), columns), float)


def warn_of_approximate(result: str) -> None:
    """Logs that a result, which has no field to say so, is not exact."""
    remedy = "exact=True finds the true one, unless pairs fail or have noise"
    logging.getLogger("vindex").warning("the %s is approximate; %s", result, remedy)
