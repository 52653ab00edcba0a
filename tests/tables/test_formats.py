"""The formats of this field, and partly labelled files. Each gives what the clean CSV file gives."""

import io
import json
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from command import QUICK, explain, listed, refusal, saved
from sklearn.datasets import dump_svmlight_file, load_svmlight_file, make_classification
from sklearn.linear_model import LogisticRegression

import psi_exact
from psi_exact.tables.verified import fingerprint

pytestmark = pytest.mark.filterwarnings("ignore::psi_exact.base.notes.Note")
SCORES = ["test_row", "train_row", "label", "suggested", "ps"]


def tickets(n=40):
    random = np.random.default_rng(0)
    words = [["card", "fee", "refund", "the", "please"], ["code", "reset", "locked", "the", "please"]]
    texts = [" ".join([*random.choice(words[k % 2], 4), f"w{k}"]) for k in range(n)]
    return pd.DataFrame(
        {"text": texts, "label": np.where((np.arange(n) % 2) ^ (np.arange(n) % 9 == 0), "login", "pay")}
    )


def annotation(label, who=1, **more):
    result = [{"from_name": "label", "to_name": "text", "type": "choices", "value": {"choices": [label]}}]
    return {"completed_by": who, "result": result, "lead_time": 2.5 + len(label), **more}


def tasks(table):
    rows = enumerate(zip(table["text"], table["label"], strict=True))
    return [{"id": k, "data": {"text": text}, "annotations": [annotation(label)]} for k, (text, label) in rows]


def read(folder, content, name="train", **options):
    (path := folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return psi_exact.read_tables(path, **{"label": "label"} | options)


def corrected(table, labels):
    psi_exact.write_corrected(table, labels, path := table.origin.path.with_name("new"))
    return path.read_text()


SAVERS = {
    "Label Studio": lambda table: json.dumps(tasks(table), indent=1),
    "Label Studio's CSV": lambda table: table.assign(annotator=1, lead_time=table.index % 2, id=table.index).to_csv(
        index=False
    ),
    "fastText": lambda table: "".join("__label__" + table["label"] + " " + table["text"] + "\n"),
    "fastText, labels last": lambda table: "".join(table["text"] + "\t__label__" + table["label"] + "\n"),
}


@pytest.mark.parametrize("form", SAVERS)
def test_an_export_is_scored_as_the_clean_file_and_written_back(form, tmp_path):
    table, save = tickets(), SAVERS[form]
    tables = read(tmp_path, save(table))
    assert [name for name, kind in tables.kinds.items() if kind in ("text", "number", "category")] == ["text"]
    ours, clean = (listed(tmp_path, path, *QUICK) for path in (tmp_path / "train", *saved(tmp_path, table)))
    assert len(clean)
    assert ours[SCORES].equals(clean[SCORES])
    new = table.assign(label=["pay", "login"] * 20)
    expected = save(new)
    if form == "Label Studio":  # the time that each answer took is the old one's
        expected = json.loads(save(table))
        for task, label in zip(expected, new["label"], strict=True):
            task["annotations"][0]["result"][0]["value"]["choices"] = [label]
        expected = json.dumps(expected, indent=1)
    assert corrected(tables.train, new["label"]) == expected


def test_which_of_several_annotations_counts_and_which_are_corrected(tmp_path):
    span = {"from_name": "label", "value": {"start": 0, "end": 2, "choices": ["c"]}}
    given = [
        [annotation("a"), annotation("b", 2), annotation("b", 3)],
        [annotation("a", ground_truth=True), annotation("b"), annotation("b")],
        [annotation("a", updated_at="2026-02-01"), annotation("b", updated_at="2026-01-01")],
        [annotation("c"), annotation("a", was_cancelled=True)],
        [{"result": [span]}],
        [],
        [annotation("c")],
    ]
    export = [{"data": {"x": k % 2, "label": "a"}, "annotations": of_task} for k, of_task in enumerate(given)]
    with pytest.warns(UserWarning, match="disagree in the tasks 1, 3"):
        tables = read(tmp_path, json.dumps(export))
    assert (tables.train.y.to_dict(), list(tables.train.X)) == ({0: "b", 1: "a", 2: "a", 3: "c", 6: "c"}, ["x"])
    for one in (*given[0][1:], given[1][0]):
        one["result"][0]["value"]["choices"] = ["c"]
    assert json.loads(corrected(tables.train, [*"ccacc"])) == export


def test_labels_in_a_tasks_data_are_read_and_corrected_under_either_name(tmp_path):
    export = [{"data": {"x": k % 2, "kind": kind}, "annotations": []} for k, kind in enumerate("aab")]
    for name in ("kind", "data.kind"):
        written = corrected(read(tmp_path, json.dumps(export), label=name).train, [*"bab"])
        assert [task["data"]["kind"] for task in json.loads(written)] == [*"bab"]


@pytest.fixture
def svmlight(tmp_path):
    X, y = make_classification(90, 6, flip_y=0.2, random_state=0)
    X = (X * (abs(X) > 0.5)).round(3)
    X[60:, -1] = 0  # so the test file is narrower
    for name, rows in (("train.svm", slice(60)), ("test.svm", slice(60, 90))):
        dump_svmlight_file(X[rows], 2 * y[rows] - 1, str(tmp_path / name), zero_based=False)
    return tmp_path / "train.svm", tmp_path / "test.svm", X, 2 * y - 1


def test_svmlight_reaches_a_model_as_scikit_learn_reads_it(svmlight):
    train, test, X, y = svmlight
    tables = psi_exact.read_tables(train, test, label="label", model=LogisticRegression().fit(X[:60], y[:60]))
    np.testing.assert_array_equal(np.vstack([tables.train.X.toarray(), tables.test.X.toarray()]), X)
    assert tables.train.y.tolist() == y[:60].tolist()
    wrong = (
        LogisticRegression().fit((scaled := X / abs(X[:60]).max(axis=0))[:60], y[:60]).predict(scaled[60:]) != y[60:]
    )
    assert f"gets {wrong.sum()} of 30" in explain(train, test, "--model", "logistic", *QUICK).out
    assert explain(train, "--report", train.with_name("page.html"), "--show", 1).code == 0


def test_svmlight_is_corrected_and_keeps_its_comments(tmp_path):
    content = "# made up\n+1 qid:1 1:.5 2000000000:1 # one\n-1\n\n3:1\n-1 qid:2 2:1e-3\n"
    tables = read(tmp_path, content)
    assert tables.train.y.to_dict() == {0: "+1", 1: "-1", 3: "-1"}
    assert psi_exact.named_model("logistic", tables).fit(tables.train.X, tables.train.y)[-1].n_features_in_ == 4
    assert corrected(tables.train, ["-1", "+1", "-1"]) == content.replace("+1 q", "-1 q").replace("\n-1\n", "\n+1\n")
    (tmp_path / "new").write_text((tmp_path / "new").read_text().replace("3:1\n", ""))
    assert load_svmlight_file(tmp_path / "new")[1].tolist() == [-1, 1, -1]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("1 1:2\n0 2:1\n1 3:1 2:5\n0 1:1\n", "line 3 must list pairs"),
        ("1 1:2\n0 2:x\n", "line 2 must list pairs"),
        ("1 1:2\n0 2:nan\n", "not finite"),
        ("1 1:2\n0,1 2:1\n0 2:1\n", "several labels"),
        ("__label__a x y\n__label__a __label__b z\n", "several labels"),
        ("x,label\n1,\n2,\n", "no label in any row"),
        ("@relation r\n@attribute x real\n@attribute label {a,b}\n@data\n1,a\n% c\n2,c\n", "line 7"),
    ],
)
def test_a_bad_line_is_named(content, cause, tmp_path):
    (tmp_path / "train").write_text(content)
    assert cause in refusal(tmp_path / "train")


@pytest.mark.parametrize(("classes", "gap"), [(["pay", "login"], ""), (["1", "-1"], "NA"), (["True", "False"], "nan")])
def test_rows_with_no_label_are_left_out_and_stay_in_the_corrected_file(classes, gap, tmp_path):
    table = tickets().replace({"label": dict(zip(["pay", "login"], classes, strict=True))})
    table.insert(0, "number", table.index)
    gaps = [0, 7, 8]
    partly = table.assign(label=table["label"].mask(table.index.isin(gaps), gap))
    clean = listed(tmp_path, *saved(tmp_path, table.drop(gaps)), "--id", "number", *QUICK)
    [path] = saved(tmp_path, partly)
    assert listed(tmp_path, path, *QUICK)[SCORES].equals(clean[SCORES])
    (tmp_path / "verified.csv").write_text(f"train_row,verified_label\n9,{classes[1]}\n")
    ran = explain(path, *QUICK, "--verified", tmp_path / "verified.csv", "--corrected", tmp_path / "new.csv")
    assert "line 2 has no label, nor have 2 more" in ran.err
    assert partly.loc[9, "label"] == classes[0]
    partly.loc[9, "label"] = classes[1]
    assert (tmp_path / "new.csv").read_text() == partly.to_csv(index=False)


def test_among_words_na_is_a_class_and_that_is_said(tmp_path):
    with pytest.warns(UserWarning, match="'NA' counts as a class"):
        assert read(tmp_path, "x,label\n1,EU\n2,NA\n1,AS\n").train.y.tolist() == ["EU", "NA", "AS"]


def test_arff_with_weights_tabs_and_comments(tmp_path):
    head = "@relation r % why\n@attribute x real % cm\n@attribute s string\n@attribute label {a,b}\n@data\n"
    rows = "1,'5% , {{2}}',{},{{0.5}}\n2\tu\t{} % b, it's said\n{{0 3, 1 u}} , {{2}}\n4 u b {{1}}\n"
    with pytest.warns(UserWarning, match="weights, first on line 6"):
        train = read(tmp_path, head + rows.format("a", "a"), types={"x": "number"}).train
    assert (train.X.to_dict("list"), "".join(train.y)) == ({"x": [1, 2, 3, 4], "s": ["5% , {2}", *"uuu"]}, "aaab")
    assert corrected(train, [*"bbab"]) == head + rows.format("b", "b")


def workbook(*replacements):
    book = openpyxl.Workbook()
    for row in [["x", "label"], ["one-two", "a"], ["three", "a-"], ["three", "b"]]:
        book.active.append(row)
    book.save(plain := io.BytesIO())
    with zipfile.ZipFile(plain) as archive, zipfile.ZipFile(changed := io.BytesIO(), "w") as copy:
        for name in archive.namelist():
            part = archive.read(name)
            for old, new in replacements:
                part = part.replace(old, new)
            copy.writestr(name, part)
    return changed.getvalue()


def test_a_workbooks_escapes_are_read_and_saved_fingerprints_still_match(tmp_path):
    train = read(tmp_path, workbook((b">a-<", b">a_x000D_<"), (b"one-", b"one_x000D_\n")), as_typed=True).train
    assert (train.y.tolist(), train.X["x"][0]) == ([*"aab"], "one\ntwo")
    assert fingerprint(train.contents.loc[0].to_dict()) == fingerprint({"x": "one_x000D_\ntwo"})


def test_a_strict_workbook_is_read_and_stays_strict(tmp_path):
    usual, strict = b"http://schemas.openxmlformats.org/%b/2006/", b"http://purl.oclc.org/ooxml/%b/"
    train = read(
        tmp_path, workbook(*((usual % part, strict % part) for part in (b"spreadsheetml", b"officeDocument")))
    ).train
    psi_exact.write_corrected(train, ["b", "a-", "b"], tmp_path / "new.xlsx")
    assert pd.read_excel(tmp_path / "new.xlsx", engine="calamine")["label"].tolist() == ["b", "a-", "b"]
    assert b"purl.oclc.org" in zipfile.ZipFile(tmp_path / "new.xlsx").read("xl/worksheets/sheet1.xml")
