"""A default build under a measure that sleeps 10 ms, on one Dask worker and on eight.

pip install . 'dask[distributed]'
python benches/cluster.py [OBJECTS]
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


def main(count: int) -> None:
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
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 400)
