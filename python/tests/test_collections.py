import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import vindex

ROOT = Path(__file__).parents[2]
POINTS = np.random.default_rng(0).random((90, 3))
LABELS = [str(int(3 * point[0])) for point in POINTS]


def test_a_folder_is_synced_from_python_and_by_the_program(tmp_path, cli):
    shutil.copytree(ROOT / "fixtures/shapes/fish", tmp_path / "fish")
    index = vindex.build(tmp_path / "i", tmp_path / "fish")
    index.update(f"{tmp_path}/fish/01.png", label="first", meta={"seen": 1})
    (tmp_path / "fish/01.png").rename(tmp_path / "fish/one.png")
    (tmp_path / "fish/02.png").unlink()
    counts = {"objects": 11, "calls": 0, "added": 0, "changed": 0, "moved": 1, "removed": 1}
    assert index.sync(dry_run=True) == cli(tmp_path, "-i", "i", "sync", "--dry-run") == index.sync() == counts
    assert index.ids_where("seen=1", label="first") == [f"{tmp_path}/fish/one.png"]


def test_objects_in_memory_are_synced_under_a_function(tmp_path):
    calls = []
    index = vindex.build(tmp_path, [1, 2, 3], lambda a, b: calls.append(a) or abs(a - b), ids=["a", "b", "c"])
    calls.clear()
    assert index.sync([1, 2, 3], ["a", "b", "d"])["moved"] == 1
    assert not calls
    with pytest.raises(ValueError, match="force=True"):
        index.sync([1], ["a"])
    assert index.sync([1, 9], ["a", "z"], force=True)["removed"] == 2
    assert index.query(8, k=1).ids == ["z"]


def test_filters_votes_groups_and_a_test_set_agree_with_numpy(tmp_path):
    train, test = POINTS[:60], POINTS[60:]
    index = vindex.build(tmp_path, train, labels=LABELS[:60], meta=[{"n": n} for n in range(60)])
    gaps = np.linalg.norm(test[:, None] - train, axis=2)
    passing = [n for n in np.argsort(gaps[0]) if 10 <= n < 40 and LABELS[n] != "1"][:3]
    answer = index.query(test[0], k=3, where=["n>=10", "n<40"], label=[0, 2], meta=True)
    assert answer.meta == [{"n": n} for n in passing]
    with pytest.raises(ValueError, match="character 3"):
        index.query(test[0], where="n>>1")

    nearest = [LABELS[n] for n in gaps.argmin(axis=1)]
    assert [index.classify(point, k=1).label for point in test] == nearest
    accuracy = np.mean(np.array(nearest) == LABELS[60:])
    assert index.evaluate(test, LABELS[60:], k=1)["overall"]["nearest_neighbor"] == pytest.approx(accuracy)

    index.insert([train[7] + 1e-4], ids=["copy"])
    index.update(labels={"copy": "x"})
    assert (index.groups(1e-3), index.get("copy").label) == ([["7", "copy"]], "x")


def test_the_real_model_gives_the_vector_of_its_reference(tmp_path):
    """This fetches the model. The reference is Transformers' `Dinov2Model` on the same pixels."""
    pixels = np.asarray(Image.open(ROOT / "fixtures/photo.png"))
    grey = Image.fromarray(pixels).convert("L")
    index = vindex.build(tmp_path, [pixels, ROOT / "fixtures/fish.png"], "photo")
    vector, reference = np.array(index.get(0).object["vector"]), np.loadtxt(ROOT / "fixtures/photo.dinov2-small.txt")
    assert np.abs(vector - reference).max() < 0.01
    assert vindex.open(tmp_path).query(grey, k=1).ids == ["0"]


def test_meshes_come_as_files_or_arrays_and_answers_are_reranked(tmp_path):
    index = vindex.build(tmp_path, ROOT / "fixtures/meshes")
    lines = (ROOT / "fixtures/meshes/dog/1.obj").read_text().splitlines()
    vertices = np.array([line.split()[1:] for line in lines if line[0] == "v"], float)
    faces = [[int(word) - 1 for word in line.split()[1:]] for line in lines if line[0] == "f"]
    answer = index.query((vertices[:, ::-1] * 3, faces), k=3, rerank=True)
    assert answer.ids[0].endswith("dog/1.obj") and answer.labels == ["dog"] * 3
    assert answer.relevances == sorted(answer.relevances, reverse=True)
    assert index.classify(ROOT / "fixtures/meshes/tree/4.stl", k=3, rerank=True).label == "tree"
    assert index.evaluate(k=3, rerank=True)["reranked"]


def test_a_sync_without_ids_goes_by_content_and_keeps_what_was_inserted(tmp_path):
    words = ["heron", "melon", "lemon", "baron"]
    index = vindex.build(tmp_path / "i", words, labels=["bird", "fruit", "sour", "lord"])
    index.insert(["apron"], ids=["extra"])
    assert index.sync(words[1:]) == {"objects": 4, "calls": 0, "added": 0, "changed": 0, "moved": 3, "removed": 1}
    assert [index.get(id).label for id in "012"] == ["fruit", "sour", "lord"]
    assert index.sync(words[1:], prune=True)["removed"] == 1 and "extra" not in index
