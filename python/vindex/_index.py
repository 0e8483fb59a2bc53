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
from ._inputs import files, in_memory, inputs, is_path
from ._measure import Converter, Function, Measure, to_json, usual_measure

Path = str | os.PathLike[str]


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


@dataclass(frozen=True)
class Entry:
    """A stored object. Under a built-in measure `object` is its JSON record, or None for a shape."""

    id: str
    object: Any
    label: str | None
    meta: Any
    hint: list[float] | None = None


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
        label, meta, hint, record = json.loads(described)
        return Entry(str(id), record if data is None else self._measure.call.decode(data), label, meta, hint)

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
        at_least: float | None = None,
        label: object = None,
        hint: Any = None,
        hints: Any = None,
        **reading: Any,
    ) -> Answer:
        """The `k` nearest to `obj`, or to the stored object `id`, which is left out.

        Give at most one of `recall` (the share of the true answer to find, on average), `exact`,
        `budget` (the most calls) and `vantage_only`. With none, the answer is exact under a metric
        and has a recall of 0.99 otherwise. `radius` (for scores, `at_least`) and `label` narrow it;
        `k=None` takes all. `hint`, or `hints`, is the query's hint or a function that makes it.
        `obj` may be the `pathlib.Path` of a file with one object; `reading` is as for `build`.
        """
        wanted = _wanted(k, recall, exact, budget, vantage_only, radius, label, at_least)
        if id is None and self._measure.reads_file(obj):
            answer = json.loads(self._native.query(files(obj, reading, hint=hint, hints=hints), wanted))
        elif id is None:
            lead = self._measure.hint_of("the query", obj, hints if hint is None else hint)
            record = "the query", None, None, lead, self._measure.payload(obj)
            answer = json.loads(self._native.query(in_memory(iter([record]), reading), wanted))
        else:
            answer = json.loads(self._native.query_id(str(id), wanted))
        ids, distances, scores, labels = (
            [found.get(field) for found in answer["neighbors"]] for field in ("id", "distance", "similarity", "label")
        )
        return Answer(
            ids, distances, labels, answer["calls"], answer["exact"], scores if self._native.similarity else None
        )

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
        among their nearest; `include_self=False` and `symmetric=False` leave those out. Under a
        similarity it holds the scores, the highest first, and none for the object itself.
        """
        from scipy.sparse import csr_matrix

        found = self._on(executor).graph(_wanted(k, recall, exact, budget))
        number = {id: row for row, (id, _) in enumerate(found)}
        sign = -1 if self._native.similarity else 1
        rows = [{row: 0.0} if include_self and sign > 0 else {} for row in range(len(found))]
        for row, (_, neighbors) in enumerate(found):
            rows[row].update((number[id], distance) for id, distance in neighbors)
        for row, (_, neighbors) in enumerate(found if symmetric else []):
            for id, distance in neighbors:
                rows[number[id]].setdefault(row, distance)
        cells = [cell for row in rows for cell in sorted(row.items(), key=lambda cell: sign * cell[1])]
        starts = np.cumsum([0, *map(len, rows)])
        return csr_matrix(
            ([d for _, d in cells], [column for column, _ in cells], starts), (len(rows), len(rows)), float
        )

    def insert(
        self,
        objects: Iterable[Any] | Path,
        ids: Iterable[Any] | None = None,
        labels: Iterable[Any] | None = None,
        *,
        meta: Iterable[Any] | None = None,
        hints: Iterable[Any] | None = None,
        hint: Converter | None = None,
        replace: bool = False,
        executor: Any = None,
        **reading: Any,
    ) -> int:
        """Adds objects, all or none, and returns the calls made.

        Without `ids` they get the next free numbers. An id that is there already is a ValueError
        unless `replace` is set; its label and meta then stay unless new ones come. `objects`,
        `hints`, `hint` and `reading` are as for `build`.
        """
        if ids is None:
            self.refresh()
        free_ids = (number for number in itertools.count(len(self)) if number not in self)
        given = {"ids": ids, "labels": labels, "meta": meta, "hints": hints}
        with inputs(objects, self._measure, free_ids, reading, hint, **given) as read:
            calls = self._on(executor).insert(read, replace)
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
    at_least: float | None = None,
) -> str:
    if k is not None and k < 1:
        raise ValueError(f"k has to be at least 1, not {k}")
    modes = {"recall": recall, "exact": bool(exact), "budget": budget, "vantage_only": bool(vantage_only)}
    limits = {"radius": radius, "at_least": at_least, "label": None if label is None else str(label)}
    return to_json({"k": k or sys.maxsize, **limits, **modes})


def build(
    path: Path,
    objects: Iterable[Any] | Path,
    measure: str | Function | None = None,
    *,
    ids: Iterable[Any] | None = None,
    labels: Iterable[Any] | None = None,
    meta: Iterable[Any] | None = None,
    hints: Iterable[Any] | None = None,
    hint: Converter | None = None,
    no_hints: bool = False,
    metric: bool = False,
    symmetric: bool = False,
    similarity: bool = False,
    batch: bool = False,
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
    **reading: Any,
) -> Index:
    """Builds an index of `objects` in the folder `path`, and opens it.

    A build that fails or is interrupted keeps its calls, and goes on where it was when run again.

    Args:
        objects: An item per object, or under a built-in measure a file or a folder, which is read as
            `vindex build` reads it. `labels` and `hints` are then files too.
        measure: A built-in's name, such as "dtw:window=5", or a function of two objects that
            returns their distance. Texts default to "edit" and vectors to "l2".
        ids, labels, meta: An item per object. Ids default to a record's own, or to numbers
            from 0; meta is any JSON value.
        hints: For each object, in order or by id, a cheap vector whose Euclidean distances roughly
            follow the measure. Good ones save most of a build's calls.
        hint: A function that makes such a vector of an object. It also serves later queries and inserts.
        no_hints: Do without hints, those of a built-in measure included.
        similarity: The function returns scores of any sign, of which more is nearer.
        batch: The function takes one object and a list, and returns a number for each of the list.
        metric: The function is a metric, which makes exact queries cheap. This is checked.
        symmetric: It gives the same distance both ways, so that one call serves both. This is checked too.
        measure_name: What the index knows the function by, instead of its qualified name.
        encoder, decoder: Turn objects that are not NumPy arrays, str, bytes or JSON values into one
            of those, and back. Nothing is ever pickled into an index.
        executor: A `concurrent.futures` executor or a Dask client to run the calls on.
        p, strategy, sample, build_budget, seed: As for `vindex build`.
        force: Replace an index that is there.
        reading: The program's options for inputs, which the index remembers: `series_in`,
            `channels_first`, `by_position` and `background`, and for files `include`, `exclude`, `skip_bad`,
            `header`, `id_column`, `label_column`, `time_column`, `array` and `id_from`.
    """
    given = {"ids": ids, "labels": labels, "meta": meta, "hints": hints}
    chosen: str | Function | _native.Measure
    if measure is not None:
        chosen = measure
    elif is_path(objects):
        chosen = _native.measure_for(files(objects, reading, **given))
    elif reading.get("series_in") or reading.get("channels_first") is not None:
        chosen = "dtw"
    else:
        rows: Any = objects
        objects = rows = rows if hasattr(rows, "__len__") else list(rows)
        chosen = usual_measure(next(iter(np.asarray(rows) if hasattr(rows, "columns") else rows), None))
    claims = {"metric": metric, "symmetric": symmetric, "similarity": similarity, "batch": batch}
    prepared = Measure(chosen, measure_name, encoder=encoder, decoder=decoder, hint=hint, **claims)
    settings = {"p": p, "strategy": strategy, "sample": sample, "build_budget": build_budget, "seed": seed}
    options = to_json({**settings, "no_hints": bool(no_hints)})
    with inputs(objects, prepared, itertools.count(), reading, None, **given) as read:
        calls = _native.build(path, prepared.native(executor), measure is None, read, options, bool(force))
    return Index(path, prepared, calls)


def open(
    path: Path,
    measure: str | Function | None = None,
    *,
    measure_name: str | None = None,
    encoder: Converter | None = None,
    decoder: Converter | None = None,
    hint: Converter | None = None,
    similarity: bool = False,
    batch: bool = False,
) -> Index:
    """Opens an index. A built-in measure is remembered; a function has to be given again, and is
    refused if three known pairs now have other distances. The other arguments are as for `build`."""
    if measure is None:
        return Index(path, Measure(_native.Measure.stored(path), encoder=encoder, hint=hint))
    index = Index(path, Measure(measure, measure_name, encoder=encoder, decoder=decoder, hint=hint, batch=batch))
    if similarity and not index._native.similarity:
        raise ValueError("the index was built without similarity=True; leave it out, or build again")
    # A function can change through anything that it calls or reads, which no hash would show.
    index._native.recheck_measure()
    return index
