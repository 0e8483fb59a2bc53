import logging
import math
import xml.etree.ElementTree

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import vindex

POINTS = np.random.default_rng(0).random((800, 6))
ALL_PAIRS = len(POINTS) * (len(POINTS) - 1) // 2


class Counted:
    def __init__(self):
        self.calls = 0

    def __call__(self, a, b):
        self.calls += 1
        return math.dist(a, b) ** 2


def recall(graph, k):
    nearest = np.argsort(cdist(POINTS, POINTS))[:, 1 : k + 1]
    return np.mean([np.isin(true, row.indices) for true, row in zip(nearest, graph, strict=True)])


def test_a_lazy_index_pays_for_a_graph_once_and_says_what_it_has_found(tmp_path, caplog):
    measure = Counted()
    index = vindex.build(tmp_path, POINTS, measure, measure_name="squared", symmetric=True, lazy=True)
    plan = index.graph(10, dry_run=True)
    assert measure.calls < 60 and index.info()["lazy"] and index.info()["link_recall"] is None
    with caplog.at_level(logging.INFO, "vindex"):
        graph = index.graph(10, symmetric=False)
    paid = measure.calls
    assert paid <= plan["usual_calls"][1] and paid < ALL_PAIRS / 8 and "audit" in caplog.text
    assert recall(graph, 10) >= 0.987 and index.info()["link_recall"] == pytest.approx(recall(graph, 10), abs=0.01)
    assert sum(answer.calls for answer in index.graph_answers(10)) == 0 and measure.calls < paid + 10
    with pytest.raises(TypeError, match="lazy"):
        vindex.build(tmp_path / "other", POINTS, lazy=True, build_budget=50)


def test_a_mutual_graph_is_the_part_that_both_ends_name_and_its_graphml_has_each_pair_once(tmp_path):
    index = vindex.build(tmp_path / "index", POINTS[:200], lazy=True)
    whole = index.graph(4, symmetric=False, include_self=False)
    mutual = index.graph(4, mutual=True, include_self=False, graphml=tmp_path / "graph.xml")
    assert (mutual != whole.minimum(whole.T)).nnz == 0
    assert 2 * len(xml.etree.ElementTree.parse(tmp_path / "graph.xml").findall(".//{*}edge")) == mutual.nnz


def test_fit_transform_pays_for_a_graph_and_builds_once_scans_have_cost_as_much():
    measure = Counted()
    options = {"measure": measure, "symmetric": True, "build_options": {"measure_name": "squared"}}
    transformer = vindex.NeighborsTransformer(10, **options)
    assert recall(transformer.fit_transform(POINTS), 10) >= 0.987 and measure.calls < 50 * len(POINTS)
    for queries in np.split(POINTS[:240] + 0.01, 4):
        assert transformer.index_.info()["lazy"]
        transformer.transform(queries)
    measure.calls = 0
    assert transformer.transform(POINTS[:1]).indices[0] == 0 and measure.calls < len(POINTS) / 8
