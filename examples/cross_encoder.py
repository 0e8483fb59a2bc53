#!/usr/bin/env python3
"""Search under a cross-encoder, which reads two texts together, with a sentence embedding as the hint.

    pip install . sentence-transformers
    examples/cross_encoder.py sentences.txt 'How is damage found?'

The first run builds `sentences.vindex` beside the file. Both models come from huggingface.co.
"""

import sys
from pathlib import Path
from typing import Any

from sentence_transformers import CrossEncoder, SentenceTransformer

import vindex

judge = CrossEncoder("cross-encoder/ms-marco-MiniLM-L6-v2")
embedder = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")


def relevance(query: str, texts: list[str]) -> Any:
    return judge.predict([(query, text) for text in texts])


def main(file: Path, questions: list[str]) -> None:
    folder = file.with_suffix(".vindex")
    if (folder / "manifest").exists():
        index = vindex.open(folder, relevance, batch=True, hint=embedder.encode)
    else:
        texts = [line for line in file.read_text().splitlines() if line.strip()]
        index = vindex.build(folder, texts, relevance, similarity=True, batch=True, hint=embedder.encode)
    for question in questions:
        answer = index.query(question, k=3)
        print(f"{question} ({answer.calls} calls)")
        for id, score in zip(answer.ids, answer.similarities or [], strict=True):
            print(f"{score:7.2f}  {index.get(id).object}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
