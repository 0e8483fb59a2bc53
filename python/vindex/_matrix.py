"""Whole matrices: measuring one, and the study of vantage objects on one."""

import contextlib
import itertools
import json
import math
import os
import tempfile
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _frames, _native
from ._beside import native_labels
from ._codec import to_json
from ._inputs import inputs, with_measure
from ._measure import AnyMeasure, Converter, Measure, calling_among


def matrix(
    objects: Iterable[Any] | str | os.PathLike[str],
    measure: AnyMeasure | None = None,
    *,
    output: str | os.PathLike[str] | None = None,
    symmetric: bool = False,
    metric: bool = False,
    similarity: bool = False,
    batch: bool = False,
    both_ways: bool = False,
    encoder: Converter | None = None,
    decoder: Converter | None = None,
    executor: Any = None,
    **reading: Any,
) -> NDArray[np.float32]:
    """The distances of all pairs, with the row's object as the first argument.

    A function or a program is asked in both directions, unless it is declared `symmetric` or a `metric`.

    With `output`, a .npy, .csv or .tsv file, the result is written there, and a run that is stopped
    goes on where it was. A .npy file is mapped. The other arguments are as for `build`.
    """
    calling = calling_among(reading)
    objects, chosen = with_measure(objects, measure, reading)
    claims: dict[str, Any] = {"metric": metric, "symmetric": symmetric, "similarity": similarity}
    prepared = Measure(
        chosen, encoder=encoder, decoder=decoder, batch=batch, both_ways=both_ways, calling=calling, **claims
    )
    is_mapped = os.fspath(output or "").lower().endswith(".npy")
    read = inputs(objects, prepared, itertools.count(), reading, None)
    cells = _native.matrix(output, is_mapped, prepared.native(executor), read)
    if cells is None:
        mapped: NDArray[np.float32] = np.load(output or "", mmap_mode="r")
        return mapped
    return np.frombuffer(cells, np.float32).reshape([math.isqrt(len(cells) // 4)] * 2)


def select(
    matrix: Any,
    p: int = 16,
    strategy: str | Iterable[str] = "sfloo",
    *,
    loss: str = "l0",
    selection: str = "euclidean",
    ids: Iterable[Any] | None = None,
    labels: Iterable[Any] | None = None,
    runs: int = 1,
    validate: int = 0,
    penalty: float | None = None,
    stop_early: bool = False,
    symmetrize: bool = False,
    similarity: bool = False,
    missing: str | None = None,
    value_column: str | int | None = None,
    seed: int = 0,
) -> dict[str, Any]:
    """Compares strategies for choosing `p` vantage objects, as `vindex select` does.

    `matrix` is a square or condensed array of distances (with `similarity`, of scores), or the path
    of a matrix file. The result is what `vindex select --json` prints:
    `result["results"][0]["vantages"]` holds the first strategy's choice, as `ids` or else as row
    numbers from 0, in strings.
    """
    options = {
        "p": p,
        "strategies": strategy.split(",") if isinstance(strategy, str) else list(strategy),
        "loss": loss,
        "selection": selection,
        "labels": labels_of_rows(labels, ids),
        "runs": runs,
        "validate": validate,
        "penalty": penalty,
        "stop_early": bool(stop_early),
        "seed": seed,
    }
    with matrix_file(matrix, ids, similarity, symmetrize, missing, value_column) as file:
        return dict(json.loads(_native.select(to_json({**options, "matrix": file}))))


@contextlib.contextmanager
def matrix_file(
    matrix: Any,
    ids: Iterable[Any] | None,
    similarity: bool,
    symmetrize: bool,
    missing: str | None,
    value_column: object,
) -> Iterator[dict[str, Any]]:
    """A matrix's file and how to read it. An array has one for the time being."""
    how = {"names": _names(ids), "similarity": bool(similarity), "symmetrize": bool(symmetrize), "missing": missing}
    how["value_column"] = None if value_column is None else str(value_column)
    if isinstance(matrix, str | os.PathLike):
        yield {**how, "path": matrix}
        return
    with tempfile.NamedTemporaryFile(suffix=".npy") as file:
        np.save(file, np.asarray(matrix), allow_pickle=False)
        file.flush()
        try:
            yield {**how, "path": file.name}
        except ValueError as error:
            if file.name not in str(error):
                raise
            raise ValueError(str(error).replace(file.name, "the matrix")) from None


def labels_of_rows(labels: Any, ids: Any, column: object = None) -> Any:
    """The labels of a matrix's rows, for the native half."""
    # An iterator of ids can be read only once.
    names = None if isinstance(ids, Iterator) else _names(ids)
    return native_labels(labels, column, _frames.index_of(ids), names)


def _names(ids: Iterable[Any] | None) -> list[str] | None:
    return None if ids is None else [str(id) for id in ids]
