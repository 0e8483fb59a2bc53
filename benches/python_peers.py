"""vindex beside ANNchor and PyNNDescent on the digits, under one Python function that counts its calls.

    pip install . annchor pynndescent pot
    python benches/python_peers.py FOLDER

The function looks the earth mover's distance up in the full matrix, so this compares calls and
errors, not time. Every call counts, a repeated pair too. An error is a true neighbour that is missed.
"""

import json
import sys
import tempfile
from pathlib import Path
from typing import Any

import numba
import numba.extending
import numpy as np
from annchor import Annchor
from pynndescent import NNDescent

import vindex

DIGITS = [json.loads(line)["vector"] for line in Path(sys.argv[1], "digits/digits.jsonl").read_text().splitlines()]
MATRIX = vindex.matrix(DIGITS, "emd:grid=8x8")
# An object is its row number, plus 1 since PyNNDescent takes a vector of zeros for no data.
OBJECTS = np.arange(1, len(DIGITS) + 1, dtype=np.float32)[:, None]
IS_QUERY = np.arange(len(DIGITS)) % 5 == 0
CALLS = np.zeros(1, np.int64)


def distance(a: Any, b: Any) -> float:
    CALLS[0] += 1
    return float(MATRIX[int(a[0]) - 1, int(b[0]) - 1])


@numba.extending.intrinsic
def count_call(_: Any) -> Any:
    """Compiled code sees global arrays as constants, so it reaches the counter by its address."""

    def generate(context: Any, builder: Any, *_: Any) -> None:
        address, one = (context.get_constant(numba.int64, value) for value in (CALLS.ctypes.data, 1))
        builder.atomic_rmw("add", builder.inttoptr(address, one.type.as_pointer()), one, "monotonic")

    return numba.void(), generate


@numba.njit
def compiled_distance(a: Any, b: Any) -> float:
    """The same function for PyNNDescent, which takes only compiled ones."""
    count_call()
    return float(MATRIX[int(a[0]) - 1, int(b[0]) - 1])


def one_by_one(function: Any, objects: Any, *rest: Any) -> Any:
    """ANNchor's hook for measuring many pairs, here in this process so that they are counted."""
    others, pairs = rest if len(rest) == 2 else (objects, *rest)
    return np.array([function(objects[i], others[j]) for i, j in pairs])


def take_calls() -> int:
    calls, CALLS[0] = int(CALLS[0]), 0
    return calls


def errors(truth: Any, found: Any, k: int) -> str:
    """`found` holds column numbers of `truth`, in which an object is infinitely far from itself."""
    limits = np.sort(truth, axis=1)[:, k - 1]
    hits = sum(
        min(k, (row[list(set(columns))] <= limit).sum())
        for row, columns, limit in zip(truth, found, limits, strict=True)
    )
    return f"{100 * (1 - hits / (k * len(truth))):.3f}%"


def queries(folder: Path) -> None:
    stored, asked, truth = OBJECTS[~IS_QUERY], OBJECTS[IS_QUERY], MATRIX[IS_QUERY][:, ~IS_QUERY]

    def row(name: str, build_calls: int, found: Any) -> None:
        print(
            f"| {name} | {build_calls / len(stored):.0f} | {take_calls() / len(asked):.0f} |",
            f"{errors(truth, found, 10)} |",
            flush=True,
        )

    print("| 10 nearest | build: calls per object | calls per query | errors |\n|---|---|---|---|")
    index, calls = vindex.build(folder, stored, measure=distance, metric=True), take_calls()
    for recall in (0.95, 0.99, 1.0):
        name = f"vindex, `recall={recall}`" if recall < 1 else "vindex, exact"
        row(name, calls, [map(int, index.query(query, recall=recall).ids) for query in asked])
    annchor = Annchor(
        stored, distance, n_anchors=25, n_neighbors=25, n_samples=5000, p_work=0.16, get_exact_ijs=one_by_one
    )
    annchor.fit()
    calls = take_calls()
    for share in (0.04, 0.06, 0.1):
        row(
            f"ANNchor, `p_work={share}`",
            calls,
            annchor.query(asked, nn=10, p_work=share, get_exact_query_ijs=one_by_one)[0],
        )
    descent = NNDescent(stored, metric=compiled_distance, tree_init=False, n_jobs=1, random_state=0)
    descent.prepare()
    calls = take_calls()
    for epsilon in (0.0, 0.1, 0.2):
        row(f"PyNNDescent, `epsilon={epsilon}`", calls, descent.query(asked, k=10, epsilon=epsilon)[0])


def graphs(folder: Path) -> None:
    truth, pairs = MATRIX + np.diag([np.inf] * len(MATRIX)), len(MATRIX) * (len(MATRIX) - 1) / 2

    def row(name: str, found: Any, build_calls: int = 0) -> None:
        print(
            f"| {name} | {100 * (build_calls + take_calls()) / pairs:.1f}% | {errors(truth, found, 25)} |", flush=True
        )

    print("\n| 25-nearest graph | calls, the build's included, as a share of all pairs | errors |\n|---|---|---|")
    for budget in (None, 60):
        index, calls = (
            vindex.build(folder, OBJECTS, measure=distance, metric=True, build_budget=budget, force=True),
            take_calls(),
        )
        for name, recall in (("`recall=0.99`", 0.99), ("exact", 1.0)):
            graph = index.graph(25, recall=recall, symmetric=False, include_self=False)
            row(
                f"vindex, {name}" + (f", `build_budget={budget}`" if budget else ""),
                graph.indices.reshape(-1, 25),
                calls,
            )
    # The peers count an object as its own first neighbour.
    annchor = Annchor(
        OBJECTS, distance, n_anchors=25, n_neighbors=26, n_samples=5000, p_work=0.16, get_exact_ijs=one_by_one
    )
    annchor.fit()
    row("ANNchor, `p_work=0.16`", annchor.neighbor_graph[0])
    descent = NNDescent(OBJECTS, compiled_distance, n_neighbors=26, tree_init=False, n_jobs=1, random_state=0)
    row("PyNNDescent", descent.neighbor_graph[0])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        queries(Path(scratch, "queries"))
        graphs(Path(scratch, "graphs"))
