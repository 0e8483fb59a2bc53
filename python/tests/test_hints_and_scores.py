import logging
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import vindex

EXAMPLES = Path(__file__).parents[2] / "examples"
POINTS = np.random.default_rng(0).random((1300, 6))


def closeness(a, others):
    return 1 - np.abs(np.array(others) - a).sum(axis=1)


def test_hints_scores_and_batches_together_keep_the_recall_for_fewer_calls(tmp_path, caplog):
    stored, queries = POINTS[:1200], POINTS[1200:]
    with caplog.at_level(logging.INFO, "vindex"):
        index = vindex.build(tmp_path, stored, closeness, similarity=True, batch=True, hints=stored.round(1))
    assert index.build_calls < 80 * 1200 and "forecast" in caplog.text and index.info()["hints"]["used"]
    truth = 1 - cdist(queries, stored, "cityblock")
    index = vindex.open(tmp_path, closeness, batch=True, hint=lambda point: point.round(1))
    answers = [index.query(query) for query in queries]
    hits = [len(set(map(int, a.ids)) & set(np.argsort(-row)[:10])) for a, row in zip(answers, truth, strict=True)]
    assert np.mean(hits) >= 9.8 and np.mean([answer.calls for answer in answers]) < 100
    above = index.query(queries[0], None, at_least=0.2, exact=True)
    assert above.similarities == pytest.approx(sorted(truth[0][truth[0] >= 0.2], reverse=True), abs=1e-6)
    assert above.distances == [None] * len(above.ids) != []
    with pytest.raises(ValueError, match="at_least="):
        index.query(queries[0], radius=1)


def test_hints_come_in_order_by_id_or_from_a_function_and_faulty_ones_are_named(tmp_path):
    index = vindex.build(tmp_path, POINTS[:3], ids=["a", "b", "c"], hints=[[1, 2], None, np.array([5, 6])])
    index.insert(POINTS[3:5], ["d", "e"], hints={"e": [7, 8]})
    index.insert(POINTS[5:6], ["f"], hint=lambda point: [len(point), 0])
    assert [index.get(id).hint for id in index] == [[1, 2], None, [5, 6], None, [7, 8], [6, 0]]
    for hint, cause in [([1], "1 values"), ([1, np.nan], "NaN"), ("text", "no array")]:
        with pytest.raises(ValueError, match=f"odd.*{cause}"):
            index.insert(POINTS[:1], ["odd"], hints=[hint])
        with pytest.raises(ValueError, match=f"the query.*{cause}"):
            index.query(POINTS[0], hint=hint)
    with pytest.raises(ValueError, match="fewer hints"):
        index.insert(POINTS[:2], hints=[[1, 2]])


def test_scores_without_the_option_and_batches_of_the_wrong_length_are_refused(tmp_path):
    with pytest.raises(ValueError, match="similarity=True"):
        vindex.build(tmp_path, POINTS[:9], lambda a, b: 9 + closeness(a, [b])[0])
    with pytest.raises(ValueError, match="returned 1 numbers for 2 objects"):
        vindex.build(tmp_path, POINTS[:9], lambda a, others: [1.0], batch=True)
    with ThreadPoolExecutor(2) as pool:
        scores = vindex.matrix(POINTS[:40], closeness, similarity=True, batch=True, executor=pool)
    assert scores == pytest.approx(1 - cdist(POINTS[:40], POINTS[:40], "cityblock"), abs=1e-6)


def test_the_aligner_example_finds_the_relatives(tmp_path, cli):
    rng, residues = np.random.default_rng(0), list("ACDEFGHIKLMNPQRSTVWY")
    ancestors = np.repeat(rng.choice(residues, (15, 90)), 4, axis=0)
    sequences = np.where(rng.random(ancestors.shape) < 0.2, rng.choice(residues, ancestors.shape), ancestors)
    (tmp_path / "all.fasta").write_text("".join(f">p{n} a protein\n{''.join(s)}\n" for n, s in enumerate(sequences)))
    script = [sys.executable, str(EXAMPLES / "align_proteins.py")]
    (tmp_path / "hints.tsv").write_bytes(subprocess.check_output([*script, "hints", tmp_path / "all.fasta"]))
    options = ["all.fasta", "--records", "--hints", "hints.tsv", "--batch", "--measure-server", " ".join(script)]
    cli(tmp_path, "build", "--similarity", "--symmetric", *options)
    answer = cli(tmp_path, "query", "--at-least", "100", *options)
    assert sorted(found["id"] for found in answer["neighbors"]) == ["p0", "p1", "p2", "p3"]
    assert cli(tmp_path, "info")["hints"]["objects"] == 60
