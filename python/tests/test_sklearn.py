import os
import pickle
from pathlib import Path

import numpy as np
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


@pytest.mark.parametrize("options", [{}, {"measure": manhattan, "metric": True, "radius": 2.0}])
def test_the_transformer_passes_the_estimator_checks(options):
    results = check_estimator(vindex.NeighborsTransformer(**options), on_fail=None, on_skip=None)
    assert [(result["check_name"], result["exception"]) for result in results if result["status"] == "failed"] == []
    assert len(results) > 30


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
