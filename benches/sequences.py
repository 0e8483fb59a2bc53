"""Generated proteins in families of four: hints under Jaccard and an aligner, batches, and built-in hints.

pip install . pyopal
python benches/sequences.py target/release/vindex FOLDER [families|batches|built-in]...
"""

import json
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pyopal

import vindex

EXAMPLES = Path(__file__).resolve().parent.parent / "examples"
sys.path.append(str(EXAMPLES))
from align_proteins import ALIGNER, kmer_counts, scores  # noqa: E402

RESIDUES = np.array(list("ACDEFGHIKLMNPQRSTVWY"))


def families(count: int, lengths: tuple[int, int], most_changed: float) -> tuple[list[str], list[str]]:
    """`count` sequences in families of four, and as queries a fifth member of 200 of those."""
    rng = np.random.default_rng(0)

    def relative(ancestor: Any) -> str:
        changed = rng.random(len(ancestor)) < rng.uniform(0.03, most_changed)
        return "".join(np.where(changed, rng.choice(RESIDUES, len(ancestor)), ancestor))

    ancestors = [rng.choice(RESIDUES, rng.integers(*lengths)) for _ in range(count // 4)]
    return [relative(one) for one in ancestors for _ in range(4)], [relative(one) for one in ancestors[:200]]


@cache
def kmers(sequence: str) -> frozenset[str]:
    return frozenset(sequence[start : start + 4] for start in range(len(sequence) - 3))


def jaccard(a: str, others: list[str]) -> list[float]:
    shared = [len(kmers(a) & kmers(b)) for b in others]
    return [1 - both / (len(kmers(a)) + len(kmers(b)) - both) for b, both in zip(others, shared, strict=True)]


def best_seconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(5):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def find_families(scratch: Path) -> None:
    stored, queries = families(5000, (80, 400), 0.2)
    print("| measure | hints | build | k = 4: calls (recall) | limit | calls (recall) |\n|---|---|---|---|---|---|")
    cases: list[tuple[str, Any, dict[str, Any]]] = [("Jaccard", jaccard, {"radius": 0.9})]
    for name, measure, limit in [*cases, ("Smith-Waterman", scores, {"at_least": 100})]:
        sign, bound = (1, limit["radius"]) if "radius" in limit else (-1, -limit["at_least"])
        rows = sign * np.array([measure(query, stored) for query in queries])
        asked: list[tuple[dict[str, Any], Any]] = [({"k": 4}, np.sort(rows)[:, 3])]
        asked.append(({"k": None, **limit}, [bound] * len(rows)))
        for hint in (None, kmer_counts):
            claims: dict[str, Any] = {"symmetric": True, "similarity": sign < 0, "batch": True, "force": True}
            index = vindex.build(scratch / "index", stored, measure, hint=hint, **claims)
            cells = []
            for wanted, bounds in asked:
                answers = [index.query(query, **wanted) for query in queries]
                near = rows <= np.array(bounds)[:, None]
                found = sum(row[list(map(int, answer.ids))].sum() for row, answer in zip(near, answers, strict=True))
                recall = found / np.minimum(near.sum(axis=1), wanted["k"] or len(stored)).sum()
                cells.append(f"{np.mean([answer.calls for answer in answers]):.0f} ({recall:.3f})")
            build = index.build_calls / len(stored)
            print(f"| {name} | {'k-mers' if hint else 'none'} | {build:.0f} | {cells[0]} | {limit} | {cells[1]} |")


def time_batches(program: str, scratch: Path) -> None:
    """The aligner's own scan has its database ready. Starting the program and its server is not counted."""
    print("| residues | through | threads | ms an exact query | the aligner's own scan | ratio |")
    print("|---|---|---|---|---|---|")
    for lengths in [(80, 400), (300, 1000)]:
        stored, queries = families(5000, lengths, 0.2)
        queries, database = queries[:20], pyopal.Database(stored, ALIGNER.alphabet)
        path, server = scratch / "index", shlex.join([sys.executable, str(EXAMPLES / "align_proteins.py")])
        records = "".join(json.dumps({"text": text}) + "\n" for text in stored)
        measure = ["-q", "-i", str(path), "--measure-server", server, "--batch"]
        build = [program, "build", "-", "--force", "--similarity", "--build-budget", "16", *measure]
        subprocess.run(build, input=records, text=True, stdout=subprocess.DEVNULL, check=True)
        times = {}
        for threads in (1, 2):
            query = [program, "query", "--json", "--exact", "--threads", str(threads), *measure]
            with subprocess.Popen(query, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

                def ask(text: str) -> object:
                    assert process.stdin and process.stdout
                    print(json.dumps({"text": text}), file=process.stdin, flush=True)
                    return process.stdout.readline()

                times["the program", threads] = per_query(ask, queries)
        index = vindex.build(path, stored, scores, similarity=True, batch=True, build_budget=16, force=True)
        times["Python", 1] = per_query(lambda text: index.query(text, exact=True), queries)  # noqa: B023
        for (way, threads), ours in times.items():
            own = per_query(own_scan(database, threads), queries)
            print(f"| {lengths[0]} to {lengths[1]} | {way} | {threads} | {ours:.1f} | {own:.1f} | {ours / own:.2f} |")


def own_scan(database: Any, threads: int) -> Callable[[str], object]:
    def scan(text: str) -> object:
        hits = pyopal.align(text, database, ALIGNER.scoring_matrix, gap_open=11, gap_extend=1, threads=threads)
        return sorted(hits, key=lambda hit: -hit.score)[:10]

    return scan


def per_query(ask: Callable[[str], object], queries: list[str]) -> float:
    return best_seconds(lambda: [ask(query) for query in queries]) * 1e3 / len(queries)


def time_built_in(folder: Path, scratch: Path) -> None:
    """Each measure without hints, and with its own or else with a likely one."""
    mnist = np.load(folder / "mnist/images.npy")[:2200].reshape(-1, 14, 2, 14, 2).mean(axis=(2, 4)).reshape(-1, 196)
    digits = np.array([json.loads(line)["vector"] for line in (folder / "digits/digits.jsonl").open()], float)
    crop = np.loadtxt(folder / "crop/Crop_TRAIN.tsv")[:, 1:]
    stored, queries = families(2000, (300, 1000), 0.2)
    long, long_queries = families(1200, (2000, 2001), 0.2)
    cases: list[tuple[str, str, Any, Any, int]] = [
        ("edit", "proteins of 2,000", long_queries + long, None, 4),
        ("edit", "proteins of 300 to 1,000", queries + stored, None, 4),
        ("emd:grid=14x14", "mnist", mnist, None, 10),
        ("emd:grid=8x8", "digits", digits, lambda image: image / image.sum(), 10),
        ("dtw:window=5", "crop", crop, lambda series: series, 10),
    ]
    print("| measure | objects | hints | build: calls, seconds | at 0.99: calls, ms |\n|---|---|---|---|---|")
    for measure, name, objects, hint, k in cases:
        for has_hints in (False, True):
            start = time.perf_counter()
            options: dict[str, Any] = {"hint": hint} if has_hints else {"no_hints": True}
            index = vindex.build(scratch / "index", objects[200:], measure, force=True, **options)
            built = time.perf_counter()
            calls = np.mean([index.query(query, k, recall=0.99).calls for query in objects[:200]])
            source = ("given" if hint else "its own") if has_hints else "none"
            build = f"{index.build_calls / len(index):.0f}, {built - start:.1f}"
            milliseconds = (time.perf_counter() - built) * 1e3 / 200
            print(f"| `{measure}` | {name} | {source} | {build} | {calls:.0f}, {milliseconds:.1f} |")


def main(program: str, folder: str, *parts: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        tables: dict[str, Callable[[], None]] = {
            "families": lambda: find_families(Path(scratch)),
            "batches": lambda: time_batches(program, Path(scratch)),
            "built-in": lambda: time_built_in(Path(folder), Path(scratch)),
        }
        for part in parts or tables:
            tables[part]()
            print()


if __name__ == "__main__":
    main(*sys.argv[1:])
