import math
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

import vindex

POINTS = np.random.default_rng(0).random((260, 4))
STORED = 200
FORK = multiprocessing.get_context("fork")
inherited = {}


def is_right(answer, point, objects):
    """Ids are row numbers, and objects come in their order."""
    gaps = np.linalg.norm(POINTS[:objects] - point, axis=1)
    return answer.exact and answer.ids == [str(row) for row in gaps.argsort()[:5]]


def query_until_all_are_in(seed):
    index, rng, sizes = inherited["index"], np.random.default_rng(seed), set()
    inherited["started"].wait()
    while len(POINTS) not in sizes:
        index.refresh()
        sizes.add(len(index))
        point, stored = rng.random(4), int(rng.integers(STORED))
        assert is_right(index.query(point, k=5), point, len(index))
        nearest = np.linalg.norm(POINTS[: len(index)] - POINTS[stored], axis=1).argsort()[1]
        assert index.query(id=stored, k=1).ids == [str(nearest)]
        time.sleep(0.01)
    assert index.graph(2).shape == (len(POINTS), len(POINTS))
    return len(sizes)


@pytest.mark.parametrize("measure", ["l2", math.dist])
def test_eight_forked_workers_query_while_the_parent_inserts(tmp_path, measure):
    index = inherited["index"] = vindex.build(tmp_path, POINTS[:STORED], measure, metric=True)
    index.graph(3)
    inherited["started"] = FORK.Barrier(9)
    with FORK.Pool(8) as pool:
        sizes = pool.map_async(query_until_all_are_in, range(8), chunksize=1)
        inherited["started"].wait(120)
        for start in range(STORED, len(POINTS), 6):
            index.insert(POINTS[start : start + 6])
        assert min(sizes.get(120)) > 1


def in_child(work):
    process = FORK.Process(target=work)
    process.start()
    process.join(120)
    return process.exitcode


def test_a_child_of_a_writer_is_told_at_once_that_it_cannot_write_and_can_fork_again(tmp_path):
    index = vindex.build(tmp_path / "index", POINTS[:STORED])

    def query():
        assert is_right(index.query(POINTS[-1], k=5), POINTS[-1], STORED)

    def child():
        for change in (lambda: index.insert(POINTS[-1:]), lambda: vindex.build(tmp_path / "new", POINTS), index.verify):
            with pytest.raises(vindex.VindexError, match="forked.*spawn"):
                change()
        query()
        thread = threading.Thread(target=index.graph)
        thread.start()
        thread.join()
        assert in_child(query) == 0
        assert vindex.select(vindex.matrix(POINTS[:30], "l2"), 2)["objects"] == 30

    assert in_child(child) == 0
    assert not (tmp_path / "new").exists()
    index.insert(POINTS[-1:])


def script(text, *arguments, **options):
    return subprocess.Popen([sys.executable, "-c", text, *arguments], text=True, stdout=subprocess.PIPE, **options)


def test_children_of_a_reader_can_write(tmp_path):
    vindex.build(tmp_path / "index", POINTS[:STORED])
    text = """
import multiprocessing, sys, vindex
index = vindex.open(sys.argv[1] + "/index")
index.graph(2)
def work(number):
    index.insert([[number] * 4], [f"new-{number}"])
    return len(vindex.build(f"{sys.argv[1]}/{number}", [[1.0], [2.0]]))
print(multiprocessing.get_context("fork").Pool(3).map(work, range(3)), index.refresh(), len(index))
"""
    assert script(text, tmp_path).communicate(timeout=120)[0] == f"[2, 2, 2] True {STORED + 3}\n"


def test_children_that_are_forked_during_commits_hold_up_no_writer(tmp_path):
    index, children = vindex.build(tmp_path, POINTS[:STORED]), []
    writer = threading.Thread(target=lambda: [index.insert([point]) for point in POINTS[STORED:][:12]])
    writer.start()
    while writer.is_alive() and len(children) < 60:
        children.append(FORK.Process(target=time.sleep, args=(120,)))
        children[-1].start()
    writer.join()
    for child in children:
        child.kill()
    assert len(index) == STORED + 12


def test_the_orphans_of_a_killed_build_keep_no_lock(tmp_path):
    text = """
import concurrent.futures, multiprocessing, sys, time, vindex
def slow(a, b):
    print("measuring", flush=True)
    time.sleep(600)
pool = concurrent.futures.ProcessPoolExecutor(2, multiprocessing.get_context("fork"))
vindex.build(sys.argv[1], range(50), slow, executor=pool)
"""
    build = script(text, tmp_path, start_new_session=True)
    try:
        assert build.stdout.readline().startswith("measuring")
        build.kill()
        build.wait()
        again = script("import sys, vindex; print(len(vindex.build(sys.argv[1], ['a', 'b'])))", tmp_path)
        assert again.communicate(timeout=60)[0] == "2\n"
    finally:
        os.killpg(build.pid, signal.SIGKILL)


@pytest.mark.parametrize("measure", ["l2", math.dist])
def test_an_index_is_sent_to_a_worker_that_starts_afresh(tmp_path, measure):
    index = vindex.build(tmp_path, POINTS[:STORED], measure, metric=True, hint=np.round)
    assert len(pickle.dumps(index)) < 1000
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert is_right(pool.apply(index.query, (POINTS[-1], 5)), POINTS[-1], STORED)
        pool.apply(index.insert, (POINTS[-1:], ["new"]))
    assert index.refresh() and index.get("new").hint == POINTS[-1].round().tolist()
