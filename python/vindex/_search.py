"""The half of an index that searches."""

import itertools
import json
import os
from collections.abc import Callable, Iterable
from typing import Any

from ._answers import Answer, Count, Path, Vote, Where, one_or_many, wanted
from ._beside import as_hint
from ._codec import to_json
from ._graph import sparse, warn_of_approximate
from ._inputs import Inputs, files, in_memory, inputs
from ._measure import Converter, Measure, calling_among
from ._native import Index as NativeIndex

_SEARCHING = (
    *("recall", "exact", "budget", "vantage_only", "radius", "at_least"),
    *("label", "where", "meta", "rerank", "trust_hints", "parallel_calls"),
)
Found = tuple[str, dict[str, Any], dict[str, Any]]
"""A query's id, its vote and its answer."""


class Searches:
    _native: NativeIndex
    _measure: Measure

    def query(
        self,
        obj: Any = None,
        k: Count = ...,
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
        trust_hints: bool = False,
        parallel_calls: int | None = None,
        html: Path | None = None,
        hint: Any = None,
        hints: Any = None,
        **reading: Any,
    ) -> Answer:
        """The `k` nearest to `obj`, or to the stored object `id`, which is left out.

        Give at most one of `recall` (the share of the true answer to find, on average), `exact`, `budget` (the most
        calls) and `vantage_only`. With none, the answer is exact under a metric and has a recall of 0.99 otherwise.
        `k` is 10, or with a `radius` (for scores, `at_least`) all within it; None is all. The answer is narrowed by
        `label`, or any of a list, and `where`, a condition on meta such as "year>=2020", or all of a list.
        `meta=True` gives the neighbours' meta. `hint`, or `hints`, is the query's hint or a function that makes it.
        `trust_hints=True` takes a hint that leads to nothing as proof that nothing is there.
        `rerank=True` orders by the neighbourhood's structure too, for more of the query's own kind.
        `parallel_calls` may be under way at once, and `html` names a page of pictures to write. `obj` may be the
        `pathlib.Path` of a file with one object; `reading` is as for `build`.
        """
        modes = {"recall": recall, "exact": exact, "budget": budget, "vantage_only": vantage_only}
        limits = {"radius": radius, "at_least": at_least, "parallel_calls": parallel_calls, "trust_hints": trust_hints}
        options = wanted(k, label, where, meta=meta, rerank=rerank, **modes, **limits)
        reading["parallel_calls"] = parallel_calls
        return self._answer(self._ask(obj, id, hints if hint is None else hint, reading, options, html), meta, rerank)

    def query_many(
        self,
        objects: Iterable[Any] | Path | None = None,
        k: Count = ...,
        *,
        ids: Iterable[Any] | None = None,
        hints: Iterable[Any] | None = None,
        hint: Converter | None = None,
        html: Path | None = None,
        executor: Any = None,
        **options: Any,
    ) -> list[Answer]:
        """An answer for each of `objects`, which are as for `build`, or with none for each of the stored `ids`.

        New objects are searched for together, on all cores or on the `executor`. The options are those of `query`.
        If the measure fails, the exception has the answers that were finished as its `answers`.
        """
        search = _searching(options)
        found = self._ask_many(objects, ids, hints, hint, executor, options, wanted(k, **search), html)
        return [self._answer(one, search.get("meta", False), search.get("rerank", False)) for one in found]

    def classify(self, obj: Any = None, k: Count = ..., *, id: object = None, hint: Any = None, **options: Any) -> Vote:
        """The label that the `k` nearest labelled objects vote for. The arguments are those of `query`."""
        search = wanted(k, labelled=True, **_searching(options))
        return _vote(self._ask(obj, id, hint, options, search, None))

    def classify_many(
        self,
        objects: Iterable[Any] | Path | None = None,
        k: Count = ...,
        *,
        ids: Iterable[Any] | None = None,
        hints: Iterable[Any] | None = None,
        hint: Converter | None = None,
        executor: Any = None,
        **options: Any,
    ) -> list[Vote]:
        """A vote for each. The arguments are those of `query_many`."""
        search = wanted(k, labelled=True, **_searching(options))
        return [_vote(one) for one in self._ask_many(objects, ids, hints, hint, executor, options, search, None)]

    def groups(
        self,
        radius: float | None = None,
        *,
        at_least: float | None = None,
        recall: float | None = None,
        exact: bool = False,
        budget: int | None = None,
        trust_hints: bool = False,
        label: object = None,
        where: Where = None,
        executor: Any = None,
        **calling: Any,
    ) -> list[list[str]]:
        """The ids of each group of near-duplicates, whose members are all within `radius` of its first."""
        mode = {"recall": recall, "exact": exact, "budget": budget, "trust_hints": trust_hints}
        limits = wanted(None, label, where, radius=radius, at_least=at_least, **mode)
        groups, is_exact = self._only_on(executor, calling).groups(limits)
        if not is_exact:
            warn_of_approximate("grouping")
        return groups

    def evaluate(
        self,
        objects: Iterable[Any] | Path | None = None,
        labels: Iterable[Any] | None = None,
        k: int = 10,
        *,
        hints: Iterable[Any] | None = None,
        queries: int | None = None,
        include_query: bool = False,
        seed: int = 0,
        recall: float | None = None,
        exact: bool = False,
        budget: int | None = None,
        vantage_only: bool = False,
        rerank: bool = False,
        trust_hints: bool = False,
        executor: Any = None,
        **reading: Any,
    ) -> dict[str, Any]:
        """What `vindex eval --json` prints: for a test set of `objects` with `labels`, or else the index's own."""
        mode = wanted(
            k,
            recall=recall,
            exact=exact,
            budget=budget,
            vantage_only=vantage_only,
            rerank=rerank,
            trust_hints=trust_hints,
        )
        native = self._on(executor, reading)
        scoring = _scoring(mode, queries, seed, include_query, all_pairs=False)
        if objects is None:
            return dict(json.loads(native.evaluate(None, scoring)))
        read = inputs(objects, self._measure, itertools.count(), reading, None, labels=labels, hints=hints)
        return dict(json.loads(native.evaluate(read, scoring)))

    eval = evaluate

    def report(
        self,
        output: Path = "report.html",
        k: int = 10,
        *,
        map: Path | None = None,
        all_pairs: bool = False,
        queries: int | None = None,
        include_query: bool = False,
        seed: int = 0,
        executor: Any = None,
        **mode: Any,
    ) -> None:
        """Writes the page of `vindex report`, and with `map` the map's coordinates as CSV.

        `all_pairs` makes every figure exact, whatever that costs. The other arguments are those of `evaluate`.
        """
        native = self._on(executor, mode)
        for name in mode.keys() - {"recall", "exact", "budget", "vantage_only", "rerank", "trust_hints"}:
            raise TypeError(f"there is no argument {name}=")
        native.report(output, map, _scoring(wanted(k, **mode), queries, seed, include_query, all_pairs))

    def graph(
        self,
        k: Count = ...,
        *,
        radius: float | None = None,
        at_least: float | None = None,
        recall: float | None = None,
        exact: bool = False,
        budget: int | None = None,
        rerank: bool = False,
        trust_hints: bool = False,
        mutual: bool = False,
        graphml: Path | None = None,
        dry_run: bool = False,
        symmetric: bool = True,
        include_self: bool = True,
        label: object = None,
        where: Where = None,
        executor: Any = None,
        **calling: Any,
    ) -> Any:
        """The distances to each object's nearest others, as a SciPy CSR matrix in the order of `ids`.

        Those are `k`, by default 10, or all within `radius` (for scores, `at_least`), which is what DBSCAN
        needs. Each row is sorted by distance, has an explicit 0 for the object itself, and also has the objects
        that count it among their nearest; `include_self=False` and `symmetric=False` leave those out. So
        under a measure that is not symmetric, a pair has the nearer of the directions that were found. Under a
        similarity it holds the scores, the highest first, and none for the object itself. `label` and
        `where` say which objects can be neighbours.

        `mutual` keeps only pairs that are each other's neighbours, and `graphml` also writes the graph to that file,
        with labels and meta. A `budget` is the mean of the calls per object. The recall that an audit has found is
        logged, and `info()` has it as "link_recall". With `dry_run`, it measures nothing and returns the cost: the
        most "calls", their "seconds", and the "usual_calls" on easy and on hard data.
        """
        mode = {"recall": recall, "exact": exact, "budget": budget, "rerank": rerank, "trust_hints": trust_hints}
        native = self._only_on(executor, calling)
        search = wanted(k, label, where, radius=radius, at_least=at_least, mutual=mutual, **mode)
        if dry_run:
            return json.loads(native.plan_graph(search))
        found = native.graph(search, graphml)
        if not all(is_exact for *_, is_exact in found):
            warn_of_approximate("graph")
        number, has_scores = {id: row for row, (id, *_) in enumerate(found)}, self._native.similarity
        rows = [{row: 0.0} if include_self and not has_scores else {} for row in range(len(found))]
        for row, (_, neighbors, _) in enumerate(found):
            rows[row].update((number[id], distance) for id, distance in neighbors)
        nearer = max if has_scores else min
        for row, (_, neighbors, _) in enumerate(found if symmetric else []):
            for id, value in neighbors:
                rows[row][number[id]] = rows[number[id]][row] = nearer(value, rows[number[id]].get(row, value))
        return sparse(rows, len(rows), at_least if has_scores else radius, descending=has_scores)

    def graph_answers(
        self, k: Count = ..., *, mutual: bool = False, graphml: Path | None = None, executor: Any = None, **options: Any
    ) -> list[Answer]:
        """What `vindex graph` prints: each stored object's answer, in the order of `ids`.

        The options are those of `query`, and `mutual` and `graphml` as for `graph`. So the answers can have
        the neighbours' meta and relevances.
        """
        search = _searching(options)
        native, limits = self._only_on(executor, options), wanted(k, mutual=mutual, **search)
        found = self._parsed(lambda: native.graph_answers(limits, graphml), limits)
        return [self._answer(one, search.get("meta", False), search.get("rerank", False)) for one in found]

    def _ask(self, obj: Any, id: object, hint: Any, reading: dict[str, Any], options: str, html: Path | None) -> Found:
        native = self._on(None, reading)
        queries: list[str] | tuple[Inputs, bool]
        if id is not None:
            queries = [str(id)]
        elif self._measure.reads_file(obj, has_hint=not isinstance(hint, str | os.PathLike | None)):
            queries = files(obj, reading, hints=hint), True
        else:
            details = "the query", False, None, as_hint("the query", obj, self._measure.hint if hint is None else hint)
            queries = in_memory(iter([(details, self._measure.payload(obj))]), reading, obj), True
        return self._found(native, queries, options, html)[0]

    def _ask_many(
        self,
        objects: Iterable[Any] | Path | None,
        ids: Iterable[Any] | None,
        hints: Iterable[Any] | None,
        hint: Converter | None,
        executor: Any,
        reading: dict[str, Any],
        options: str,
        html: Path | None,
    ) -> list[Found]:
        if objects is None and ids is None:
            raise TypeError("give objects, or the ids= of stored ones")
        native = self._on(executor, reading)
        if objects is None:
            return self._found(native, one_or_many(ids), options, html)
        read = inputs(objects, self._measure, itertools.count(), reading, hint, ids=ids, hints=hints)
        return self._found(native, (read, False), options, html)

    def _answer(self, found: Found, has_meta: bool, is_reranked: bool) -> Answer:
        query, _, answer = found

        def column(name: str, is_there: bool = True) -> Any:
            return [neighbor.get(name) for neighbor in answer["neighbors"]] if is_there else None

        ranking = column("id"), column("distance"), column("label"), answer["calls"], answer["exact"]
        scores = column("similarity", self._native.similarity)
        return Answer(
            *ranking, scores, column("meta", has_meta), column("relevance", is_reranked), query, answer.get("failed", 0)
        )

    def _on(self, executor: Any, options: dict[str, Any]) -> NativeIndex:
        """The native index, to be called as `options` say. Those are taken out of them."""
        native = self._native if executor is None else self._native.under(self._measure.native(executor))
        calling = calling_among(options)
        if executor is not None:
            calling.pop("parallel_calls", None)
        return native.calling(to_json({**self._measure.calling, **calling})) if calling else native

    def _only_on(self, executor: Any, calling: dict[str, Any]) -> NativeIndex:
        """As `_on`, where there may be no other options."""
        native = self._on(executor, calling)
        for name in calling:
            raise TypeError(f"there is no argument {name}=")
        return native

    def _found(self, native: NativeIndex, queries: Any, options: str, html: Path | None) -> list[Found]:
        return self._parsed(lambda: native.query(queries, options, html), options)

    def _parsed(self, ask: Callable[[], str], options: str) -> list[Found]:
        """The answers that `ask` gives as JSON. If it fails, the exception has those that were finished."""
        try:
            return list(json.loads(ask()))
        except BaseException as error:
            if isinstance(finished := getattr(error, "answers", None), str):
                search = json.loads(options)
                has_meta, is_reranked = search.get("meta", False), search.get("rerank", False)
                vars(error)["answers"] = [self._answer(one, has_meta, is_reranked) for one in json.loads(finished)]
            raise


def _searching(options: dict[str, Any]) -> dict[str, Any]:
    """Takes the options of the search out, and leaves those for reading."""
    search = {name: options.pop(name) for name in _SEARCHING if name in options}
    if "parallel_calls" in search:
        # It also says how the measure is called.
        options["parallel_calls"] = search["parallel_calls"]
    return search


def _scoring(search: str, queries: int | None, seed: int, include_query: bool, all_pairs: bool) -> str:
    switches = {"include_query": bool(include_query), "all_pairs": bool(all_pairs)}
    return to_json({"search": json.loads(search), "queries": queries, "seed": seed, **switches})


def _vote(found: Found) -> Vote:
    query, vote, answer = found
    return Vote(**vote, exact=answer["exact"], query=query)
