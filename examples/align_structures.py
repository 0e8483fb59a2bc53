#!/usr/bin/env python3
"""A server for TM-align's scores between PDB files. It needs `pip install numpy tmtools`.

A TM-score is relative to the length of one of the two chains, so one alignment gives a score for each direction.

examples/align_structures.py samples FOLDER    writes generated chains to try it on
vindex build FOLDER --measure-server examples/align_structures.py --similarity --both-ways --skip-failed
"""

import functools
import json
import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tmtools import tm_align

# The usual distance between neighbouring alpha carbons, in angstroms.
STEP = 3.8


@functools.cache
def backbone(path: str) -> NDArray[np.float64]:
    atoms = [line for line in Path(path).read_text().splitlines() if line.startswith("ATOM") and line[12:16] == " CA "]
    return np.array([[float(atom[start : start + 8]) for start in (30, 38, 46)] for atom in atoms])


def serve() -> None:
    for line in sys.stdin:
        request = json.loads(line)
        a, b = backbone(request["a"]["path"]), backbone(request["b"]["path"])
        try:
            # The alignment goes by the coordinates alone, so any residues will do.
            scores = tm_align(a, b, "A" * len(a), "A" * len(b))
            print(request["n"], scores.tm_norm_chain1, scores.tm_norm_chain2, flush=True)
        except RuntimeError as error:
            # Whatever is no number counts as a failure, and is kept as its cause.
            print(request["n"], error, flush=True)


def write_samples(folder: Path) -> None:
    """Eight folds, each as a whole chain and two shorter ones, and a peptide that is too short to align."""
    rng = np.random.default_rng(0)
    chains = {"peptide": rng.normal(size=(2, 3))}
    for fold in range(1, 9):
        steps = rng.normal(size=(60, 3))
        chain = np.cumsum(STEP * steps / np.linalg.norm(steps, axis=1, keepdims=True), axis=0)
        for length in (60, 45, 30):
            chains[f"fold{fold}-{length}"] = chain[:length] + rng.normal(scale=0.3, size=(length, 3))
    folder.mkdir()
    for name, chain in chains.items():
        atoms = (f"ATOM  {n:5}  CA  ALA A{n:4}    {x:8.3f}{y:8.3f}{z:8.3f}\n" for n, (x, y, z) in enumerate(chain, 1))
        (folder / f"{name}.pdb").write_text("".join(atoms))


if __name__ == "__main__":
    if sys.argv[1:2] == ["samples"]:
        write_samples(Path(sys.argv[2]))
    else:
        serve()
