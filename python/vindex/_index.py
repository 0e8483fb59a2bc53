"""Building, opening and using an index."""

import itertools
import json
import os
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from . import _native
from ._measure import Converter, Function, Measure, to_json, usual_measure

Path = str | os.PathLike[str]


@dataclass(frozen=True)
class Answer:
    """The neighbours of a query, nearest first."""

    ids: list[str]
    distances: list[float | None]
    """None where an object was ranked without being measured."""
    labels: list[str | None]
    calls: int
    """The calls to the measure that the query took."""
    exact: bool
    """Whether this is certainly the true answer."""


@dataclass(frozen=True)
class Entry:
    """A stored object. Under a built-in measure `object` is its JSON record, or None for a shape."""

    id: str
    object: Any
    label: str | None
    meta: Any


class Index:
    """An index on disk; get one from `build` or `open`.

    Each change is all or nothing, and on disk when it returns. Changes by other processes show
    after `refresh`. Ids are strings; any other id is turned into one.
    """

    def __init__(self, path: Path, measure: Measure, calls: int | None = None) -> None:
        self.path = os.path.abspath(path)
        self.build_calls = calls or 0
        """The calls that `build` made, if that is where this index comes from."""
        self._measure = measure
        self._native = _native.Index(path, measure.native(), calls is not None)

    def __len__(self) -> int:
        return len(self._native)

    def __contains__(self, id: object) -> bool:
        return self._native.contains(str(id))

    def __iter__(self) -> Iterator[str]:
        return iter(self.ids)

    def __repr__(self) -> str:
        return f"<vindex.Index of {len(self)} objects at {self.path!r}>"

    @property
    def ids(self) -> list[str]:
        """All ids, in the order of input. That is also the order of `graph`'s rows."""
        return self._native.ids()

    def info(self) -> dict[str, Any]:
        """What `vindex info --json` prints."""
        return dict(json.loads(self._native.info()))

    def get(self, id: object) -> Entry:
        """The entry with this id; KeyError if there is none."""
        described, data = self._native.get(str(id))
        label, meta, record = json.loads(described)
        return Entry(str(id), record if data is None else self._measure.call.decode(data), label, meta)

    def query(
        self,
        obj: Any = None,
        k: int | None = 10,
        *,
        id: object = None,
        recall: float | None = None,
        exact: bool = False,
        budget: int | None = None,
        vantage_only: bool = False,
        radius: float | None = None,
        label: object = None,
    ) -> Answer:
        """The `k` nearest to `obj`, or to the stored object `id`, which is left out.

        Give at most one of `recall` (the share of the true answer to find, on average), `exact`,
        `budget` (the most calls) and `vantage_only`. With none, the answer is exact under a metric
        and has a recall of 0.99 otherwise. `radius` and `label` narrow it; `k=None` takes all.
        """
        wanted = _wanted(k, recall, exact, budget, vantage_only, radius, label)
        if id is None:
            answer = json.loads(self._native.query(("the query", None, None, self._measure.payload(obj)), wanted))
        else:
            answer = json.loads(self._native.query_id(str(id), wanted))
        ids, distances, labels = (
            [found[field] for found in answer["neighbors"]] for field in ("id", "distance", "label")
        )
        return Answer(ids, distances, labels, answer["calls"], answer["exact"])

    def graph(
        self,
        k: int = 10,
        *,
        recall: float | None = None,
        exact: bool = False,
        budget: int | None = None,
        symmetric: bool = True,
        include_self: bool = True,
        executor: Any = None,
    ) -> Any:
        """The distances to each object's `k` nearest others, as a SciPy CSR matrix in the order of `ids`.

        scikit-learn and UMAP take it with `metric="precomputed"`. For them each row is sorted by
        distance, has an explicit 0 for the object itself, and also has the objects that count it
        among their nearest; `include_self=False` and `symmetric=False` leave those out.
        """
        from scipy.sparse import csr_matrix

        found = self._on(executor).graph(_wanted(k, recall, exact, budget))
        number = {id: row for row, (id, _) in enumerate(found)}
        rows = [{row: 0.0} if include_self else {} for row in range(len(found))]
        for row, (_, neighbors) in enumerate(found):
            rows[row].update((number[id], distance) for id, distance in neighbors)
        for row, (_, neighbors) in enumerate(found if symmetric else []):
            for id, distance in neighbors:
                rows[number[id]].setdefault(row, distance)
        cells = [cell for row in rows for cell in sorted(row.items(), key=lambda cell: cell[1])]
        starts = np.cumsum([0, *map(len, rows)])
        return csr_matrix(
            ([d for _, d in cells], [column for column, _ in cells], starts), (len(rows), len(rows)), float
        )

    def insert(
        self,
        objects: Iterable[Any],
        ids: Iterable[Any] | None = None,
        labels: Iterable[Any] | None = None,
        *,
        meta: Iterable[Any] | None = None,
        replace: bool = False,
        executor: Any = None,
    ) -> int:
        """Adds objects, all or none, and returns the calls made.

        Without `ids` they get the next free numbers. An id that is there already is a ValueError
        unless `replace` is set.
        """
        if ids is None:
            self.refresh()
        free_ids = (number for number in itertools.count(len(self)) if number not in self)
        calls = self._on(executor).insert(self._measure.records(objects, ids, labels, meta, free_ids), replace)
        self.refresh()
        return calls

    def remove(self, ids: Any) -> None:
        """Removes the object with this id, or those with these ids: all, or with a KeyError none."""
        many = isinstance(ids, Iterable) and not isinstance(ids, str)
        self._native.remove([str(id) for id in (ids if many else [ids])])

    def optimize(self, *, executor: Any = None) -> int:
        """Chooses vantage objects again, improves links and calibrates. Returns the calls made."""
        calls = self._on(executor).optimize()
        self.refresh()
        return calls

    def compact(self) -> int:
        """Frees the space of removed objects. Returns the calls made to replace removed vantage objects."""
        return self._native.compact()

    def refresh(self) -> bool:
        """Moves on to the latest commit, and says whether there was a newer one."""
        return self._native.refresh()

    def _on(self, executor: Any) -> _native.Index:
        return self._native if executor is None else _native.Index(self.path, self._measure.native(executor), False)


def _wanted(
    k: int | None,
    recall: float | None,
    exact: bool,
    budget: int | None,
    vantage_only: bool = False,
    radius: float | None = None,
    label: object = None,
) -> str:
    if k is not None and k < 1:
        raise ValueError(f"k has to be at least 1, not {k}")
    modes = {"recall": recall, "exact": bool(exact), "budget": budget, "vantage_only": bool(vantage_only)}
    return to_json({"k": k or sys.maxsize, "radius": radius, "label": None if label is None else str(label), **modes})


def build(
    path: Path,
    objects: Iterable[Any],
    measure: str | Function | None = None,
    *,
    ids: Iterable[Any] | None = None,
    labels: Iterable[Any] | None = None,
    meta: Iterable[Any] | None = None,
    metric: bool = False,
    symmetric: bool = False,
    measure_name: str | None = None,
    encoder: Converter | None = None,
    decoder: Converter | None = None,
    executor: Any = None,
    p: int | None = None,
    strategy: str | None = None,
    sample: int | Literal["all"] | None = None,
    build_budget: int | None = None,
    seed: int = 0,
    force: bool = False,
) -> Index:
    """Builds an index of `objects` in the folder `path`, and opens it.

    A build that fails or is interrupted keeps its calls, and goes on where it was when run again.

    Args:
        measure: A built-in's name, such as "dtw:window=5", or a function of two objects that
            returns their distance. Texts default to "edit" and vectors to "l2".
        ids, labels, meta: An item per object. Ids default to a record's own, or to numbers
            from 0; meta is any JSON value.
        metric: The function is a metric, which makes exact queries cheap. This is checked.
        symmetric: It gives the same distance both ways, so that one call serves both. This is checked too.
        measure_name: What the index knows the function by, instead of its qualified name.
        encoder, decoder: Turn objects that are not NumPy arrays, str, bytes or JSON values into one
            of those, and back. Nothing is ever pickled into an index.
        executor: A `concurrent.futures` executor or a Dask client to run the calls on.
        p, strategy, sample, build_budget, seed: As for `vindex build`.
        force: Replace an index that is there.
    """
    if measure is None:
        objects = objects if hasattr(objects, "__len__") else list(objects)
        measure = usual_measure(next(iter(np.asarray(objects) if hasattr(objects, "columns") else objects), None))
    prepared = Measure(measure, measure_name, metric, encoder, decoder, symmetric)
    records = prepared.records(objects, ids, labels, meta, itertools.count())
    options = to_json({"p": p, "strategy": strategy, "sample": sample, "build_budget": build_budget, "seed": seed})
    return Index(path, prepared, _native.build(path, prepared.native(executor), records, options, bool(force)))


def open(
    path: Path,
    measure: str | Function | None = None,
    *,
    measure_name: str | None = None,
    encoder: Converter | None = None,
    decoder: Converter | None = None,
) -> Index:
    """Opens an index. A built-in measure is remembered; a function has to be given again, and is
    refused if three known pairs now have other distances. The other arguments are as for `build`."""
    if measure is None:
        return Index(path, Measure(_native.Measure.stored(path), encoder=encoder))
    index = Index(path, Measure(measure, measure_name, False, encoder, decoder))
    # A function can change through anything that it calls or reads, which no hash would show.
    index._native.recheck_measure()
    return index
