"""A measure that sleeps 10 ms on Dask: a graph on 32 workers, and a default build on one and on eight.

pip install . 'dask[distributed]'
python benches/cluster.py graph|build [OBJECTS]
"""

import math
import random
import sys
import tempfile
import time

from distributed import Client, LocalCluster

import vindex


def slow_distance(a: list[float], b: list[float]) -> float:
    time.sleep(0.01)
    return math.dist(a, b)


def graph(count: int) -> None:
    workers = 32
    rng = random.Random(0)
    points = [[rng.random() for _ in range(8)] for _ in range(count)]
    cluster = LocalCluster(n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with cluster, Client(cluster) as client, tempfile.TemporaryDirectory() as folder:
        index = vindex.build(folder, points, measure=slow_distance, symmetric=True, lazy=True, executor=client)
        start = time.perf_counter()
        calls = sum(answer.calls for answer in index.graph_answers(15, executor=client))
        seconds = time.perf_counter() - start
    print(f"{calls} calls in {seconds:.1f} s: the workers are busy {calls * 0.01 / workers / seconds:.0%} of the time")


def build(count: int) -> None:
    rng = random.Random(0)
    points = [[rng.random() for _ in range(8)] for _ in range(count + 20)]
    seconds, answers = {}, {}
    for workers in (8, 1):
        cluster = LocalCluster(n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
        with cluster, Client(cluster) as client, tempfile.TemporaryDirectory() as folder:
            start = time.perf_counter()
            index = vindex.build(folder, points[:count], measure=slow_distance, executor=client)
            seconds[workers] = time.perf_counter() - start
            answers[workers] = index.info()["vantages"], [index.query(point, recall=0.9) for point in points[count:]]
            print(f"{workers} workers: {index.build_calls} calls in {seconds[workers]:.0f} s", flush=True)
    print(f"{seconds[1] / seconds[8]:.1f} times as fast; the same index: {answers[1] == answers[8]}")


if __name__ == "__main__":
    job, usual_count = {"graph": (graph, 2000), "build": (build, 400)}[sys.argv[1]]
    job(int(sys.argv[2]) if len(sys.argv) > 2 else usual_count)
