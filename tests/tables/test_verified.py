"""--verified: the file of labels that a person has checked."""

import pandas as pd
import pytest
from command import (
    AWKWARD_CLASSES,
    AWKWARD_IDS,
    QUICK,
    SAVED_BY_THE_PAGE,
    VOTES,
    awkward,
    explain,
    listed,
    refusal,
    saved,
)

from psi_exact.learners.fingerprints import row_fingerprints
from psi_exact.tables.verified import read_verified


def test_a_file_saved_by_the_page_is_read():
    labels = awkward()[0].set_index("name")["label"]
    assert read_verified([SAVED_BY_THE_PAGE], labels) == labels.to_dict() | {AWKWARD_IDS[6]: AWKWARD_CLASSES[0]}


def test_awkward_ids_go_through_out_and_back(tmp_path):
    train, test = awkward()
    out = listed(tmp_path, *saved(tmp_path, train, test), "--id", "name", "--prior", "0.2", "--top", "9")
    out.assign(verified_label=out["label"]).to_csv(tmp_path / "filled.csv", sep=";", index=False)
    labels = train.set_index("name")["label"]
    assert read_verified([tmp_path / "filled.csv"], labels) == labels.to_dict()


def test_verified_rows_leave_the_list_and_the_rest_is_scored_anew(tmp_path):
    before = listed(tmp_path, *VOTES, *QUICK)
    kept, corrected = before.iloc[0], before.iloc[1]
    lines = f"{kept.train_row};{kept.label.upper()}\n{corrected.train_row}.0;{corrected.suggested}\n3;\n"
    (file := tmp_path / "verified.csv").write_text(f"Train row;Verified label\n{lines}")
    after = listed(tmp_path, *VOTES, *QUICK, "--verified", file)
    assert not {kept.train_row, corrected.train_row} & set(after["train_row"])
    assert not set(before["p_fixed"]) & set(after["p_fixed"])
    assert "Verified: 2 labels, 1 corrected" in explain(*VOTES, *QUICK, "--verified", file).out


def test_with_one_file_a_corrected_row_is_tested_against_its_new_label(tmp_path):
    error = listed(tmp_path, VOTES[0], *QUICK).iloc[0]
    (file := tmp_path / "verified.csv").write_text(f"train_row,verified_label\n{error.test_row},{error.predicted}\n")
    after = listed(tmp_path, VOTES[0], *QUICK, "--verified", file)
    assert error.test_row not in {*after["test_row"], *after["train_row"]}


def test_a_later_file_overrules_an_earlier_one(tmp_path):
    (tmp_path / "1.csv").write_text("train_row,verified_label\n0,b\n1,b\n")
    (tmp_path / "2.csv").write_text("train_row,verified_label\n0,a\n")
    assert read_verified([tmp_path / "1.csv", tmp_path / "2.csv"], pd.Series(["a", "b"])) == {0: "a", 1: "b"}


FIRST = pd.read_csv(VOTES[0])["label"][0]
OTHER = ({"democrat", "republican"} - {FIRST}).pop()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("train_row,verified_label\n160,democrat", "line 2: no training row is named '160'"),
        ("train_row,verified_label\n0,whig", "'whig' is not one of the classes"),
        ("train_row,verified_label\n0,democrat\n0,republican", "line 3 gives row 0"),
        (f"train_row,label,verified_label\n0,{OTHER},{OTHER}", "another training file"),
        (f"train_row,label,suggested\n0,{FIRST},{OTHER}", "no column 'verified_label'"),
        ("row,verified_label\n0,democrat", "no column 'train_row'"),
    ],
)
def test_a_bad_file_names_its_cause(content, cause, tmp_path):
    (file := tmp_path / "verified.csv").write_text(content)
    assert cause in refusal(*VOTES, "--verified", file)


def test_with_two_classes_a_file_for_rows_in_another_order_is_refused(tmp_path):
    (file := tmp_path / "verified.csv").write_text("train_row,label,verified_label\n0,b,a\n3,a,b\n4,b,a\n")
    with pytest.warns(UserWarning, match="by their position alone"):
        assert read_verified(file, [*"babab"]) == read_verified(file, [*"aabba"]) == {0: "a", 3: "b", 4: "a"}
    with pytest.raises(ValueError, match="line 2 says that row 0 was labelled 'b'"):
        read_verified(file, sorted("babab"))


def test_fingerprints_of_rows_from_python_never_change():
    table = pd.DataFrame({"b": ["é", None], "a": [0.1, None]})
    forms = [table, table[["a", "b"]].astype({"a": "float32", "b": "category"})]
    assert [row_fingerprints(form, [0, 1]) for form in forms] == [["xbd68f5a264ca", "x0ab243c2902f"]] * 2
