"""Neighbours as SciPy's sparse matrices."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np


def sparse(rows: Iterable[Mapping[int, float]], columns: int, descending: bool = False) -> Any:
    """A CSR matrix whose rows are sorted by value, as scikit-learn wants them. A 0 is an entry like any other."""
    from scipy.sparse import csr_matrix

    ordered = [sorted(row.items(), key=lambda cell: cell[1], reverse=descending) for row in rows]
    values, places = [value for row in ordered for _, value in row], [place for row in ordered for place, _ in row]
    return csr_matrix((values, places, np.cumsum([0, *map(len, ordered)])), (len(ordered), columns), float)
