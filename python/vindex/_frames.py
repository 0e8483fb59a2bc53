"""Data frames of pandas, polars and the like, as columns for the reader of tables."""

from collections.abc import Iterable
from typing import Any

import numpy as np

Column = tuple[str, bytes | list[str]]
"""A name, and the cells as doubles or as texts."""

_LARGEST_EXACT = 2**53


def is_frame(value: Any) -> bool:
    return hasattr(value, "columns") and hasattr(value, "head")


def has_named_columns(value: Any) -> bool:
    """A frame whose columns are only numbered is an array."""
    return is_frame(value) and any(isinstance(name, str) for name in value.columns)


def is_named_row(value: Any) -> bool:
    """Whether this is a row of a pandas frame, with the columns' names as its index."""
    return index_of(value) is not None and not is_frame(value) and any(isinstance(name, str) for name in value.index)


def index_of(value: Any) -> Any:
    """The index of a frame or a series of pandas."""
    return value.index if hasattr(value, "iloc") else None


def is_missing(value: Any) -> bool:
    """Whether this is None, NaN, or one of pandas' own ways to say so."""
    is_nan = isinstance(value, float | np.floating) and bool(np.isnan(value))
    return value is None or is_nan or type(value).__name__ in ("NAType", "NaTType")


def rows(objects: Iterable[Any]) -> Iterable[Any]:
    """Iterating a frame would give its columns."""
    return np.asarray(objects) if is_frame(objects) else objects


def columns(frame: Any, are_steps: bool) -> list[Column]:
    """A frame's columns. Its index comes first, unless that only counts the rows or cannot name them.

    Where the rows `are_steps` of series, the index may be their time or say whose steps they are.
    """
    index = index_of(frame)
    if index is None:
        return [(str(name), _cells(frame[name])) for name in frame.columns]
    own = [(str(name), _cells(frame.iloc[:, place])) for place, name in enumerate(frame.columns)]
    if index.dtype.kind in "iu" and index.name is None and (not are_steps or index.is_monotonic_increasing):
        return own
    if are_steps:
        levels = [index.get_level_values(level) for level in range(index.nlevels)]
        return [(str(level.name or ""), _cells(level)) for level in levels] + own
    names_rows = index.nlevels == 1 and (index.is_unique or index.dtype.kind in "Mm")
    return [("", _cells(index)), *own] if names_rows else own


def columns_of_row(row: Any) -> list[Column]:
    return [(str(name), _cells([value])) for name, value in row.items()]


def _cells(column: Any) -> bytes | list[str]:
    array = np.asarray(column)
    if array.dtype.kind == "m":
        array = array / np.timedelta64(1, "s")
    is_exact = array.dtype.kind in "iu" and not np.any((array > _LARGEST_EXACT) | (array < -_LARGEST_EXACT))
    if is_exact or array.dtype.kind in "bf":
        return array.astype(np.float64).tobytes()
    if array.dtype.kind == "M":
        is_of_days = np.all(np.isnat(array) | (array == array.astype("datetime64[D]")))
        return [time.replace("NaT", "") for time in np.datetime_as_string(array, "D" if is_of_days else None)]
    return ["" if is_missing(cell) else str(int(cell) if isinstance(cell, bool) else cell) for cell in array.tolist()]
