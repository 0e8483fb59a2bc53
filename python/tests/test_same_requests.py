"""The same requests give the same results, refusals and warnings through the program and through Python."""

import json
import logging
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest

import vindex

ROWS = [f"p{n},{n * 7 % 23}.5,{n * n % 31}.25,{'ab'[n % 2]}" for n in range(30)]
FILES = {
    "rows.csv": ROWS,
    "new.csv": ["new,3.5,4.5,a", "newer,9.5,1.5,alone"],
    "bad.csv": ["good,3.5,4.5,a", "bad,oops,1.5,b"],
    "fewer.csv": ROWS[1:],
    "few.csv": ROWS[:3],
    "empty.csv": [],
}


def index():
    return vindex.open(".vindex")


def answers(found):
    return [(answer.query, answer.ids, answer.distances, answer.exact, answer.calls) for answer in found]


def printed_answers(lines):
    def column(line, name):
        return [neighbor[name] for neighbor in line["neighbors"]]

    return [
        (line["query"], column(line, "id"), column(line, "distance"), line["exact"], line["calls"]) for line in lines
    ]


def calls(lines):
    return lines[0]["calls"]


def first(lines):
    return lines[0]


def nothing(lines):
    return None


# The program's arguments, what to take of its lines of JSON, and the same request in Python.
REQUESTS = [
    ("build rows.csv --force -p 3", calls, lambda: vindex.build(".vindex", "rows.csv", force=True, p=3).build_calls),
    ("insert new.csv", calls, lambda: index().insert("new.csv")),
    ("insert bad.csv --skip-bad", calls, lambda: index().insert("bad.csv", skip_bad=True)),
    ("sync fewer.csv --prune", first, lambda: index().sync("fewer.csv", prune=True)),
    ("sync few.csv --prune --dry-run", first, lambda: index().sync("few.csv", prune=True, dry_run=True)),
    ("update p1 p2 --label '' --meta 5", nothing, lambda: index().update(["p1", "p2"], label="", meta=5)),
    ("update --labels labels.csv", nothing, lambda: index().update(labels="labels.csv")),
    ("remove p3", nothing, lambda: index().remove("p3")),
    ("query new.csv -k 3", printed_answers, lambda: answers(index().query_many("new.csv", 3))),
    ("query --id p1 --label c", printed_answers, lambda: answers([index().query(id="p1", label="c")])),
    ("graph --radius 6", printed_answers, lambda: answers(index().graph_answers(radius=6))),
    ("graph -k 3 --mutual", printed_answers, lambda: answers(index().graph_answers(3, mutual=True))),
    ("graph -k 3 --dry-run", first, lambda: index().graph(3, dry_run=True)),
    (
        "build rows.csv --force --lazy",
        calls,
        lambda: vindex.build(".vindex", "rows.csv", force=True, lazy=True).build_calls,
    ),
    (
        "classify new.csv -k 3",
        lambda lines: [(line["label"], line["share"]) for line in lines],
        lambda: [(vote.label, vote.share) for vote in index().classify_many("new.csv", 3)],
    ),
    ("groups --radius 4", lambda lines: [line["ids"] for line in lines], lambda: index().groups(4)),
    ("eval new.csv -k 3", first, lambda: index().evaluate("new.csv", k=3)),
    ("verify", first, lambda: vindex.verify(".vindex")),
    ("export -o out.jsonl", nothing, lambda: index().export("out.jsonl")),
    ("report -o out.html", nothing, lambda: index().report("out.html")),
    ("matrix rows.csv -o out.csv", nothing, lambda: nothing(vindex.matrix("rows.csv", output="out.csv"))),
    ("select matrix.npy -p 2 --strategy all", first, lambda: vindex.select("matrix.npy", 2, "all")),
    (
        "build --matrix matrix.npy --force --dry-run",
        first,
        lambda: vindex.build(".vindex", matrix="matrix.npy", force=True, dry_run=True),
    ),
]

REFUSALS = [
    ("build rows.csv", lambda: vindex.build(".vindex", "rows.csv")),
    (
        "-i other build rows.csv --measure cosine --metric",
        lambda: vindex.build("other", "rows.csv", "cosine", metric=True),
    ),
    (
        "-i other build rows.csv --measure l1 --similarity",
        lambda: vindex.build("other", "rows.csv", "l1", similarity=True),
    ),
    ("-i other build --matrix lopsided.npy", lambda: vindex.build("other", matrix="lopsided.npy")),
    ("insert rows.csv", lambda: index().insert("rows.csv")),
    ("insert bad.csv", lambda: index().insert("bad.csv")),
    ("sync few.csv --prune", lambda: index().sync("few.csv", prune=True)),
    ("query empty.csv", lambda: index().query_many("empty.csv")),
    ("query new.csv --html rows.csv", lambda: index().query_many("new.csv", html="rows.csv")),
    ("-i bare classify new.csv", lambda: vindex.open("bare").classify_many("new.csv")),
    ("matrix rows.csv -o rows.csv", lambda: vindex.matrix("rows.csv", output="rows.csv")),
    ("select lopsided.npy -p 2", lambda: vindex.select("lopsided.npy", 2)),
]


@pytest.fixture
def folders(tmp_path, monkeypatch):
    """Two equal folders with an index each. Python works in the second."""
    by_program, by_python = tmp_path / "program", tmp_path / "python"
    by_program.mkdir()
    monkeypatch.chdir(by_program)
    for name, rows in FILES.items():
        Path(name).write_text("\n".join(["id,x,y,label", *rows]))
    Path("labels.csv").write_text("id,label\np1,one\np2,two\n")
    np.save("matrix.npy", vindex.matrix("rows.csv"))
    np.save("lopsided.npy", np.arange(25.0).reshape(5, 5) * (1 - np.eye(5)))
    vindex.build(".vindex", "rows.csv")
    vindex.build("bare", "rows.csv", label_column="none")
    shutil.copytree(by_program, by_python)
    monkeypatch.chdir(by_python)
    return by_program, by_python


def contents(folder):
    stored = vindex.open(folder / ".vindex")
    outputs = {path.name: path.read_text() for path in folder.glob("out.*") if path.suffix == ".csv"}
    return [stored.get(id) for id in stored.ids], outputs, sorted(path.name for path in folder.iterdir())


@pytest.mark.parametrize(("arguments", "take", "in_python"), REQUESTS, ids=[request[0] for request in REQUESTS])
def test_results_and_warnings(folders, program, caplog, arguments, take, in_python):
    done = program(folders[0], *shlex.split(arguments))
    assert done.returncode == 0, done.stderr
    caplog.set_level(logging.INFO, "vindex")
    caplog.clear()
    assert in_python() == take([json.loads(line) for line in done.stdout.splitlines()])
    assert contents(folders[0]) == contents(folders[1])
    # The program also says what it has chosen, what the work will cost, and how a test set has fared.
    said = [
        line
        for line in done.stderr.splitlines()
        if not any(own in line for own in ("using the", "at most", "accuracy"))
    ]
    assert [message for message in caplog.messages if "at most" not in message] == said


@pytest.mark.parametrize(("arguments", "in_python"), REFUSALS, ids=[refusal[0] for refusal in REFUSALS])
def test_refusals(folders, program, arguments, in_python):
    before, done = contents(folders[1]), program(folders[0], *shlex.split(arguments))
    with pytest.raises((ValueError, vindex.VindexError)) as refusal:
        in_python()
    # After the semicolon comes the remedy, in which each spells its own options.
    facts = done.stderr.splitlines()[-1].removeprefix("error: ").split(";")[0]
    assert (done.returncode, facts) == (1, str(refusal.value).split(";")[0])
    assert contents(folders[0]) == contents(folders[1]) == before


def test_a_graph_has_the_meta_of_its_neighbours(folders):
    index().update(index().ids, meta={"seen": True})
    assert all(answer.meta == [{"seen": True}] * 2 for answer in index().graph_answers(2, meta=True))
