"""Building, opening and using an index."""

import itertools
import json
import logging
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal

import numpy as np

from . import _native
from ._answers import Answer, Entry, Vote, Where, one_or_many, wanted
from ._inputs import files, in_memory, inputs, is_path
from ._measure import Converter, Function, Measure, to_json, usual_measure

Path = str | os.PathLike[str]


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
        return self.ids_where()

    def ids_where(self, where: Where = None, *, label: object = None) -> list[str]:
        """The ids of the objects that pass; see `query`."""
        return self._native.ids(to_json({"labels": one_or_many(label), "conditions": one_or_many(where)}))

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
        where: Where = None,
        meta: bool = False,
        rerank: bool = False,
        hint: Any = None,
        hints: Any = None,
        **reading: Any,
    ) -> Answer:
        """The `k` nearest to `obj`, or to the stored object `id`, which is left out.

        Give at most one of `recall` (the share of the true answer to find, on average), `exact`,
        `budget` (the most calls) and `vantage_only`. With none, the answer is exact under a metric
        and has a recall of 0.99 otherwise. `radius` (for scores, `at_least`) narrows it, and `k=None` takes all.
        So do `label`, or any of a list, and `where`, a condition on meta such as "year>=2020", or all of a
        list. `meta=True` gives the neighbours' meta. `hint`, or `hints`, is the query's hint or a function that
        makes it. `rerank=True` orders by the neighbourhood's structure too, for more of the query's own kind.
        `obj` may be the `pathlib.Path` of a file with one object; `reading` is as for `build`.
        """
        modes = {"recall": recall, "exact": exact, "budget": budget, "vantage_only": vantage_only}
        options = wanted(k, label, where, radius=radius, at_least=at_least, meta=meta, rerank=rerank, **modes)
        _, answer = self._ask(obj, id, hints if hint is None else hint, reading, options)

        def column(name: str, is_there: bool = True) -> Any:
            return [found.get(name) for found in answer["neighbors"]] if is_there else None

        others = column("similarity", self._native.similarity), column("meta", meta), column("relevance", rerank)
        return Answer(column("id"), column("distance"), column("label"), answer["calls"], answer["exact"], *others)

    def classify(
        self, obj: Any = None, k: int | None = 10, *, id: object = None, hint: Any = None, **options: Any
    ) -> Vote:
        """The label that the `k` nearest labelled objects vote for. The arguments are those of `query`."""
        searching = ("recall", "exact", "budget", "vantage_only", "radius", "at_least", "label", "where", "rerank")
        search = {name: options.pop(name) for name in searching if name in options}
        vote, answer = self._ask(obj, id, hint, options, wanted(k, labelled=True, **search))
        return Vote(**vote, exact=answer["exact"])

    def groups(
        self,
        radius: float | None = None,
        *,
        at_least: float | None = None,
        recall: float | None = None,
        exact: bool = False,
        label: object = None,
        where: Where = None,
        executor: Any = None,
    ) -> list[list[str]]:
        """The ids of each group of near-duplicates, whose members are all within `radius` of its first."""
        limits = wanted(None, label, where, radius=radius, at_least=at_least, recall=recall, exact=exact)
        groups, is_exact = self._on(executor).groups(limits)
        if not is_exact:
            logging.getLogger("vindex").warning("the groups are approximate; exact=True finds the true ones")
        return groups

    def evaluate(
        self,
        objects: Iterable[Any] | Path | None = None,
        labels: Iterable[Any] | None = None,
        k: int = 10,
        *,
        hints: Iterable[Any] | None = None,
        queries: int | None = None,
        seed: int = 0,
        recall: float | None = None,
        exact: bool = False,
        budget: int | None = None,
        rerank: bool = False,
        executor: Any = None,
        **reading: Any,
    ) -> dict[str, Any]:
        """What `vindex eval --json` prints: for a test set of `objects` with `labels`, or else the index's own."""
        native, mode = self._on(executor), wanted(k, recall=recall, exact=exact, budget=budget, rerank=rerank)
        if objects is None:
            return dict(json.loads(native.evaluate(None, mode, (queries, seed))))
        with inputs(objects, self._measure, itertools.count(), reading, None, labels=labels, hints=hints) as read:
            return dict(json.loads(native.evaluate(read, mode, (queries, seed))))

    def graph(
        self,
        k: int = 10,
        *,
        recall: float | None = None,
        exact: bool = False,
        budget: int | None = None,
        symmetric: bool = True,
        include_self: bool = True,
        label: object = None,
        where: Where = None,
        executor: Any = None,
    ) -> Any:
        """The distances to each object's `k` nearest others, as a SciPy CSR matrix in the order of `ids`.

        scikit-learn and UMAP take it with `metric="precomputed"`. For them each row is sorted by
        distance, has an explicit 0 for the object itself, and also has the objects that count it
        among their nearest; `include_self=False` and `symmetric=False` leave those out. Under a
        similarity it holds the scores, the highest first, and none for the object itself. `label` and
        `where` say which objects can be neighbours.
        """
        from scipy.sparse import csr_matrix

        found = self._on(executor).graph(wanted(k, label, where, recall=recall, exact=exact, budget=budget))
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
        self._native.remove(one_or_many(ids))

    def update(
        self, ids: Any = None, *, label: object = None, meta: Any = ..., labels: Any = None, label_column: object = None
    ) -> None:
        """Gives the object with this id, or those with these, a new `label` or `meta`, at no calls.

        An empty label and `meta=None` take those away. `labels` maps ids to labels, or is a file of labels.
        """
        if isinstance(labels, str | os.PathLike):
            named = self.ids if ids is None else one_or_many(ids)
            column = None if label_column is None else str(label_column)
            found = zip(named, self._native.labels_in(labels, column, named), strict=True)
            labels = {id: label for id, label in found if label is not None}
        elif labels is None and (ids is None or label is None and meta is ...):
            raise TypeError("give ids with label= or meta=, or give labels=")
        elif not isinstance(labels, Mapping | None):
            raise TypeError("labels= maps ids to labels, or is a file")
        new = {id: label for id in one_or_many(ids)} | {str(id): own for id, own in (labels or {}).items()}
        text = None if meta is ... else to_json(meta)
        self._native.update(
            to_json([{"id": id, "label": None if own is None else str(own), "meta": text} for id, own in new.items()])
        )

    def sync(
        self,
        objects: Iterable[Any] | Path | None = None,
        ids: Iterable[Any] | None = None,
        labels: Iterable[Any] | None = None,
        *,
        meta: Iterable[Any] | None = None,
        hints: Iterable[Any] | None = None,
        root: Path | None = None,
        force: bool = False,
        dry_run: bool = False,
        executor: Any = None,
        **reading: Any,
    ) -> dict[str, int]:
        """Makes the index equal to `objects` in one commit, and returns what `vindex sync --json` prints.

        By default they are the files of its build, which may have moved to `root`. Removing more than
        half needs `force`. The other arguments are as for `build`.
        """
        native, given = self._on(executor), {"ids": ids, "labels": labels, "meta": meta, "hints": hints}
        with inputs(objects, self._measure, itertools.count(), reading, None, **given) as read:
            counts = json.loads(native.sync(read, root, bool(force), bool(dry_run)))
        self.refresh()
        return dict(counts)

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

    def _ask(self, obj: Any, id: object, hint: Any, reading: dict[str, Any], options: str) -> Any:
        if id is not None:
            return json.loads(self._native.query_id(str(id), options))
        if self._measure.reads_file(obj):
            return json.loads(self._native.query(files(obj, reading, hints=hint), options))
        record = "the query", None, None, self._measure.hint_of("the query", obj, hint), self._measure.payload(obj)
        return json.loads(self._native.query(in_memory(iter([record]), reading), options))

    def _on(self, executor: Any) -> _native.Index:
        return self._native if executor is None else _native.Index(self.path, self._measure.native(executor), False)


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
