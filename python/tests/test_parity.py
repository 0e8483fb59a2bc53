"""What the program can do, Python can, and each opens the other's indexes."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import vindex

FIXTURES = Path(__file__).parents[2] / "fixtures"
POINTS = np.random.default_rng(0).integers(0, 10_000, (40, 2))
SERVER = """
import json, sys
def size(item):
    return len(open(item["path"]).read()) if "path" in item else len(item.get("text", "")) + sum(item.get("vector", []))
for line in sys.stdin:
    request = json.loads(line)
    print(request["n"], abs(size(request["a"]) - size(request["b"])), flush=True)
"""
BY_SERVER = ["--measure-server", f"{sys.executable} server.py"]
SIZES = [n * n + 1 for n in range(12)]


def gap(a, b):
    def size(item):
        return len(item.read_text()) if isinstance(item, Path) else len(item) if isinstance(item, str) else np.sum(item)

    return abs(size(a) - size(b))


def as_file(size):
    Path("files").mkdir(exist_ok=True)
    Path(f"files/{size}.bin").write_text("x" * size)
    return Path(f"files/{size}.bin")


KINDS = {
    "text": (lambda size: "x" * size, lambda size: {"text": "x" * size}),
    "number": (float, lambda size: {"vector": [size]}),
    "tuple": (lambda size: (size, 0), lambda size: {"vector": [size, 0]}),
    "array": (lambda size: np.array([size, 0], np.int16), lambda size: {"vector": [size, 0]}),
    "file": (as_file, lambda size: {"path": str(as_file(size))}),
}


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("server.py").write_text(SERVER)
    return tmp_path


@pytest.mark.parametrize("builder", ["function", "program"])
@pytest.mark.parametrize("kind", KINDS)
def test_a_program_and_a_function_of_one_name_share_an_index(here, cli, kind, builder):
    make, record = KINDS[kind]

    def records(sizes):
        Path("in.jsonl").write_text("".join(json.dumps({"id": str(size), **record(size)}) + "\n" for size in sizes))
        return ["in.jsonl", *BY_SERVER, "--measure-name", "gap"]

    if builder == "function":
        vindex.build(".vindex", map(make, SIZES), gap, ids=SIZES, metric=True)
    else:
        cli(here, "build", "--metric", *records(SIZES))
    cli(here, "insert", *records([70]))
    index = vindex.open(".vindex", gap)
    index.insert([make(75)], [75])
    cli(here, "optimize", *records([])[1:])
    index.refresh()
    found = cli(here, "query", "-k", "3", *records([72]))["neighbors"]
    answer = index.query(make(72), k=3)
    assert [(one["id"], one["distance"]) for one in found] == [("70", 2), ("75", 3), ("65", 7)]
    assert (answer.ids, answer.distances) == (["70", "75", "65"], [2, 3, 7])
    assert gap(index.get(70).object, make(70)) == 0 and type(index.get(75).object) is type(make(75))


def test_another_name_or_other_distances_are_refused(here, cli):
    vindex.build("ours", ["a", "bcd", "efghijk"], lambda a, b: 2 * gap(a, b), measure_name="gap")
    for name, cause in [("other", "--measure-name"), ("gap", "has changed from")]:
        with pytest.raises(subprocess.CalledProcessError) as caught:
            cli(here, "-i", "ours", "query", "--id", "0", *BY_SERVER, "--measure-name", name)
        assert cause in caught.value.stderr
    cli(here, "build", str(as_file(3)), str(as_file(9)), *BY_SERVER)
    with pytest.raises(vindex.VindexError, match="measure_name="):
        vindex.open(".vindex", gap)
    with pytest.raises(vindex.VindexError, match="has changed from"):
        vindex.open(".vindex", lambda a, b: 1 + gap(a, b), measure_name="program")


@pytest.mark.parametrize("measure", [gap, vindex.Program(BY_SERVER[1], server=True)])
def test_a_folder_of_files_is_synced_verified_and_found_after_a_move(here, cli, measure):
    files = [as_file(size) for size in SIZES]
    index = vindex.build(".vindex", "files", measure)
    files[1].rename("files/two.bin")
    assert index.sync() == {"objects": 12, "calls": 3, "added": 0, "changed": 0, "moved": 1, "removed": 0}
    files[2].write_text("changed")
    assert index.verify() == cli(here, "verify") == {"objects": 12, "stale": ["files/5.bin"]}
    with pytest.raises(ValueError, match="5.bin has changed"):
        index.query("text", exact=True)
    as_file(5)
    Path("files").rename("moved")
    assert vindex.open(".vindex", measure, root="moved").query(Path("moved/10.bin"), k=1).ids == ["files/10.bin"]


def test_batches_of_queries_scores_pages_and_exports_are_the_programs(here, cli):
    shutil.copytree(FIXTURES / "shapes", "shapes", ignore=shutil.ignore_patterns("[a-e]*", "[l-z]*"))
    assert (
        vindex.build(".vindex", "shapes", dry_run=True)["calls"] == cli(here, "build", "shapes", "--dry-run")["calls"]
    )
    index = vindex.build(".vindex", "shapes")
    answers = index.query_many("shapes/key", k=3, html="ours.html")
    first = cli(here, "query", "shapes/key", "-k", "3", "--html", "theirs.html")
    assert (answers[0].query, answers[0].ids) == (first["query"], [one["id"] for one in first["neighbors"]])
    assert Path("ours.html").read_text() == Path("theirs.html").read_text()
    assert [vote.label for vote in index.classify_many(ids=index.ids[:12], k=3)] == ["fish"] * 12
    assert index.eval(k=3, include_query=True) == cli(here, "eval", "-k", "3", "--include-query")
    index.report("ours.html", map="ours.csv")
    index.export("ours.jsonl")
    cli(here, "report", "-o", "theirs.html", "--map", "theirs.csv")
    cli(here, "export", "-o", "theirs.jsonl")
    for suffix in ("html", "csv", "jsonl"):
        assert Path(f"ours.{suffix}").read_text() == Path(f"theirs.{suffix}").read_text()
    assert index.optimize(dry_run=True) == cli(here, "optimize", "--dry-run")
    with pytest.raises(ValueError, match="no .html file"):
        index.report("ours.csv")


def test_many_queries_and_a_report_under_a_function(here):
    index = vindex.build("index", POINTS[:30], lambda a, b: np.abs(a - b).sum(), labels=np.arange(30) % 2)
    queries = np.tile(POINTS[30:], (26, 1))
    nearest = cdist(queries, POINTS[:30], "cityblock").argmin(axis=1)
    assert [int(answer.ids[0]) for answer in index.query_many(queries, 1, exact=True)] == list(nearest)
    assert index.query_many([]) == []
    index.report()
    assert f"{POINTS[7, 0]}" in Path("report.html").read_text()


def test_damage_is_found_and_repaired(here):
    vindex.build("index", POINTS)
    next(Path("index").glob("*/base-*")).write_bytes(b"damaged")
    with pytest.raises(vindex.VindexError, match=r"vindex.repair\(\)"):
        vindex.verify("index")
    assert vindex.repair("index")["lost"] == []
    assert vindex.verify("index") == {"objects": 40, "stale": []}


def test_a_matrix_makes_an_index_alone_or_spares_calls(here):
    distances = cdist(POINTS, POINTS)
    index = vindex.build("alone", matrix=distances, ids=[f"p{row}" for row in range(40)], labels=np.arange(40))
    nearest = distances[3].argsort()[1]
    assert index.query(id="p3", k=1).labels == [str(nearest)]
    assert index.query({"distances": dict(zip(index.ids, distances[5], strict=True))}, k=1).ids == ["p5"]
    assert vindex.build("beside", POINTS, "l2", matrix=distances).build_calls < 40
    with pytest.raises(ValueError, match="2 labels, in order, for 40"):
        vindex.build("faulty", matrix=distances, labels=["a", "b"])


def test_an_index_of_texts_reads_a_file_for_its_texts_and_opens_without_its_measure(here, cli):
    vindex.build(".vindex", ["x" * size for size in SIZES], gap)
    Path("new.txt").write_text("seven..\nthe second\n")
    assert cli(here, "insert", "new.txt", *BY_SERVER, "--measure-name", "gap")["objects"] == 14
    assert (cli(here, "get", "new.txt:1")["text"], cli(here, "get", "1")["text"]) == ("seven..", "xx")
    assert len(vindex.open(".vindex", gap).query("", radius=200).ids) == 14
    index = vindex.open(".vindex", without_measure=True)
    index.remove("0")
    assert (len(index), index.get("1").object, index.get("new.txt:2").object) == (13, "xx", "the second")
    with pytest.raises(ValueError, match="function `gap`"):
        index.query("new")


def test_several_inputs_and_the_programs_spellings(here, cli):
    folders = [FIXTURES / "shapes/fish", FIXTURES / "shapes/key"]
    assert len(vindex.build("index", folders, vantages=3).ids_where(label="key")) == 12
    with pytest.raises(TypeError, match="is a folder"):
        vindex.build("other", list(map(str, folders)))
    with pytest.raises(TypeError, match="no file or folder 'shapez'"):
        vindex.build("other", "shapez", "shape")
    Path("rows.csv").write_text("1,2,3,4\n1,2,3,9\n")
    assert vindex.matrix("rows.csv", output="ours.csv", no_header=True).tolist() == [[0, 5], [5, 0]]
    cli(here, "matrix", "rows.csv", "--no-header", "-o", "theirs.csv")
    assert Path("ours.csv").read_text() == Path("theirs.csv").read_text()
