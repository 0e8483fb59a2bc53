import _thread
import dataclasses
import signal
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.spatial.distance import cdist, pdist
from sklearn.neighbors import NearestNeighbors

import vindex

ROOT = Path(__file__).parents[2]
POINTS = np.random.default_rng(0).random((400, 5))


def manhattan(a, b):
    return np.abs(a - b).sum()


def test_a_callable_gives_brute_force_answers_and_reports_its_calls(tmp_path):
    calls = []

    def counted(a, b):
        calls.append(threading.current_thread())
        return manhattan(a, b)

    index = vindex.build(tmp_path, POINTS[:380], measure=counted, labels=np.arange(380) % 2, metric=True)
    assert index.build_calls == len(calls) and set(calls) == {threading.current_thread()}
    index = vindex.open(tmp_path, measure=counted)
    index.insert(POINTS[380:])
    index.remove(7)
    assert len(index) == 399 and 399 in index and "7" not in index

    truth = cdist(POINTS[7:8], POINTS, "cityblock")[0]
    calls.clear()
    answer = index.query(POINTS[7], k=5)
    assert answer.ids == [str(row) for row in truth.argsort()[1:6]]
    assert answer.distances == pytest.approx(np.sort(truth)[1:6])
    assert answer.exact and answer.calls == len(calls) < 200
    assert not index.query(POINTS[7], recall=0.9).exact
    assert set(index.query(id=8, label=1).labels) == {"1"}
    with pytest.raises(ValueError, match="replace=True"):
        index.insert([POINTS[0]], ids=[0])
    with pytest.raises(KeyError):
        index.remove(["1", "nobody"])
    with pytest.raises(vindex.VindexError, match="manhattan"):
        vindex.open(tmp_path, measure=manhattan)
    with pytest.raises(vindex.VindexError, match="changed"):
        vindex.open(tmp_path, measure=lambda a, b: 1.0, measure_name=counted.__qualname__)


def test_objects_come_back_as_they_were_and_others_need_an_encoder(tmp_path):
    arrays = [np.arange(6, dtype=">i2").reshape(2, 3).T, np.float32(2)]
    objects = ["é", b"\x00\xff", {"a": [1, 2.5, None, True]}, (1, {2: "b"}), *arrays]
    index = vindex.build(tmp_path / "a", objects, measure=lambda a, b: 1.0, meta=[{"n": n} for n in range(6)])
    assert [repr(index.get(n).object) for n in range(6)] == [repr(item) for item in objects]
    assert index.get(3).meta == {"n": 3}

    @dataclasses.dataclass
    class Tune:
        pitch: int

    def gap(a, b):
        return abs(a.pitch - b.pitch)

    with pytest.raises(TypeError, match="encoder="):
        vindex.build(tmp_path / "b", [Tune(1)], measure=gap)
    index = vindex.build(tmp_path / "b", map(Tune, range(9)), measure=gap, encoder=lambda t: t.pitch, decoder=Tune)
    assert index.query(Tune(4), k=1).ids == ["4"]
    with pytest.raises(ValueError, match="fewer ids"):
        index.insert([Tune(1), Tune(2)], ids=["one"])
    with pytest.raises(ValueError, match="2 labels, in order, for 1"):
        index.insert([Tune(1)], labels=["a", "b"])
    assert len(index) == 9


def test_an_exception_comes_back_as_itself_and_paid_calls_are_kept(tmp_path):
    problem, allowance = ZeroDivisionError("mine"), [1000]

    def fragile(a, b):
        allowance[0] -= 1
        if allowance[0] < 0:
            raise problem
        return manhattan(a, b)

    with pytest.raises(ZeroDivisionError) as caught:
        vindex.build(tmp_path, POINTS[:60], measure=fragile)
    assert caught.value is problem
    allowance[0] = 60 * 59 // 2 - 1000 + 40
    index = vindex.build(tmp_path, POINTS[:60], measure=fragile)
    with pytest.raises(ZeroDivisionError):
        index.insert(POINTS[60:62])
    allowance[0] = 3
    assert len(vindex.open(tmp_path, measure=fragile)) == 60


@pytest.mark.parametrize("measure", ["dtw", lambda a, b: time.sleep(0.01) or 1.0])
def test_ctrl_c_from_another_thread_stops_a_build(tmp_path, measure):
    series = np.random.default_rng(0).random((3000, 400))
    # A shell starts its background jobs with the signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.5, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        vindex.build(tmp_path, series, measure=measure)
    assert [path.name for path in tmp_path.iterdir()] in ([], ["calls.journal"])


def test_an_index_moves_between_python_and_the_program(cli, tmp_path):
    np.save(tmp_path / "points.npy", POINTS)
    np.save(tmp_path / "query.npy", POINTS[0] / 2)
    ids = [f"points.npy:{row + 1}" for row in range(len(POINTS))]
    vindex.build(tmp_path / "ours", POINTS, measure="dtw:window=1", ids=ids)
    cli(tmp_path, "-i", "theirs", "build", "points.npy", "--measure", "dtw:window=1")
    expected = cli(tmp_path, "-i", "theirs", "query", "query.npy")
    assert cli(tmp_path, "-i", "ours", "query", "query.npy") == expected
    answer = vindex.open(tmp_path / "theirs").query(POINTS[0] / 2)
    assert list(zip(answer.ids, answer.distances, strict=True)) == [
        (n["id"], n["distance"]) for n in expected["neighbors"]
    ]
    assert answer.calls == expected["calls"]


def test_shapes_come_as_paths_masks_or_contours(tmp_path):
    mask = np.zeros((40, 40), bool)
    mask[5:35, 10:20] = True
    index = vindex.build(tmp_path, [ROOT / "fixtures/fish.png", mask], measure="shape", ids=["fish", "bar"])
    assert index.query([[0, 0], [3, 0], [3, 1], [0, 1]], k=1).ids == ["bar"]
    assert index.query((ROOT / "fixtures/new-fish.png").read_bytes(), k=1).ids == ["fish"]


def test_what_would_be_misread_is_converted_or_refused(tmp_path):
    photo = ROOT / "fixtures/cmyk.jpg"
    index = vindex.build(tmp_path / "a", [photo], measure="color")
    assert index.query(Image.open(photo)).distances[0] < 1
    palette = Image.open(photo).convert("P")
    assert index.query(palette) == index.query(np.asarray(palette.convert("RGB")))
    with pytest.raises(TypeError, match="is a file"):
        vindex.build(tmp_path / "b", [str(photo)])
    with pytest.raises(ValueError, match="one vector"):
        vindex.build(tmp_path / "b", POINTS[:9]).query(POINTS[:2])


def test_the_graph_is_what_scikit_learn_and_umap_take(tmp_path):
    index = vindex.build(tmp_path, POINTS)
    graph = index.graph(6)
    distances, rows = NearestNeighbors(n_neighbors=6, metric="precomputed").fit(graph).kneighbors()
    true_distances, true_rows = NearestNeighbors(n_neighbors=6).fit(POINTS).kneighbors()
    assert (rows == true_rows).all() and distances == pytest.approx(true_distances)
    assert (graph != graph.T).nnz == 0 and not graph.diagonal().any()
    assert index.graph(6, symmetric=False, include_self=False).nnz == 6 * len(POINTS)


def test_select_and_matrix_follow_the_plain_formulas():
    matrix = vindex.matrix(POINTS[:50], manhattan)
    assert matrix == pytest.approx(cdist(POINTS[:50], POINTS[:50], "cityblock"))

    def loss(vantages):
        gaps = cdist(matrix[:, vantages], matrix[:, vantages]) + np.diag([np.inf] * 50)
        return matrix[range(50), gaps.argmin(axis=1)].mean()

    chosen = []
    for _ in range(4):
        chosen.append(min(set(range(50)) - set(chosen), key=lambda row: loss([*chosen, row])))
    for form in (matrix, pdist(POINTS[:50], "cityblock")):
        result = vindex.select(form, p=4)["results"][0]
        assert result["vantages"] == [str(row) for row in chosen] and result["loss"] == pytest.approx(loss(chosen))
    with pytest.raises(ValueError, match="the matrix, row 1.*similarity=True"):
        vindex.select(np.eye(3))


def test_a_function_that_changed_only_through_what_it_reads_is_refused(tmp_path):
    weights = np.ones(5)

    def weighted(a, b):
        return manhattan(a * weights, b * weights)

    vindex.build(tmp_path, POINTS[:20], measure=weighted)
    assert len(vindex.open(tmp_path, measure=weighted)) == 20
    weights[0] = 9
    with pytest.raises(vindex.VindexError, match="changed"):
        vindex.open(tmp_path, measure=weighted)


def test_symmetry_is_declared_and_checked(tmp_path):
    def uphill(a, b):
        return np.maximum(3 * (b - a), a - b).sum()

    with pytest.raises(vindex.VindexError, match="declared symmetric.*without symmetric=True"):
        vindex.build(tmp_path / "a", POINTS[:30], measure=uphill, symmetric=True)
    answer = vindex.build(tmp_path / "a", POINTS[:30], measure=uphill).query(id=0, k=None, exact=True)
    assert answer.distances == pytest.approx(sorted(uphill(POINTS[0], other) for other in POINTS[1:30]))
    index = vindex.build(tmp_path / "b", POINTS[:30], measure=manhattan, symmetric=True)
    assert index.info()["symmetric"] and index.query(id=0, exact=True).calls == 0
    with pytest.raises(ValueError, match="at most one of recall=, exact=True"):
        index.query(id=0, exact=True, budget=20)


def test_records_keep_their_ids_and_options_that_cannot_hold_are_refused(tmp_path):
    index = vindex.build(tmp_path / "a", [{"id": "--force", "vector": [1]}, {"vector": [2]}], measure="l1")
    assert index.ids == ["--force", "1"]
    with pytest.raises(ValueError, match='"--force" is already.*replace=True'):
        index.insert([{"id": "--force", "vector": [3]}])
    with pytest.raises(ValueError, match="no metric"):
        vindex.build(tmp_path / "b", POINTS, measure="dtw", metric=True)
    with pytest.raises(ValueError, match="sample"):
        vindex.build(tmp_path / "b", POINTS, sample=0)
