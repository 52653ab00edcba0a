"""`psi-exact compare`."""

import pandas as pd
import pytest
from command import run

OLD = [("a", 0, "low"), ("b", 1, "low"), ("c", 2, "low"), ("d", 7, "high"), ("e", 8, "high"), ("f", 9, "high")]
TEST = [("s", 1, "low"), ("t", 7, "high"), ("u", 9, "high")]


@pytest.fixture
def compared(tmp_path):
    def compare(new, *options, old=OLD, model=("--model", "knn", "--param", "n_neighbors=1")):
        paths = [tmp_path / f"{name}.csv" for name in ("old", "new", "test")]
        for path, rows in zip(paths, (old, new, TEST), strict=True):
            pd.DataFrame(rows, columns=["name", "size", "label"]).to_csv(path, index=False)
        ran = run("compare", *paths, "--label", "label", *model, "--out", tmp_path / "out.csv", *options)
        assert ran.code == 0, ran.err
        written = pd.read_csv(tmp_path / "out.csv", dtype={"train_row": str}, keep_default_na=False)
        return ran, written.set_index("train_row")

    return compare


NEW = [("b", 1, "high"), ("c", 2, "low"), ("d", 3, "high"), ("e", 8, "high"), ("f", 9, "high"), ("=g", 7, "low")]


def test_rows_are_matched_by_their_id(compared):
    ran, out = compared(NEW, "--id", "name")
    assert "breaks 2 of 3 test rows and fixes 0" in ran.words
    assert "Exact for refits" in ran.words
    assert out["change"].to_dict() == {"a": "removed", "b": "label", "d": "features", "'=g": "added"}
    assert set(out.index[out["undo"]]) in ({"b", "'=g"}, {"b", "d"})
    assert out["blame"]["b"] == 1


def test_without_ids_rows_are_matched_by_their_features(compared):
    ran, out = compared([*NEW[:2], OLD[3], *NEW[3:5], ("g", 9, "high")], "--ignore", "name")
    assert out["change"].to_dict() == {"0": "label", "old 0": "removed", "5": "added"}
    assert "Undo 1 difference" in ran.words


def test_a_column_that_the_new_version_emptied_is_still_compared(compared):
    _, out = compared([(name, None, label) for name, _, label in OLD], "--id", "name", model=())
    assert set(out["columns"]) == {"size"}
    assert out["undo"].any()


def test_equal_files_have_nothing_to_undo(compared):
    ran, out = compared(OLD[::-1], "--ignore", "name")
    assert "breaks 0 of 3 test rows and fixes 0. 0 differences." in ran.words
    assert not len(out)
