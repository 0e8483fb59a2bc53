"""The calls that a neighbour graph takes from nothing: vindex, ANNchor, PyNNDescent and the nearest by hint.

    pip install . annchor pynndescent
    python benches/graph.py FOLDER [SET...] [--no-peers]

Every measure is looked up in its full matrix, so this compares calls and recall, not time. Every call counts, a
repeated pair too. A tie with the k-th neighbour stands in for no nearer one.
"""

import contextlib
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

FOLDER = Path(sys.argv[1])
K = 15
SEEDS = range(4)
REAL = ["digits", "mpeg7", "squid", "crop", "neurons", "neurons+hints", "molecules", "molecules+hints", "spectra+hints"]
GENERATED = ["relatives", "tight groups", "copies", "noise", "containment"]


def generated(name: str, count: int = 1500) -> Any:
    rng = np.random.default_rng(0)
    chance = np.triu(rng.random((count, count)), 1)
    chance += chance.T
    group = np.arange(count) // 20
    if name == "noise":
        return chance
    if name == "relatives":
        return np.where(group[:, None] == group, 0.3 * chance, 0.8 + 0.2 * chance)
    if name == "containment":
        sets = np.zeros((count, 600))
        for members, size in zip(sets, np.exp(rng.uniform(1.5, 5, count)).astype(int), strict=True):
            members[(rng.integers(600) + rng.normal(0, 8 + size / 3, size).astype(int)) % 600] = 1
        return 1 - sets @ sets.T / sets.sum(axis=1)[:, None]
    points = rng.normal(size=(count, 40))
    if name == "copies":
        return vindex.matrix(points[np.where(np.arange(count) % 10 == 0, np.arange(count), 0), :8])
    return vindex.matrix(points[group] + 0.02 * rng.normal(size=points.shape))


def load(name: str) -> tuple[Any, bool, Any]:
    """The set's values, whether they are scores, and its hints."""
    name, _, hinted = name.partition("+")
    if name in GENERATED:
        return generated(name), False, None
    if name == "digits":
        digits = [json.loads(line)["vector"] for line in (FOLDER / "digits/digits.jsonl").read_text().splitlines()]
        return vindex.matrix(digits, "emd:grid=8x8"), False, None
    if name == "crop":
        return vindex.matrix(np.loadtxt(FOLDER / "crop/Crop_TRAIN.tsv")[:, 1:], "dtw:window=5"), False, None
    if name in ("mpeg7", "squid"):
        return vindex.matrix(FOLDER / name / "images", "shape"), False, None
    data = np.load(FOLDER / f"scores/{name}.npz")
    scores = data["scores"].astype("f4")
    return (scores + scores.T) / 2, True, data["hints"].astype("f4") if hinted else None


def recall(distances: Any, found: Any, k: int) -> float:
    """`found` has each object's neighbours, and may have the object itself."""
    hits = 0
    for own, (row, columns) in enumerate(zip(distances, found, strict=True)):
        true = np.sort(np.delete(row, own))[:k]
        got = np.sort(row[[column for column in set(columns) if column not in (own, -1)]])[:k]
        hits += (got < true[-1]).sum() + min((got == true[-1]).sum(), (true == true[-1]).sum())
    return float(hits / (k * len(distances)))


def ours(values: Any, k: int, claims: dict[str, Any], **mode: Any) -> tuple[float, float, float]:
    """The calls per object, the recall, and the audited recall."""
    with tempfile.TemporaryDirectory() as folder:
        index = vindex.build(folder, objects_of(values), counted(values), lazy=True, **claims)
        found = [list(map(int, answer.ids)) for answer in index.graph_answers(k, **mode)]
        audited = index.info()["link_recall"]
    return take_calls() / len(values), recall(-values if claims.get("similarity") else values, found, k), audited


def annchor(distances: Any, k: int, share: float) -> tuple[float, float]:
    """The peers count an object as its own first neighbour. ANNchor fails on many ties, so noise breaks them."""
    noise = np.triu(np.random.default_rng(0).random(distances.shape, "f4"), 1) * 1e-5 * distances.max()
    options = {"n_anchors": 25, "n_neighbors": k + 1, "n_samples": 5000, "get_exact_ijs": one_by_one}
    with contextlib.redirect_stdout(sys.stderr):
        peer = Annchor(objects_of(distances), counted(distances + noise + noise.T), p_work=share, **options)
        peer.fit()
    return take_calls() / len(distances), recall(distances, peer.neighbor_graph[0], k)


def descent(distances: Any, k: int) -> tuple[float, float]:
    options = {"n_neighbors": k + 1, "tree_init": False, "n_jobs": 1, "random_state": 0}
    found = NNDescent(objects_of(distances), compiled(distances), **options).neighbor_graph[0]
    return take_calls() / len(distances), recall(distances, found, k)


def by_hint(distances: Any, hints: Any) -> tuple[float, float]:
    """The shortest shortlists that reach 0.99, chosen with the answers known. A pair counts once, for both ends."""
    unit = hints / np.maximum(np.linalg.norm(hints, axis=1, keepdims=True), 1e-9)
    ranks = np.argsort(np.argsort(-unit @ unit.T, axis=1, kind="stable"), axis=1)
    length = K
    while True:
        is_measured = np.minimum(ranks, ranks.T) <= length
        reached = recall(distances, map(np.flatnonzero, is_measured), K)
        if reached >= 0.99:
            return float(np.triu(is_measured, 1).sum() / len(distances)), reached
        length += length // 12


def cell(result: tuple[float, ...]) -> str:
    return f"{result[0]:.0f} ({result[1]:.3f})"


def compare(name: str, has_peers: bool) -> None:
    values, are_scores, hints = load(name)
    claims = {"similarity": are_scores, "symmetric": np.array_equal(values, values.T), "hints": hints}
    calls, recalls, audited = np.transpose([ours(values, K, {**claims, "seed": seed}) for seed in SEEDS])
    cells = [name, f"{len(values):,}", f"{calls.mean():.0f} ({calls.max():.0f})"]
    cells += [f"{recalls.mean():.3f} ({recalls.min():.3f})", f"{np.abs(audited - recalls).max():.3f}"]
    if has_peers and name in REAL:
        distances = np.array(values.max() - values if are_scores else values, np.float32)
        np.fill_diagonal(distances, 0)
        # ANNchor gets the calls that vindex took, and then twice as many.
        shares = [min(1.0, factor * calls.mean() / (len(values) / 2)) for factor in (1, 2)]
        cells += [", ".join(cell(annchor(distances, K, share)) for share in shares), cell(descent(distances, K))]
        cells += ["" if hints is None else cell(by_hint(distances, hints))]
    print("|", " | ".join(cells), "|", flush=True)


def nearly_exact(has_peers: bool) -> None:
    digits = load("digits")[0]
    print("\n| digits, 25 nearest | calls per object | errors |\n|---|---|---|")
    modes: list[dict[str, Any]] = [{"recall": 0.99}, {"recall": 0.999}, {"budget": 80}, {"exact": True}]
    rows = {
        f"vindex, `{name}={value}`": np.mean(
            [ours(digits, 25, {"metric": True, "seed": seed}, **mode) for seed in SEEDS], 0
        )
        for mode in modes
        for name, value in mode.items()
    }
    if has_peers:
        rows |= {"ANNchor, `p_work=0.16`": annchor(digits, 25, 0.16), "PyNNDescent": descent(digits, 25)}
    for name, (calls, reached, *_) in rows.items():
        print(f"| {name} | {calls:.0f} | {100 * (1 - reached):.3f}% |")


if __name__ == "__main__":
    names = [word for word in sys.argv[2:] if word != "--no-peers"] or REAL + GENERATED
    print("| set | objects | calls (most) | recall (least) | audit's error | ANNchor | PyNNDescent | by hint |")
    print("|---|---|---|---|---|---|---|---|")
    for set_name in names:
        compare(set_name, "--no-peers" not in sys.argv)
    if "digits" in names:
        nearly_exact("--no-peers" not in sys.argv)
