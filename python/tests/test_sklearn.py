import math
import os
import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import DBSCAN
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier, KNeighborsTransformer, RadiusNeighborsTransformer
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import vindex

rng = np.random.default_rng(0)
LABELS = np.arange(120) % 4
POINTS = rng.normal(size=(4, 5))[LABELS] + rng.normal(size=(120, 5)) * 0.6


def manhattan(a, b):
    return np.abs(a - b).sum()


@pytest.mark.parametrize("options", [{}, {"measure": math.dist, "metric": True, "radius": 2.0}])
def test_the_transformer_passes_the_estimator_checks(options):
    results = check_estimator(vindex.NeighborsTransformer(**options), on_fail=None, on_skip=None)
    assert [(result["check_name"], result["exception"]) for result in results if result["status"] == "failed"] == []
    assert len(results) > 20


@pytest.mark.parametrize("mode", ["distance", "connectivity"])
@pytest.mark.parametrize(
    ("peer", "size"), [(KNeighborsTransformer, "n_neighbors"), (RadiusNeighborsTransformer, "radius")]
)
def test_its_graphs_are_those_of_scikit_learn(mode, peer, size):
    ours = vindex.NeighborsTransformer(measure=manhattan, exact=True, mode=mode, **{size: 3})
    theirs = peer(metric="manhattan", mode=mode, **{size: 3})
    for step, points in [("fit_transform", POINTS[:100]), ("transform", POINTS[100:])]:
        found, expected = getattr(ours, step)(points), getattr(theirs, step)(points)
        assert found.nnz == expected.nnz and found.toarray() == pytest.approx(expected.toarray(), abs=1e-5)


def test_dbscan_on_a_graph_by_radius_and_cross_validation_equal_brute_force(tmp_path):
    points = np.concatenate([POINTS, POINTS[:9]])
    graph = vindex.build(tmp_path, points).graph(radius=1.2)
    expected = DBSCAN(1.2, min_samples=14).fit_predict(points)
    assert (DBSCAN(1.2, min_samples=14, metric="precomputed").fit_predict(graph) == expected).all()
    assert len(set(expected)) > 2
    pipeline = make_pipeline(vindex.NeighborsTransformer(3), KNeighborsClassifier(3, metric="precomputed"))
    scores = cross_val_score(pipeline, POINTS, LABELS, cv=3, error_score="raise")
    assert scores == pytest.approx(cross_val_score(KNeighborsClassifier(3), POINTS, LABELS, cv=3))


def test_any_objects_do_and_a_pickle_outlives_the_folder():
    files = sorted((Path(__file__).parents[2] / "fixtures/shapes").glob("[fk]*/*.png"))
    for measure, objects in [
        ("edit", ["heron", "herring", "melon"]),
        ("dtw", [[1, 2], [7], [1, 2, 3]]),
        ("shape", files),
    ]:
        fitted = vindex.NeighborsTransformer(1, measure=measure).fit(objects)
        saved, folder, expected = pickle.dumps(fitted), fitted.index_.path, fitted.transform(objects[:2])
        del fitted
        assert not os.path.exists(folder)
        found = pickle.loads(saved).transform(objects[:2])
        assert list(found.indices[::2]) == [0, 1] and (found != expected).nnz == 0


@pytest.mark.parametrize(
    ("objects", "measure"),
    [
        ([[1, 2], [2, 3], [7, 9]], lambda a, b: len(set(a + b)) - len(set(a) & set(b))),
        (np.array([[0], [1], [7]]) + 2**60, lambda a, b: int(a[0] ^ b[0]).bit_count()),
        ([1, 5, 7], lambda a, b: abs(a - b)),
        (np.array([[1, np.nan], [2, 3], [5, 5]]), lambda a, b: np.nansum(abs(a - b))),
        ([[{"n": 1}], [{"n": 2}], [{"n": 9}]], lambda a, b: abs(a[0]["n"] - b[0]["n"])),
    ],
)
def test_a_function_gets_its_objects_as_they_are(objects, measure):
    fitted = vindex.NeighborsTransformer(2, measure=measure).fit(objects)
    assert fitted.transform(objects[:1]).toarray()[0].tolist() == [measure(objects[0], other) for other in objects]


def test_what_scikit_learns_users_would_try_works_or_is_refused():
    with pytest.raises(TypeError, match="measure='cosine'"):
        vindex.NeighborsTransformer(metric="cosine").fit(POINTS)
    frame = pd.DataFrame({"a": ["x", "yy", "zzzz"], "b": ["u", "v", "w"]})
    with pytest.raises(ValueError, match="same order"):
        vindex.NeighborsTransformer(measure=lambda a, b: float(a != b)).fit(frame).transform(frame[["b", "a"]])
    assert vindex.NeighborsTransformer(measure="edit").fit_transform(frame[["a"]])[0, 2] == 4
    index = vindex.NeighborsTransformer(measure="dtw").fit(POINTS[:9]).index_
    assert index.insert([[1, 2]]) > 0
    with ThreadPoolExecutor(2) as pool:
        neighbors = vindex.NeighborsTransformer(1, build_options={"executor": pool})
        pipeline = make_pipeline(neighbors, KNeighborsClassifier(1, metric="precomputed"))
        assert cross_val_score(pipeline, POINTS[:40], LABELS[:40], cv=2, error_score="raise").min() > 0.7
        assert pickle.loads(pickle.dumps(neighbors.fit(POINTS[:9]))).transform(POINTS[:1]).nnz == 2


def test_a_symmetric_graph_has_the_nearer_direction(tmp_path):
    def uphill(a, b):
        return max(3 * (b - a), a - b)

    values = [0, 1, 3, 7]
    graph = vindex.build(tmp_path, values, uphill).graph(3, exact=True)
    assert (graph.toarray() == abs(np.subtract.outer(values, values))).all()


@pytest.mark.parametrize("eps", [0.3, 0.1, 1 / 3])
def test_dbscan_keeps_neighbours_at_exactly_eps(eps):
    points = np.arange(6.0).reshape(-1, 1)
    within = vindex.NeighborsTransformer(radius=eps, measure=lambda a, b: eps * abs(a[0] - b[0]), exact=True)
    clusters = make_pipeline(within, DBSCAN(eps=eps, min_samples=2, metric="precomputed")).fit_predict(points)
    assert list(clusters) == [0] * 6
