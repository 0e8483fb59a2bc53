import asyncio
import math
import os
import pickle
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import vindex

NUMBERS = list(range(30))


def near(a, b):
    return abs(a - b) if abs(a - b) <= 2 else None


def fragile(a, b):
    if {a, b} == {3, 4} and not os.path.exists("mended"):
        raise TimeoutError("too slow")
    return abs(a - b)


def uphill(a, b):
    return max(b - a, 2.5 * (a - b)), max(a - b, 2.5 * (b - a))


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("similarity", [False, True])
@pytest.mark.parametrize("batch", [False, True])
def test_none_is_no_match(similarity, batch):
    def one(a, b):
        return 5 - abs(a - b) if similarity and near(a, b) is not None else near(a, b)

    measure = (lambda a, others: [one(a, b) for b in others]) if batch else one
    index = vindex.build("i", NUMBERS, measure, similarity=similarity, batch=batch)
    assert index.query(3.5).ids == ["3", "4", "2", "5"] and index.query(100).ids == []
    assert index.graph(include_self=False).getnnz() == 2 * (29 + 28)
    cells = vindex.matrix(NUMBERS, measure, similarity=similarity, batch=batch)
    assert cells[0, 9] == (-math.inf if similarity else math.inf)


@pytest.mark.parametrize("workers", [0, 2])
def test_a_failed_pair_stops_or_is_recorded_and_measured_again(workers):
    executor = ThreadPoolExecutor(workers) if workers else None
    with pytest.raises(TimeoutError, match="skip_failed=True"):
        vindex.build("i", NUMBERS, fragile, symmetric=True, executor=executor)
    built = vindex.build("i", NUMBERS, fragile, symmetric=True, skip_failed=True, executor=executor)
    assert built.failed() == [{"a": "4", "b": "3", "cause": "TimeoutError: too slow"}]
    assert pickle.loads(pickle.dumps(built)).query(id=3, k=2).failed == 1

    index = vindex.open("i", fragile)
    with pytest.raises(TimeoutError):
        index.query(id=3, k=2)
    answer = index.query(id=3, k=2, skip_failed=True)
    assert (answer.ids, answer.exact, answer.failed) == (["2", "1"], False, 1)
    index.insert([3], ids=["again"], skip_failed=True)
    assert len(index.failed(retry=True)) == 2
    open("mended", "w").close()
    assert index.failed(retry=True) == [] and index.query(id=4, k=1).ids == ["3"]


def test_an_interrupt_is_never_passed_over():
    def interrupted(a, b):
        if {a, b} == {3, 4}:
            raise KeyboardInterrupt
        return abs(a - b)

    with pytest.raises(KeyboardInterrupt):
        vindex.build("i", NUMBERS, interrupted, skip_failed=True, retries=3)


def test_finished_answers_come_with_the_exception():
    def measure(a, b):
        return 1 / 0 if a == 99 else abs(a - b)

    index = vindex.build("i", NUMBERS, measure)
    with pytest.raises(ZeroDivisionError) as raised:
        index.query_many([n + 0.25 for n in range(40)] + [99], k=1)
    assert [answer.ids for answer in raised.value.answers[:30]] == [[str(n)] for n in NUMBERS]


def test_finished_answers_are_kept_when_most_calls_have_failed():
    def measure(a, b):
        return 1 / 0 if a == 99 else abs(a - b)

    index = vindex.build("i", NUMBERS, measure, metric=True, skip_failed=True)
    with pytest.raises(Exception, match="most calls fail") as raised:
        index.query_many([7.25, 99], k=1, exact=True)
    assert raised.value.answers[0].ids == ["7"]


def test_one_call_serves_both_ways_and_the_index_remembers_that():
    with pytest.raises(TypeError, match="both_ways=True"):
        vindex.build("i", NUMBERS, uphill)
    assert vindex.build("i", NUMBERS, uphill, both_ways=True).build_calls <= 435 + 20
    answer = vindex.open("i", uphill).query(id=10, k=3, exact=True)
    assert (answer.ids, answer.calls) == (["11", "12", "9"], 0)
    assert np.array_equal(vindex.matrix([0, 2], uphill, both_ways=True), [[0, 2], [5, 0]])


@pytest.mark.parametrize("is_async", [False, True])
def test_many_calls_are_under_way_in_a_build_and_in_one_query(is_async):
    under_way, counts = set(), []

    def begin():
        under_way.add(token := object())
        counts.append(len(under_way))
        return token

    def plain(a, b):
        token = begin()
        time.sleep(0.02)
        under_way.remove(token)
        return abs(a - b)

    async def awaited(a, b):
        token = begin()
        await asyncio.sleep(0.02)
        under_way.remove(token)
        return abs(a - b)

    measure = awaited if is_async else plain
    vindex.build("i", NUMBERS, measure, symmetric=True, parallel_calls=20)
    assert max(counts) == 20
    index = vindex.open("i", measure)
    counts.clear()
    assert index.query(7.1, k=1, exact=True, parallel_calls=20).ids == ["7"] and max(counts) == 20


def test_ctrl_c_stops_calls_on_threads():
    def slow(a, b):
        time.sleep(0.01)
        return abs(a - b)

    # A process that was started in the background ignores the signal.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.5, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        vindex.build("i", range(1000), slow, parallel_calls=8, skip_failed=True)


def test_noise_is_said_and_allowed_for(caplog):
    rng = np.random.default_rng(0)

    def noisy(a, b):
        return abs(a - b) * rng.normal(1, 0.01)

    vindex.build("i", NUMBERS, noisy, metric=True)
    index = vindex.open("i", noisy)
    assert "noise" in caplog.text and 0.005 < index.info()["noise"] < 0.03 and not index.query(3.3).exact


def test_holes_in_an_array_and_a_column_of_a_list():
    cells = np.array([[0, 1, np.nan], [1, 0, 2], [np.nan, 2, 0]])
    with pytest.raises(ValueError, match="missing="):
        vindex.build("i", matrix=cells)
    assert vindex.build("i", matrix=cells, missing="no-match").query(id=0).ids == ["1"]
    with open("hits.tsv", "w") as file:
        file.write("a\tb\t9\t1\nb\tc\t1\t9\n")
    assert vindex.build("j", matrix="hits.tsv", missing="no-match", value_column=4).query(id="b").ids == ["a", "c"]
