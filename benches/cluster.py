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

SECONDS = 0.01


def slow_distance(a: list[float], b: list[float]) -> float:
    time.sleep(SECONDS)
    return math.dist(a, b)


def slow_calls(count: int) -> None:
    for _ in range(count):
        slow_distance([0], [1])


def graph(count: int) -> None:
    workers = 32
    rng = random.Random(0)
    points = [[rng.random() for _ in range(8)] for _ in range(count)]
    for processes in (4, workers):
        threads = workers // processes
        cluster = LocalCluster(
            n_workers=processes, threads_per_worker=threads, host="127.0.0.1", dashboard_address=None
        )
        with cluster, Client(cluster) as client, tempfile.TemporaryDirectory() as folder:
            index = vindex.build(folder, points, measure=slow_distance, symmetric=True, lazy=True, executor=client)
            start = time.perf_counter()
            calls = sum(answer.calls for answer in index.graph_answers(15, executor=client))
            seconds = time.perf_counter() - start
            # Dask at its best: as many calls in one map, with no rounds to wait for.
            client.gather(client.map(slow_calls, [calls // workers] * workers, pure=False))
            plain = time.perf_counter() - start - seconds
        busy, plain_busy = (calls * SECONDS / workers / taken for taken in (seconds, plain))
        print(f"{processes} processes: {calls} calls in {seconds:.1f} s, {busy:.0%} busy; in one map {plain_busy:.0%}")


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
