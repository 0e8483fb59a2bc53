import concurrent.futures
import functools
import math
import os
import pickle

import numpy as np
import pytest
from distributed import Client, LocalCluster

import vindex

POINTS = np.random.default_rng(0).random((160, 5)).tolist()
SMALL = {"p": 4, "sample": 40, "build_budget": 40, "measure_name": "distance"}


def behaviour(index):
    return index.info()["vantages"], [index.query(point, k=3, budget=12) for point in POINTS[::7]]


def grown(path, measure, executor=None):
    index = vindex.build(path, POINTS[:120], measure=measure, executor=executor, **SMALL)
    index.insert(POINTS[120:], executor=executor)
    return index


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    return behaviour(grown(tmp_path_factory.mktemp("alone"), math.dist))


def test_a_process_pool_gives_the_same_index_and_is_sent_each_object_seldom(tmp_path, expected):
    sent = []

    class Watched(concurrent.futures.ProcessPoolExecutor):
        def submit(self, task):
            sent.extend(pickle.loads(pickle.dumps(task)).sent)
            return super().submit(task)

    with Watched(2) as pool:
        assert behaviour(grown(tmp_path / "a", math.dist, pool)) == expected
        assert len(sent) < 6 * len(POINTS)
        assert (vindex.matrix(POINTS[:30], "l2", executor=pool) == vindex.matrix(POINTS[:30], "l2")).all()
        with pytest.raises(TypeError, match="isclose|real number"):
            vindex.build(tmp_path / "b", POINTS, measure=functools.partial(math.isclose), executor=pool)


def test_workers_that_are_forked_during_a_change_keep_no_lock(tmp_path):
    index = vindex.build(tmp_path, POINTS[:120], measure=math.dist, **SMALL)
    with concurrent.futures.ProcessPoolExecutor(2) as pool:
        index.insert(POINTS[120:125], executor=pool)
        index.remove(0)
    assert len(index) == 124


def test_a_dask_cluster_gives_the_same_index_and_survives_the_loss_of_a_worker(tmp_path, expected):
    fuse, victim = tmp_path / "fuse", POINTS[100]

    def distance(a, b):
        if victim in (a, b) and fuse.exists():
            fuse.unlink(missing_ok=True)
            os._exit(1)
        return math.dist(a, b)

    fuse.touch()
    options = {"n_workers": 3, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        index = grown(tmp_path / "index", distance, client.get_executor())
        assert not fuse.exists()
        assert behaviour(index) == expected
        assert vindex.matrix(POINTS[:9], distance, executor=client)[3, 7] == pytest.approx(
            math.dist(POINTS[3], POINTS[7])
        )


def test_workers_need_no_file_of_costs(tmp_path):
    costs = tmp_path / "costs.npy"
    np.save(costs, np.abs(np.subtract.outer(range(5), range(5))))
    vindex.build(tmp_path / "index", POINTS[:10], measure=f"emd:cost={costs}")
    costs.unlink()
    index = vindex.open(tmp_path / "index")
    with concurrent.futures.ProcessPoolExecutor(2) as pool:
        index.insert([[1, 0, 0, 0, 0], [0, 0, 0, 0, 1]], ids=["left", "right"], executor=pool)
    answer = index.query(id="left", k=None)
    assert (answer.ids[-1], answer.distances[-1]) == ("right", 4)
