from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import vindex

ROOT = Path(__file__).parents[2]
CASES = np.random.default_rng(0).random((6, 2, 30))


def nearest(index, query, **options):
    answer = index.query(query, k=1, exact=True, **options)
    return answer.ids[0], answer.distances[0]


def test_a_file_is_read_as_the_program_reads_it_and_both_remember_how(tmp_path, cli):
    table = tmp_path / "train.tsv"
    np.savetxt(table, np.c_[np.arange(6) % 2, CASES[:, 0]], delimiter="\t")
    with pytest.raises(ValueError, match="label_column= 1"):
        vindex.build(tmp_path / "i", table, "dtw")
    with pytest.raises(TypeError, match="lable_column"):
        vindex.build(tmp_path / "i", table, lable_column=1)
    index = vindex.build(tmp_path / "i", str(table), label_column=1)
    assert index.info()["measure"] == "l2"
    assert [index.get(id).label for id in index] == list("010101")
    assert cli(tmp_path, "-i", "i", "query", "train.tsv")["neighbors"][0]["distance"] == 0

    np.savetxt(tmp_path / "one.txt", [[1, *CASES[2, 0]]])
    assert nearest(index, tmp_path / "one.txt") == (f"{table}:3", 0)
    index.insert(tmp_path / "one.txt")
    assert index.get(f"{tmp_path}/one.txt:1").label == "1"
    with pytest.raises(ValueError, match="just one"):
        index.query(table)


def test_a_folder_gives_its_labels_and_takes_patterns(tmp_path):
    index = vindex.build(tmp_path, ROOT / "fixtures/shapes", include="01.png", exclude=["key", "star"])
    assert len(index) == 8
    assert index.query(ROOT / "fixtures/fish.png", k=1).labels == ["fish"]


def test_channels_are_asked_about_and_padding_is_dropped(tmp_path):
    padded = np.concatenate([CASES, np.full((6, 2, 4), np.nan)], axis=2)
    with pytest.raises(ValueError, match="channels_first=True"):
        vindex.build(tmp_path, padded, "dtw")
    index = vindex.build(tmp_path, padded, channels_first=True)
    assert index.get(3).object == {"series": CASES[3].T.tolist()}
    assert nearest(index, CASES[3]) == nearest(vindex.open(tmp_path), CASES[3].T) == ("3", 0)
    with pytest.raises(ValueError, match="gap at step 2"):
        index.query([[1, 2], [np.nan, 3], [4, 5]])


def test_frames_are_matched_by_name_and_may_have_time_down_their_rows(tmp_path):
    people = pd.DataFrame({"height": [180, 60], "weight": [60, 180]})
    index = vindex.build(tmp_path / "a", people)
    assert nearest(index, people[["weight", "height"]].iloc[0]) == ("0", 0)
    index.insert(pd.DataFrame({"weight": [1], "height": [2]}), ids=["new"])
    assert index.get("new").object == {"vector": [2, 1]}

    wide = pd.DataFrame(CASES[0].T, pd.date_range("2024-01-01", periods=30), ["north", "south"])
    with pytest.raises(ValueError, match="series_in="):
        vindex.build(tmp_path / "b", wide, "dtw")
    for frame in wide, wide.reset_index().melt("index"):
        index = vindex.build(tmp_path / "b", frame, series_in="columns", force=True)
        assert nearest(index, CASES[0, 1]) == ("south", 0)
    assert nearest(vindex.build(tmp_path / "c", wide.to_numpy(), series_in="columns"), CASES[0, 1]) == ("1", 0)


def test_contours_of_opencv_and_deep_images_are_what_their_plain_forms_are(tmp_path):
    corners, fish = np.array([[0, 0], [4, 0], [4, 1], [1, 3]], np.int32), ROOT / "fixtures/fish.png"
    index = vindex.build(tmp_path, [corners[:, None], fish], "shape")
    assert nearest(index, corners) == ("0", 0)
    mask = np.asarray(Image.open(fish).convert("L")) == 0
    for image in Image.fromarray(mask * np.uint16(9000) + 300), mask * 1000, Image.open(fish):
        assert nearest(index, image) == ("1", 0)


def test_long_numbers_in_meta_come_back_whole(tmp_path):
    assert vindex.build(tmp_path, ["a"], meta=[{"n": 10**30 + 1}]).get(0).meta == {"n": 10**30 + 1}


def test_a_pillow_image_is_upright_as_its_file_is(tmp_path):
    picture = Image.open(ROOT / "fixtures/fish.png").convert("L")
    tags = picture.getexif()
    tags[0x0112] = 6
    picture.save(tmp_path / "turned.png", exif=tags)
    index = vindex.build(tmp_path / "i", [str(tmp_path / "turned.png"), Image.open(tmp_path / "turned.png")], "shape")
    assert index.get("0").object == index.get("1").object


def test_a_matrix_has_both_directions_serves_a_build_and_never_replaces_its_input(tmp_path):
    def uphill(a, b):
        return float(max(3 * (b - a).sum(), (a - b).sum()))

    rows = np.arange(24.0).reshape(12, 2) ** 2
    matrix = vindex.matrix(rows, uphill)
    assert matrix.tolist() == [[uphill(a, b) for b in rows] for a in rows]
    index = vindex.build(tmp_path / "i", rows, uphill, matrix=matrix)
    assert index.query(id="0", exact=True).calls == 0
    with pytest.raises(vindex.VindexError, match="symmetric"):
        vindex.matrix(rows, uphill, symmetric=True)

    table = tmp_path / "rows.csv"
    table.write_text("1.5,2\n3.5,4\n")
    with pytest.raises(ValueError, match="overwritten"):
        vindex.matrix(table, output=table)
    assert table.read_text() == "1.5,2\n3.5,4\n"
