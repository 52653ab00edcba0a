"""A corrected file is the one that the user's own program would have saved with those labels."""

import csv
import gzip
import io
import json
import pickle
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

import psi_exact
from psi_exact.tables.formats.grid import Format
from psi_exact.tables.reading import read_sheet

pytestmark = pytest.mark.filterwarnings("ignore::psi_exact.base.notes.Note")

TEXTS = ['say "hi", then\nleave', "é; a|b", "", " padded", "x\r\ny", "plain"]
OLD = ["café", "b, c", "café", "it's", "b, c", "café"]
NEW = ["b, c", "b, c", "it's", "it's", "café", "b, c"]


def table(labels):
    return pd.DataFrame({"note": TEXTS, "label": labels, "size": ["1.50", "007.0", "3", "4e0", "5", "6"]})


def as_csv(encoding="utf-8", above="", **options):
    return lambda labels: (above + table(labels).to_csv(index=False, **options)).encode(encoding)


def nested_json(labels):
    rows = [{"a": {"label": {}, "n": k}, "label": [label], "z": "}"} for k, label in enumerate(labels)]
    return json.dumps(rows, indent=2).encode()


def arff(labels):
    quoted = {"café": "café", "b, c": "'b, c'", "it's": r"'it\'s'"}
    head = "% c\n@relation r\n@attribute a string\n@attribute label {café,'b, c','it\\'s'}\n@attribute n real\n@DATA\n"
    return (head + "".join(f"% {k}\n'x, {k}' , {quoted[label]} ,{k}\r\n\n" for k, label in enumerate(labels))).encode()


SAVERS = {
    "csv": as_csv(),
    "Excel's csv": as_csv("utf-8-sig", sep=";", lineterminator="\r\n"),
    "all quoted": as_csv(quoting=csv.QUOTE_ALL, lineterminator="\r"),
    "titled, in Windows-1252": as_csv("cp1252", "Export\n\n"),
    "UTF-16": as_csv("utf-16-be", "\ufeff", sep="\t"),
    "no last line end": lambda labels: table(labels)[["size", "label"]].to_csv(index=False).strip().encode(),
    "empty first column": lambda labels: (
        table(labels).assign(**{"": ""})[["", "size", "label"]].to_csv(index=False).encode()
    ),
    "padded": lambda labels: "\n".join(
        f"{k} |  {label}  | z{k % 2}" for k, label in enumerate(["label", *labels])
    ).encode(),
    "JSON Lines": lambda labels: table(labels).to_json(orient="records", lines=True).encode(),
    "nested JSON": nested_json,
    "ARFF": arff,
}


def corrected(folder, content, labels, name="train", new_name=None, label="label", **options):
    (path := folder / name).write_bytes(content)
    train = psi_exact.read_tables(path, label=label, **options).train
    psi_exact.write_corrected(train, labels, written := folder / (new_name or f"new-{name}"))
    assert path.read_bytes() == content
    return written.read_bytes()


@pytest.mark.parametrize("kind", SAVERS)
def test_only_the_corrected_labels_bytes_change(kind, tmp_path):
    save = SAVERS[kind]
    labels = [json.dumps([label], ensure_ascii=False) for label in NEW] if kind == "nested JSON" else NEW
    assert corrected(tmp_path, save(OLD), labels) == save(NEW)


@pytest.mark.parametrize("dropped", [[0], [1, 4, 5]])
@pytest.mark.parametrize("kind", SAVERS)
def test_dropped_rows_are_gone_and_the_others_stay(kind, dropped, tmp_path):
    labels = [json.dumps([label], ensure_ascii=False) for label in NEW] if kind == "nested JSON" else NEW
    written = corrected(
        tmp_path, SAVERS[kind](OLD), [psi_exact.DROP if k in dropped else one for k, one in enumerate(labels)]
    )
    (tmp_path / "whole").write_bytes(SAVERS[kind](NEW))
    ours, whole = (read_sheet(tmp_path / name, Format(), "label").cells for name in ("new-train", "whole"))
    assert ours.to_numpy().tolist() == np.delete(whole.to_numpy(), dropped, axis=0).tolist()
    if kind == "csv":
        assert written == table(NEW).drop(dropped).to_csv(index=False).encode()
    if kind == "nested JSON":
        assert [row["a"]["n"] for row in json.loads(written)] == [k for k in range(6) if k not in dropped]


def test_a_row_is_dropped_from_a_file_of_lines_and_from_a_workbook(tmp_path):
    labels = ["1", psi_exact.DROP, "2", "2"]
    assert corrected(tmp_path, b"# c\n1 1:1\n2 1:2\n1 2:1\n2 2:2", labels) == b"# c\n1 1:1\n2 2:1\n2 2:2"
    written = corrected(tmp_path, workbook([1, 2, 1, 2]), labels)
    found = pd.read_excel(io.BytesIO(written), "rows", header=1, engine="calamine")[["x", "label"]].dropna(how="all")
    assert found.to_numpy().tolist() == [[0, 1], [0, 2], [1, 2]]


def test_other_spellings_stay_and_a_correction_takes_the_commonest(tmp_path):
    written = corrected(tmp_path, b"x,label\n1,spam.\n2,Spam\n2,Spam\n4,ham\n5,ham\n", ["Spam"] * 4 + ["ham"])
    assert written == b"x,label\n1,spam.\n2,Spam\n2,Spam\n4,Spam\n5,ham\n"


def test_a_file_without_a_header_or_quotes(tmp_path):
    options = {"label": "2", "header": False, "quotes": False}
    assert corrected(tmp_path, b'"x\ta\ny\tb\ny\ta\n', [*"bba"], **options) == b'"x\tb\ny\tb\ny\ta\n'


def test_a_sparse_arff_row_gets_the_label_that_it_left_out(tmp_path):
    head = b"@relation r\n@attribute a real\n@attribute label {no,yes}\n@attribute b real\n@data\n"
    written = corrected(tmp_path, head + b"{0 1, 2 3}\n{0 2}\n{0 3,1 yes}\n", ["yes", "yes", "no"])
    assert written == head + b"{0 1, 1 yes,2 3}\n{0 2,1 yes}\n{0 3,1 no}\n"


def test_the_name_says_whether_to_gzip(tmp_path):
    save = SAVERS["csv"]
    packed = gzip.compress(save(OLD))
    assert gzip.decompress(corrected(tmp_path, packed, NEW, "train.csv.gz")) == save(NEW)
    assert corrected(tmp_path, packed, NEW, "train.csv.gz", "new.csv") == save(NEW)


@pytest.mark.parametrize("label", ["kind", "s.code"])
def test_parquet_keeps_its_types_metadata_and_compression(label, tmp_path):
    def save(**changed):
        labels = {"kind": [7, 8, 7, 9], "s.code": [7, 8, 7, 9]} | changed
        frame = pd.DataFrame({"kind": pd.Categorical(labels["kind"]), "x": [0.1, None, 0.3, 0.4]}, index=[*"abcd"])
        struct = pa.array([{"code": code, "other": k} for k, code in enumerate(labels["s.code"])])
        parquet.write_table(pa.table(frame).append_column("s", struct), file := io.BytesIO(), 2, compression="zstd")
        return file.getvalue()

    written = corrected(tmp_path, save(), [*"8879"], label=label)
    ours, theirs = (parquet.ParquetFile(io.BytesIO(file)) for file in (written, save(**{label: [8, 8, 7, 9]})))
    assert ours.read().equals(theirs.read(), check_metadata=True)
    assert (ours.num_row_groups, ours.metadata.row_group(0).column(0).compression) == (2, "ZSTD")


def workbook(labels):
    book = openpyxl.Workbook()
    book.active.append(["=1+1"])
    sheet = book.create_sheet("rows")
    for row in [["A title"], [None, "x", "label"], *([None, k % 2, label] for k, label in enumerate(labels))]:
        sheet.append(row)
    sheet["C3"].font = openpyxl.styles.Font(bold=True)
    book.save(file := io.BytesIO())
    return file.getvalue()


def test_a_workbook_keeps_its_other_parts_and_the_cells_style(tmp_path):
    original = workbook(["a", 2, "a", 2])
    written = corrected(tmp_path, original, ["2", "a", "a", "2"])
    sheet = openpyxl.load_workbook(io.BytesIO(written))["rows"]
    assert [cell.value for cell in sheet["C"]] == [None, "label", 2, "a", "a", 2]
    assert pd.read_excel(io.BytesIO(written), "rows", header=1, engine="calamine")["label"].tolist() == [2, "a", "a", 2]
    assert [cell.font.bold for cell in sheet["C"][2:4]] == [True, False]
    before, after = (zipfile.ZipFile(io.BytesIO(file)) for file in (original, written))
    assert [name for name in before.namelist() if before.read(name) != after.read(name)] == ["xl/worksheets/sheet2.xml"]


def test_what_cannot_be_written_is_refused_and_nothing_is_lost(tmp_path):
    (path := tmp_path / "train.csv").write_bytes(SAVERS["csv"](OLD))
    train = pickle.loads(pickle.dumps(psi_exact.read_tables(path, label="label").train))
    for labels, name, cause in [
        (NEW, "train.csv", "input file"),
        (NEW, "new.xlsx", "cannot end in .xlsx"),
        (NEW[1:], "new.csv", "each of the table's 6 rows"),
        (pd.Series(NEW)[::-1], "new.csv", "in their order"),
        (["other", *NEW[1:]], "new.csv", "'other', which no row"),
    ]:
        with pytest.raises(psi_exact.InputError, match=cause):
            psi_exact.write_corrected(train, labels, tmp_path / name)
    path.write_bytes(SAVERS["csv"](OLD[::-1]))
    with pytest.raises(psi_exact.InputError, match="has changed since it was read"):
        psi_exact.write_corrected(train, NEW, tmp_path / "new.csv")
    assert list(tmp_path.iterdir()) == [path]
