"""What a query looks for, and what an index gives back."""

import os
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field
from types import EllipsisType
from typing import Any

from ._codec import to_json

Path = str | os.PathLike[str]
Count = int | EllipsisType | None
"""The neighbours: by default 10, or within a limit all; None is all."""
Where = str | Iterable[str] | None


@dataclass(frozen=True)
class Answer:
    """The neighbours of a query, nearest first."""

    ids: list[str]
    distances: list[float | None]
    """None where an object was ranked without being measured, and under a similarity."""
    labels: list[str | None]
    calls: int
    """The calls to the measure that the query took."""
    exact: bool
    """Whether this is certainly the true answer."""
    similarities: list[float | None] | None = None
    """The scores, under a similarity."""
    meta: list[Any] | None = None
    """Each neighbour's meta, if the query asked for it."""
    relevances: list[float] | None = None
    """From 0 to 1, if the answer is re-ranked. They give its order then."""
    query: str = field(default="", compare=False)
    """The query's own id."""
    failed: int = 0
    """The objects that might have been in it, and were passed over since their pairs failed."""


@dataclass(frozen=True)
class Vote:
    """The label that most of a query's nearest have. Of labels with as many votes, that of the nearest wins."""

    label: str | None
    share: float
    calls: int
    exact: bool
    """Whether the neighbours are certainly the true ones."""
    query: str = field(default="", compare=False)
    """The query's own id."""


@dataclass(frozen=True)
class Entry:
    """A stored object. Under a built-in measure `object` is its JSON record, or None for a shape."""

    id: str
    object: Any
    label: str | None
    meta: Any
    hint: list[float] | None = None


def one_or_many(value: Any) -> list[str]:
    is_many = isinstance(value, Iterable) and not isinstance(value, str)
    return [str(item) for item in (value if is_many else [] if value is None else [value])]


def wanted(k: Count, label: object = None, where: Where = None, **options: Any) -> str:
    """The options of a query, for the native half."""
    if k is not None and k is not ... and k < 1:
        raise ValueError(f"k has to be at least 1, not {k}")
    switches = {
        name: bool(options[name])
        for name in ("exact", "vantage_only", "meta", "rerank", "trust_hints", "mutual")
        if name in options
    }
    among = {"labels": one_or_many(label), "conditions": one_or_many(where)}
    return to_json({"k": None if k is ... else k or sys.maxsize, **among, **options, **switches})
