"""`emd`, `dtw` and `edit` beside POT, dtaidistance and rapidfuzz: values and time on the same pairs.

    pip install . pot dtaidistance rapidfuzz
    RAYON_NUM_THREADS=1 python benches/measures.py FOLDER WORD_LIST

Both sides compute all pairs of the same objects on one thread, into an array. Each time is the best of three.
"""

import json
import sys
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import ot
from dtaidistance import dtw
from ot.lp.emd_wrap import emd_c
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

import vindex


def compare(measure: str, objects: Any, peer_name: str, peer: Callable[[], Any]) -> None:
    results, times = [], []
    for side in (lambda: vindex.matrix(objects, measure), peer):
        results.append(np.asarray(side())[np.triu_indices(len(objects), 1)])
        times.append(min(timeit.repeat(side, number=1, repeat=3)) * 1e6 / len(results[-1]))
    error = np.abs(results[0] - results[1]).max()
    print(f"| `{measure}` | {peer_name} | {error:.0e} | {times[0]:.3g} | {times[1]:.3g} | {times[1] / times[0]:.2f} |")


def main(folder: Path, word_list: Path) -> None:
    digits = np.array([json.loads(line)["vector"] for line in (folder / "digits/digits.jsonl").open()], float)
    histograms = digits[:250] / digits[:250].sum(axis=1, keepdims=True)
    cells = np.indices((8, 8)).reshape(2, -1).T.astype(float)
    cost = ot.dist(cells, cells, "euclidean")
    series = np.loadtxt(folder / "crop/Crop_TRAIN.tsv")[::3, 1:].copy()
    words = word_list.read_text().split()[::150]

    # POT's solver is timed without its Python wrapper, on problems from which the empty bins are gone.
    pairs = np.triu_indices(len(histograms), 1)
    problems = [
        (a[a > 0], b[b > 0], cost[np.ix_(a > 0, b > 0)])
        for a, b in zip(histograms[pairs[0]], histograms[pairs[1]], strict=True)
    ]

    def pot() -> Any:
        distances = np.zeros((len(histograms), len(histograms)))
        distances[pairs] = [emd_c(*problem, 100_000, 1)[1] for problem in problems]
        return distances

    print("| measure | peer | largest difference | µs a pair | the peer's | ratio |\n|---|---|---|---|---|---|")
    compare("emd:grid=8x8", digits[:250], "POT, C++", pot)
    # dtaidistance's window counts the diagonal.
    compare(
        "dtw:window=5", series, "dtaidistance, C", lambda: dtw.distance_matrix_fast(series, window=6, parallel=False)
    )
    compare("dtw", series[:800], "dtaidistance, C", lambda: dtw.distance_matrix_fast(series[:800], parallel=False))
    compare("edit", words, "rapidfuzz, C++", lambda: cdist(words, words, scorer=Levenshtein.distance))
    letters = ["".join(row) for row in np.random.default_rng(0).choice(list("ACDEFGHIKLMNPQRSTVWY"), (400, 1000))]
    compare("edit", letters, "the same, 1,000 letters", lambda: cdist(letters, letters, scorer=Levenshtein.distance))

    nearest = np.sort(vindex.matrix(digits, "emd:grid=8x8"), axis=1)[:, 1:26]
    error = np.abs(nearest - np.loadtxt(folder / "digits/nearest-distances.csv", delimiter=",")).max()
    print(f"\nThe 25 least distances of each digit differ from the published ones by at most {error:.0e}.")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
