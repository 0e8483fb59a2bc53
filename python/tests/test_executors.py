import concurrent.futures
import functools
import math
import os
import pickle
import threading
import time
import traceback

import numpy as np
import pytest
from distributed import Client, LocalCluster, get_worker

import vindex

POINTS = np.random.default_rng(0).random((160, 5)).tolist()
LOCAL = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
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
    with LocalCluster(n_workers=3, **LOCAL) as cluster, Client(cluster) as client:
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


def test_the_options_of_a_dask_executor_are_kept(tmp_path):
    def only_on(name):
        def distance(a, b):
            assert get_worker().name == name
            return abs(a - b)

        return distance

    def flaky(a, b):
        if (tmp_path / "fuse").exists():
            (tmp_path / "fuse").unlink()
            raise SystemError("once")
        return abs(a - b)

    with LocalCluster(n_workers=1, **LOCAL) as cluster, Client(cluster) as client:
        plain = cluster.new_spec
        cluster.new_spec = {**plain, "options": {**plain["options"], "resources": {"licence": 1}}}
        cluster.scale(2)
        client.wait_for_workers(2)
        (tmp_path / "fuse").touch()
        for measure, options in [
            (only_on(0), {"workers": [0]}),
            (only_on(1), {"resources": {"licence": 1}}),
            (flaky, {"workers": [0], "retries": 1}),
        ]:
            assert vindex.matrix(range(25), measure, executor=client.get_executor(**options))[3, 20] == 17
        assert not (tmp_path / "fuse").exists()


def test_an_adaptive_cluster_grows_and_its_new_workers_get_work(tmp_path):
    def distance(a, b):
        (tmp_path / str(os.getpid())).touch()
        time.sleep(0.1 if len(list(tmp_path.iterdir())) < 3 else 0)
        return abs(a - b)

    with LocalCluster(n_workers=0, **LOCAL) as cluster, Client(cluster) as client:
        cluster.adapt(minimum=0, maximum=3)
        assert vindex.matrix(range(50), distance, executor=client)[3, 20] == 17
    assert len(list(tmp_path.iterdir())) >= 3


def test_an_executor_that_does_not_tell_its_size_is_used_in_full():
    workers, threads = 4 * os.cpu_count() + 5, set()

    def distance(a, b):
        threads.add(threading.get_ident())
        time.sleep(0.005 if len(threads) < workers else 0)
        return abs(a - b)

    with concurrent.futures.ThreadPoolExecutor(workers) as pool:
        vindex.matrix(range(10 * workers), distance, executor=type("Wrapped", (), {"submit": pool.submit})())
    assert len(threads) == workers


class Particular(Exception):
    def __init__(self, what, where):
        super().__init__(f"{what} at {where}")
        self.where = where


def fails_in_its_own_way(a, b):
    raise Particular("a gap", 7)


def fails_with_a_lock(a, b):
    error = KeyError("no such residue", object())
    error.lock, error.where = threading.Lock(), 7
    raise error


def fails_in_private(a, b):
    raise type("Private", (Exception,), {"__reduce_ex__": None, "lock": threading.Lock()})("unheard of")


@pytest.mark.parametrize(
    ("measure", "kind", "text"),
    [
        (fails_in_its_own_way, Particular, "a gap at 7"),
        (fails_with_a_lock, KeyError, "no such residue"),
        (fails_in_private, RuntimeError, "Private: unheard of"),
    ],
)
def test_a_workers_exception_comes_back_as_itself_with_its_traceback(tmp_path, measure, kind, text):
    with concurrent.futures.ProcessPoolExecutor(1) as pool:
        with pytest.raises(kind, match=text) as caught:
            vindex.build(tmp_path, range(9), measure, executor=pool)
        assert pool.submit(abs, -1).result() == 1
    assert f"in {measure.__name__}" in "".join(traceback.format_exception(caught.value))
    assert kind is RuntimeError or caught.value.where == 7


class Large:
    sendings = 0

    def __call__(self, a, b):
        return math.dist(a, b)

    def __reduce__(self):
        Large.sendings += 1
        return Large, ()


def test_a_callable_is_sent_to_each_worker_about_once(tmp_path):
    with concurrent.futures.ProcessPoolExecutor(2) as pool:
        index = vindex.build(tmp_path, POINTS, Large(), executor=pool, **SMALL)
        for point in POINTS[:5]:
            index.insert([point], executor=pool)
    assert Large.sendings <= 8
