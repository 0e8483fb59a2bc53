"""Frames and labels are read as the same table is from a file."""

import logging

import numpy as np
import pandas as pd
import polars as pl
import pytest

import vindex

COLUMNS = {"id": [5000, 9000, 5001], "a": [0.5, 0.25, 7.5], "b": [0.0, 0.125, 7.0], "label": [3.0, None, 4.0]}


def contents(index):
    return [(id, index.get(id).label, index.get(id).object) for id in index.ids]


def distance(a, b):
    return float(np.abs(a - b).sum())


@pytest.mark.parametrize("frame", [pd.DataFrame(COLUMNS), pl.DataFrame(COLUMNS)])
def test_a_frame_gives_the_index_that_its_csv_does(tmp_path, cli, frame):
    pd.DataFrame(COLUMNS).to_csv(tmp_path / "table.csv", index=False)
    cli(tmp_path, "build", "table.csv")
    index = vindex.build(tmp_path / "i", frame)
    assert contents(index) == contents(vindex.open(tmp_path / ".vindex"))
    assert [(id, label) for id, label, _ in contents(index)] == [("5000", "3"), ("9000", None), ("5001", "4")]
    assert index.query(frame[["b", "a"]][2:], k=1).distances == [0]


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame])
def test_a_column_of_times_is_no_series(tmp_path, make):
    days = np.arange("2020-01-01", "2020-01-09", dtype="datetime64[D]").astype("datetime64[ms]")
    frame = make({"when": days, "north": np.arange(8) / 2, "south": np.arange(8) ** 2 / 4})
    assert vindex.build(tmp_path / "i", frame, series_in="columns").ids == ["north", "south"]


def test_recordings_are_matched_by_their_columns(tmp_path):
    steps = np.linspace(0, 1, 20)
    tracks = [pd.DataFrame({"lat": 48 + steps**power, "lon": 11 + np.sin(9 * steps)}) for power in (2, 3, 4)]
    answer = vindex.build(tmp_path / "i", tracks, "dtw").query(tracks[1][["lon", "lat"]], k=1)
    assert (answer.ids, answer.distances) == (["1"], [0])


def test_a_function_is_given_no_ids_as_values_and_no_columns_in_another_order(tmp_path):
    frame = pd.DataFrame(COLUMNS)
    with pytest.raises(ValueError, match="'id' would be compared"):
        vindex.build(tmp_path / "i", frame, distance)
    index = vindex.build(tmp_path / "i", frame[["a", "b"]], distance)
    with pytest.raises(ValueError, match="column"):
        index.insert(frame[["b", "a"]])


def test_what_is_indexed_by_name_goes_by_name(tmp_path):
    frame = pd.DataFrame(COLUMNS)[["a", "b"]].set_axis(["x", "y", "z"])
    for labels in [{"z": "Z", "x": "X", "y": np.nan}, pd.Series({"z": "Z", "y": None, "x": "X"})]:
        for objects, ids in [(frame, None), (frame.to_numpy(), frame.index)]:
            given = {"ids": ids, "labels": labels, "hints": frame[::-1], "meta": {"y": 1}}
            index = vindex.build(tmp_path / "i", objects, force=True, **given)
            assert [(index.get(id).label, index.get(id).meta) for id in "xyz"] == [("X", None), (None, 1), ("Z", None)]
            assert list(index.get("x").hint) == [0.5, 0]
    with pytest.raises(ValueError, match="none of its ids"):
        vindex.build(tmp_path / "i", frame, labels={"p": 1, "q": 2}, force=True)


def test_a_shuffled_frame_keeps_its_labels(tmp_path):
    frame = pd.DataFrame({"a": [0.5, 1.5, 2.5], "kind": ["p", "q", "r"]})
    index = vindex.build(tmp_path / "i", frame[["a"]].iloc[[2, 0, 1]], labels=frame["kind"])
    assert [label for _, label, _ in contents(index)] == ["r", "p", "q"]


def test_what_is_skipped_or_removed_is_a_warning(tmp_path, caplog):
    table = tmp_path / "table.csv"
    table.write_text("id,a\nx,0.5\ny,oops\nz,1.5\nw,2.5\nv,3.5\n")
    index = vindex.build(tmp_path / "i", table, skip_bad=True)
    table.write_text("id,a\nx,0.5\nz,1.5\nw,2.5\n")
    index.sync()
    warnings = " ".join(record.message for record in caplog.records if record.levelno == logging.WARNING)
    assert "skipped" in warnings and "no longer among the inputs: v" in warnings
