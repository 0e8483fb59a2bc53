#!/usr/bin/env python3
"""Smith-Waterman scores from a real aligner, one protein against many, with k-mer counts as hints.

    pip install numpy pyopal
    examples/align_proteins.py hints proteins.fasta > hints.tsv
    vindex build proteins.fasta --records --hints hints.tsv --similarity --symmetric \\
        --measure-server examples/align_proteins.py --batch
"""

import json
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pyopal
from numpy.typing import NDArray

ALIGNER = pyopal.Aligner("BLOSUM62", gap_open=11, gap_extend=1)
BINS = 1021
# The aligner encodes each target only once.
encoded = pyopal.Database([], ALIGNER.alphabet)


@cache
def place(target: str) -> int:
    encoded.append(target)
    return len(encoded) - 1


def scores(query: str, targets: list[str]) -> list[int]:
    return [hit.score for hit in ALIGNER.align(query, encoded.extract(list(map(place, targets))))]


def kmer_counts(sequence: str) -> NDArray[np.int64]:
    """How often each run of three residues occurs. Several runs share a bin."""
    residues = np.frombuffer(sequence.upper().encode(), np.uint8).astype(np.int64)
    return np.bincount((residues[:-2] * 676 + residues[1:-1] * 26 + residues[2:]) % BINS, minlength=BINS)


def print_hints(fasta: Path) -> None:
    for record in ("\n" + fasta.read_text()).split("\n>")[1:]:
        header, *lines = record.splitlines()
        print(header.split()[0], *kmer_counts("".join(lines)), sep="\t")


def serve() -> None:
    for line in sys.stdin:
        request = json.loads(line)
        found = scores(request["a"]["text"], [target["text"] for target in request["b"]])
        print(request["n"], " ".join(map(str, found)), flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["hints"]:
        print_hints(Path(sys.argv[2]))
    else:
        serve()
