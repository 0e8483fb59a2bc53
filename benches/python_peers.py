"""Queries of vindex, ANNchor and PyNNDescent on the digits, under one Python function that counts its calls.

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

import numpy as np
from annchor import Annchor
from lookup import compiled, counted, objects_of, one_by_one, take_calls
from pynndescent import NNDescent

import vindex

DIGITS = [json.loads(line)["vector"] for line in Path(sys.argv[1], "digits/digits.jsonl").read_text().splitlines()]
MATRIX = vindex.matrix(DIGITS, "emd:grid=8x8")
OBJECTS = objects_of(MATRIX)
IS_QUERY = np.arange(len(DIGITS)) % 5 == 0
distance = counted(MATRIX)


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
    descent = NNDescent(stored, metric=compiled(MATRIX), tree_init=False, n_jobs=1, random_state=0)
    descent.prepare()
    calls = take_calls()
    for epsilon in (0.0, 0.1, 0.2):
        row(f"PyNNDescent, `epsilon={epsilon}`", calls, descent.query(asked, k=10, epsilon=epsilon)[0])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        queries(Path(scratch, "queries"))
