"""Building, opening and checking an index's folder."""

import contextlib
import itertools
import json
from collections.abc import Iterable
from typing import Any, Literal, overload

from . import _native
from ._answers import Path
from ._codec import to_json
from ._index import Index
from ._inputs import inputs, with_measure
from ._matrix import labels_of_rows, matrix_file
from ._measure import AnyMeasure, Converter, Measure

Objects = Iterable[Any] | Path | None


@overload
def build(
    path: Path, objects: Objects = None, measure: AnyMeasure | None = None, *, dry_run: Literal[True], **options: Any
) -> dict[str, Any]: ...


@overload
def build(path: Path, objects: Objects = None, measure: AnyMeasure | None = None, **options: Any) -> Index: ...


def build(
    path: Path,
    objects: Objects = None,
    measure: AnyMeasure | None = None,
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
    both_ways: bool = False,
    retries: int = 0,
    skip_failed: bool = False,
    parallel_calls: int = 1,
    measure_name: str | None = None,
    encoder: Converter | None = None,
    decoder: Converter | None = None,
    executor: Any = None,
    matrix: Any = None,
    symmetrize: bool = False,
    missing: Literal["no-match"] | None = None,
    value_column: str | int | None = None,
    p: int | None = None,
    vantages: int | None = None,
    strategy: str | None = None,
    loss: str | None = None,
    selection: str | None = None,
    sample: int | Literal["all"] | None = None,
    build_budget: int | None = None,
    lazy: bool = False,
    seed: int | None = None,
    force: bool = False,
    dry_run: bool = False,
    **reading: Any,
) -> Index | dict[str, Any]:
    """Builds an index of `objects` in the folder `path`, and opens it.

    A build that fails or is interrupted keeps its calls, and goes on where it was when run again.

    Args:
        objects: An item per object; a data frame, which a built-in measure reads as it would its CSV; or a file,
            a folder or a list of their `Path`s, read as by `vindex build`. With files, `labels` and `hints` are
            files too, and a function gets each file's `Path`, as a program would.
        measure: A built-in's name, such as "dtw:window=5", a function of two objects that
            returns their distance, or a `Program`. A function may be `async def`, and returns None
            for no match. Texts default to "edit" and vectors to "l2".
        ids: An item per object. They default to a record's or a frame's own, or to numbers from 0.
        labels, meta: For each object, in order or by id. A pandas Series goes by its index. A missing value is no
            label, and meta is any JSON value.
        hints: For each object, in order or by id, a cheap vector whose Euclidean distances roughly
            follow the measure. Good ones save most of a build's calls.
        hint: A function that makes such a vector of an object. It also serves later queries and inserts.
        no_hints: Do without hints, those of a built-in measure included.
        similarity: The function returns scores of any sign, of which more is nearer.
        batch: The function takes one object and a list, and returns a number for each of the list.
        both_ways: It returns the values for (a, b) and for (b, a). The index remembers this.
        retries: How often a call that fails is tried again, with growing pauses.
        skip_failed: Record a pair that still fails for `Index.failed`, and go on.
        parallel_calls: The calls to keep under way, on threads, for a function that mostly waits. These three hold
            for the index that is returned, and any of its methods that measures takes them too.
        metric: The function is a metric, which makes exact queries cheap. This is checked.
        symmetric: It gives the same distance both ways, so that one call serves both. This is checked too.
        measure_name: What the index knows the function by, instead of its qualified name. A program
            of the same name can open the index too.
        encoder, decoder: Turn objects that are not NumPy arrays, str, bytes, paths or JSON values into one
            of those, and back. Nothing is ever pickled into an index.
        executor: A `concurrent.futures` executor or a Dask client to run the calls on.
        matrix: Distances that are known, as for `select`: those of the objects, or with none, all that there is.
        symmetrize, missing, value_column, p or vantages, strategy, loss, selection, sample, build_budget, seed:
            As for `vindex build`.
        lazy: Store the objects, and measure nothing yet. `Index.graph` then pays for what it needs, and a query
            measures every object.
        force: Replace an index that is there.
        dry_run: Build nothing, and return the objects, the most calls and their seconds.
        reading: The program's options for inputs, which the index remembers: `series_in`,
            `channels_first`, `by_position` and `background`; for frames and files `id_column`, `label_column`,
            `time_column` and `id_from`; and for files `include`, `exclude`, `skip_bad`, `header`, `array`, `records`
            and `hint_cmd`.
    """
    given = {"ids": ids, "labels": labels, "meta": meta, "hints": hints}
    choice = {
        "p": vantages if p is None else p,
        "strategy": strategy,
        "loss": loss,
        "selection": selection,
        "sample": sample,
        "seed": seed,
    }
    if lazy and build_budget:
        raise TypeError("a lazy build has no build_budget")
    options = {**choice, "build_budget": 0 if lazy else build_budget, "no_hints": bool(no_hints) or None}
    how = {"options": options, "labels": None, "is_guessed": measure is None, "force": bool(force)}
    with contextlib.ExitStack() as stack:
        if objects is None:
            if any(value is not None for value in (measure, meta, hints, hint)) or reading.keys() - {"label_column"}:
                raise TypeError("a matrix without objects takes no measure, meta, hints or options for reading")
            prepared, read = None, None
            how["labels"] = labels_of_rows(labels, ids, reading.get("label_column"))
        else:
            objects, chosen = with_measure(objects, measure, reading, **given)
            claims: dict[str, Any] = {"metric": metric, "symmetric": symmetric, "similarity": similarity}
            claims["both_ways"] = both_ways
            calling = {"retries": retries, "skip_failed": bool(skip_failed), "parallel_calls": parallel_calls}
            prepared = Measure(
                chosen,
                measure_name,
                encoder=encoder,
                decoder=decoder,
                hint=hint,
                batch=batch,
                calling=calling,
                **claims,
            )
            read = inputs(objects, prepared, itertools.count(), reading, None, **given)
        if matrix is not None:
            names = ids if objects is None else None
            how["matrix"] = stack.enter_context(
                matrix_file(matrix, names, similarity, symmetrize, missing, value_column)
            )
        how["dry_run"] = bool(dry_run)
        result = json.loads(_native.build(path, prepared.native(executor) if prepared else None, read, to_json(how)))
    if dry_run:
        return dict(result)
    return Index(path, prepared or Measure(_native.Measure.stored(path, False)), "skipped", result["calls"])


def open(
    path: Path,
    measure: AnyMeasure | None = None,
    *,
    measure_name: str | None = None,
    encoder: Converter | None = None,
    decoder: Converter | None = None,
    hint: Converter | None = None,
    similarity: bool = False,
    batch: bool = False,
    both_ways: bool = False,
    retries: int = 0,
    skip_failed: bool = False,
    parallel_calls: int = 1,
    root: Path | None = None,
    without_measure: bool = False,
) -> Index:
    """Opens an index. A built-in measure is remembered; a function or a program has to be given again, and is
    refused if three known pairs now have other distances. `root` is where its files are, if they have been
    moved. `without_measure` opens any index for what measures nothing, such as `get`, `update` and `remove`.
    The other arguments are as for `build`."""
    if measure is None:
        return Index(
            path,
            Measure(_native.Measure.stored(path, bool(without_measure)), decoder=decoder, encoder=encoder, hint=hint),
        )
    calling = {"retries": retries, "skip_failed": bool(skip_failed), "parallel_calls": parallel_calls}
    prepared = Measure(
        measure, measure_name, encoder=encoder, decoder=decoder, hint=hint, batch=batch, calling=calling, root=root
    )
    # A function can change through anything that it calls or reads, which no hash would show.
    index = Index(path, prepared, "at once")
    index._native.check_claims((False, False, bool(similarity), bool(both_ways)))
    return index


def verify(path: Path, *, root: Path | None = None) -> dict[str, Any]:
    """Checks every byte of an index, and raises VindexError at damage. It needs no measure.

    The result has the number of `objects`, and the ids of those whose files are `stale`: changed, or gone.
    """
    return dict(json.loads(_native.verify(path, root)))


def repair(path: Path) -> dict[str, Any]:
    """Rebuilds what can be rebuilt of a damaged index, and returns what `vindex repair --json` prints."""
    return dict(json.loads(_native.repair(path)))
