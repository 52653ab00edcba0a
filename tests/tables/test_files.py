"""Files as people save them give the clean file's result, or a message that names the cause."""

import csv
import gzip
import io
import unicodedata
import zipfile

import numpy as np
import pandas as pd
import pytest
from command import QUICK, explain, listed, refusal, saved, shop

from psi_exact.tables import limits
from psi_exact.tables.columns.numerals import number

TRAIN, TEST = shop()
CLEAN = TRAIN.to_csv(index=False, lineterminator="\n")
OPTIONS = [
    "--id",
    "code",
    "--model",
    "knn",
    "--show",
    "1",
    *QUICK,
]  # neighbours feel every digit, which bins would hide


def scores(folder, content, *options):
    train, test = saved(folder, TRAIN, TEST)
    train.write_bytes(content.encode() if isinstance(content, str) else content)
    return listed(folder, train, test, *OPTIONS, *options).loc[:, :"predicted"]


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return scores(tmp_path_factory.mktemp("clean"), CLEAN)


def as_csv(table=TRAIN, **how):
    return table.to_csv(index=False, **{"lineterminator": "\n"} | how)


def workbook(**sheets):
    with pd.ExcelWriter(file := io.BytesIO()) as writer:
        for name, table in sheets.items():
            table.to_excel(writer, sheet_name=name, index=False, startrow=2, startcol=1)
    return file.getvalue()


def respelt(column, spell):
    return TRAIN.assign(**{column: TRAIN[column].map(spell, na_action="ignore")})


def german(value):
    return f"{value:,}".translate(str.maketrans(",.", ".,"))


GERMAN = respelt("price", german).assign(**{"units sold": TRAIN["units sold"].map(german)})
JSON_LINES = TRAIN.to_json(orient="records", lines=True)
ARFF = """% A shop
@RELATION shop
@attribute code string
@attribute price integer
@attribute 'units sold' numeric
@attribute city {Zürich, 'São Paulo', 'Paris, TX'}
@attribute day date "yyyy-MM-dd"
@attribute label {NA,None}
@data
""" + "".join(
    f"{code},{price},{units},'{city}',2024-05-01,{label}\n".replace("nan", "?")
    for code, price, units, city, label in TRAIN.to_numpy()
)
SAME = {
    "JSON Lines": JSON_LINES,
    "a JSON list": TRAIN.to_json(orient="records", indent=2).encode("utf-8-sig"),
    "ARFF": ARFF,
    "cells under trailing separators": CLEAN.replace("\n", ",,\n").replace("NA,,\n", "NA,and more,\n", 2),
    "semicolons and decimal commas": as_csv(sep=";", decimal=","),
    "thousands points": as_csv(GERMAN, sep=";"),
    "thousands commas and a currency": as_csv(respelt("price", "${:,}".format)),
    "tabs": as_csv(sep="\t"),
    "tabs between cells full of commas": "Export, May\n" + as_csv(TRAIN.assign(id="a,b,c,d,e,f,g,h"), sep="\t"),
    "pipes": as_csv(sep="|"),
    "quotes and spaces": as_csv(quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "BOM and CRLF": as_csv(lineterminator="\r\n").encode("utf-8-sig"),
    "CR": as_csv(lineterminator="\r"),
    "UTF-16": as_csv(sep="\t").encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "titles and blank rows": "Export of May\nMade by:,sales\n\n" + CLEAN.replace("\n010", "\n,,,,\n  \n010") + "\n\n",
    "a separator line": "sep=;\n" + as_csv(sep=";"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "gzip": gzip.compress(CLEAN.encode()),
    "Parquet": TRAIN.to_parquet(),
    "xlsx": workbook(notes=pd.DataFrame({"read me": ["May"]}), data=TRAIN),
    "xlsx with numbers as text": workbook(data=GERMAN),
    "other column order and names": as_csv(TRAIN.iloc[:, ::-1].rename(columns={"units sold": "Units_Sold "})),
    "words for missing": as_csv(na_rep="#N/A"),
    "a pandas index": TRAIN.to_csv(),
    "dates": as_csv(TRAIN.assign(day=pd.date_range("2024-01-01", periods=len(TRAIN)).strftime("%d/%m/%Y"))),
}


@pytest.mark.parametrize("form", SAME)
def test_a_file_gives_the_clean_result(form, clean, tmp_path):
    pd.testing.assert_frame_equal(scores(tmp_path, SAME[form]), clean)


def test_ids_and_labels_stay_as_typed(clean):
    assert set(clean["label"]) == {"NA", "None"}
    assert set(clean["train_row"]) <= set(TRAIN["code"])
    assert clean["train_row"].str.startswith("0").all()


UNCLEAR = {
    "--sheet": (workbook(old=TEST, new=TRAIN), ["--sheet", "new"]),
    "--ignore": (as_csv(TRAIN.assign(batch=["a", "b"] * 27 + ["a"])), ["--ignore", "batch"]),
}


@pytest.mark.parametrize("option", UNCLEAR)
def test_an_unclear_file_names_the_option_that_settles_it(option, clean, tmp_path):
    content, options = UNCLEAR[option]
    with pytest.raises(AssertionError, match=option):
        scores(tmp_path, content)
    pd.testing.assert_frame_equal(scores(tmp_path, content, *options), clean)


@pytest.mark.parametrize(("separator", "options"), [("\t", ["--no-quotes"]), ("^", ["--separator", "^"])])
def test_an_odd_dialect_names_the_option_that_settles_it(separator, options, clean, tmp_path):
    paths = saved(tmp_path, TRAIN, TEST)
    for path, table in zip(paths, (TRAIN, TEST), strict=True):
        text = as_csv(table.assign(id="x"), sep=separator).replace("\tx\n", '\t"x\n', 1)
        path.write_text(text, encoding="utf-8")
    assert options[0] in refusal(*paths, *OPTIONS)
    assert listed(tmp_path, *paths, *OPTIONS, *options).loc[:, :"predicted"].equals(clean)


def test_a_number_that_reads_two_ways_needs_the_decimal_mark(tmp_path):
    content = as_csv(GERMAN, sep=";")
    with pytest.raises(AssertionError, match=r"line \d+: column 'units sold' holds '\d\.\d{3}'.*--decimal"):
        scores(tmp_path, content, "--ignore", "price")
    expected = scores(tmp_path, CLEAN, "--ignore", "price")
    assert scores(tmp_path, content, "--ignore", "price", "--decimal", "comma").equals(expected)
    assert not scores(tmp_path, content, "--ignore", "price", "--decimal", "point").equals(expected)


def test_a_stored_number_keeps_its_point(tmp_path):
    table = TRAIN.assign(**{"units sold": TRAIN["units sold"] / 1000 + 1.001})
    assert scores(tmp_path, workbook(data=table), "--decimal", "comma").equals(scores(tmp_path, as_csv(table)))


def test_another_encoding_is_named_by_an_option(tmp_path):
    paths = saved(tmp_path, *(table.replace({"None": "да", "Zürich": "Z", "São Paulo": "S"}) for table in shop()))
    for path in paths:
        path.write_bytes(path.read_text(encoding="utf-8").encode("cp1251"))
    assert "--encoding" in explain(*paths, *OPTIONS).err
    assert set(listed(tmp_path, *paths, *OPTIONS, "--encoding", "cp1251")["label"]) == {"NA", "да"}
    assert "cannot be read as utf-8" in refusal(*paths, "--encoding", "utf-8")


@pytest.mark.parametrize(
    ("cell", "point", "comma"),
    [
        ("1,234.5", 1234.5, None),
        ("1.234,5", None, 1234.5),
        ("1\xa0234,5", None, 1234.5),
        ("1,234", 1234, 1.234),
        ("0,234", None, 0.234),
        ("\N{MINUS SIGN}1.5E-3", -0.0015, None),
        ("12.5 %", 0.125, None),
        ("1_000", None, None),
        ("1,2,3", None, None),
        ("10³", None, None),
        ("1½", None, None),
        ("5$5", None, None),
        ("($1,200.50)", -1200.5, None),
        ("155,6-", None, -155.6),
        ("2-", None, None),
        ("$5$", None, None),
        ("$5%", None, None),
        ("1,234 567", None, None),
        ("-$1,200.50", -1200.5, None),
        ("12,5 €", None, 12.5),
        ("12,34,567.5", 1234567.5, None),
        ("\N{FULLWIDTH DIGIT ONE}\N{FULLWIDTH DIGIT TWO}", 12, 12),
        ("१२", 12, 12),
        ("1 days 00:01:30.500000", 86490.5, 86490.5),
        ("-1 day, 23:59:00", -60, -60),
        ("26:00:01", 93601, 93601),
        ("P0DT0H1M30S", 90, 90),
    ],
)
def test_numbers_as_people_write_them(cell, point, comma):
    assert (number(cell, "."), number(cell, ",")) == (point, comma)


def with_cell(column, value):
    table = TRAIN.astype(object)
    table.loc[4, column] = value
    return as_csv(table)


BAD = {
    "is empty": "",
    "a header, but no rows": CLEAN.splitlines()[0],
    "line 6: column 'price' holds 'about 5'": with_cell("price", "about 5"),
    "line 6: column 'price' holds 'inf'": with_cell("price", "inf"),
    "line 6 repeats the id '003'": with_cell("code", "003"),
    "line 6 has no id": with_cell("code", ""),
    "has 6 cells, but the header names 5": CLEAN.replace('"Paris, TX"', "Paris, TX"),
    "line 57 has 2 cells": CLEAN + "099,12",
    "line 57 repeats the header": CLEAN + CLEAN,
    "more than one column named 'city'": CLEAN.replace("price", "city"),
    "no column 'label'. Its columns are 'code', 'price'": CLEAN.replace("label", "class"),
    "test.csv has no column 'City'": as_csv(TRAIN.assign(City=TRAIN["city"])),
    "at least two classes": as_csv(TRAIN.assign(label="NA")),
    "which no training row has": as_csv(TRAIN.replace({"None": "one", "NA": "other"})),
    "line 6: column 'price' holds '10³'": with_cell("price", "10³"),
    "line 6: column 'price' holds '5$5'": with_cell("price", "5$5"),
    "which is several labels": with_cell("label", '{"choices": ["NA", "None"]}'),
    "holds 'NA;None', which is several labels": with_cell("label", "NA;None"),
    "cannot be read as JSON: Expecting": JSON_LINES[:-2] + "\n",
    "repeats the key 'city'": JSON_LINES.replace("price", "city"),
    "cannot be read as JSON: Expecting value: line 1": "// rows\n" + JSON_LINES,
    "record 56 is 3": JSON_LINES + "3",
    "orient='records'": TRAIN.to_json(),
    "cannot be read as ARFF": ARFF + "1,2\n",
    "not classes": as_csv(TRAIN.assign(label=np.arange(len(TRAIN)) / 7)),
    "no feature column": as_csv(TRAIN[["code", "label"]]),
    "cannot be read as gzip": gzip.compress(CLEAN.encode())[:200],
    "cannot be read as an .xlsx workbook": workbook(data=TRAIN)[:900],
    "cannot be read as Parquet": b"PAR1 and nothing more PAR1",
    "Save it as a plain .xlsx": b"\xd0\xcf\x11\xe0 an old workbook",
    "train.csv": np.random.default_rng(0).bytes(2000),
}


@pytest.mark.parametrize("cause", BAD)
def test_a_bad_file_names_its_cause(cause, tmp_path):
    train, test = saved(tmp_path, TRAIN, TEST)
    train.write_bytes(BAD[cause].encode() if isinstance(BAD[cause], str) else BAD[cause])
    assert cause in refusal(train, test, *OPTIONS).splitlines()[-1]


@pytest.mark.parametrize(("usual", "stray"), [("Spam", "spam "), ("1", "1.0"), (">50K", ">50K.")])
def test_spellings_of_one_class_are_merged_aloud(usual, stray, tmp_path):
    train, test = (table.replace("None", usual) for table in shop())
    expected = listed(tmp_path, *saved(tmp_path, train, test), *OPTIONS)
    train.loc[train.index[train["label"] == usual][:3], "label"] = stray
    paths = saved(tmp_path, train, test)
    assert listed(tmp_path, *paths, *OPTIONS).equals(expected)
    assert f"{usual} = {stray.strip()}" in explain(*paths, *OPTIONS).err
    assert stray.strip() in set(listed(tmp_path, *paths, *OPTIONS, "--as-typed", "--top", "55")["label"])


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("customerId", np.arange(80) % 5),
        ("ticket", np.random.default_rng(0).permutation(80)[:55].tolist() + [0] * 25),
        ("ref", [f"T-{k}x" for k in range(80)]),
        ("ref", [f"{k * 37:05}" for k in range(80)]),
    ],
)
def test_an_id_column_is_left_out_aloud(name, values, clean, tmp_path):
    paths = saved(tmp_path, TRAIN.assign(**{name: values[:55]}), TEST.assign(**{name: values[55:]}))
    assert f"Left out: {name} (looks like an id)" in explain(*paths, *OPTIONS).out
    assert listed(tmp_path, *paths, *OPTIONS).loc[:, :"predicted"].equals(clean)
    assert "Left out" not in explain(*paths, *OPTIONS, "--type", f"{name}=category").out


def test_whole_numbers_that_never_repeat_are_a_feature_aloud(tmp_path):
    paths = saved(tmp_path, *(table.assign(serial=table.index**2) for table in shop()))
    assert "'serial' is a feature" in explain(*paths, *OPTIONS).err


@pytest.mark.parametrize("form", ["tabs", "gzip", "Parquet", "xlsx"])
@pytest.mark.parametrize(
    ("unit", "most"), [("rows", 54), ("columns", 4), ("cells", 270), ("classes", 1), ("bytes unpacked", 1500)]
)
def test_a_file_past_a_limit_is_refused(form, unit, most, tmp_path, monkeypatch):
    monkeypatch.setitem(limits.MOST, unit, most)
    train, test = saved(tmp_path, TRAIN, TEST)
    train.write_bytes(SAME[form].encode() if form == "tabs" else SAME[form])
    assert f"train.csv has more than {most:,} {unit}" in refusal(train, test, code=3)


def test_a_workbook_that_unpacks_past_the_limit_is_not_unpacked(tmp_path, monkeypatch):
    monkeypatch.setitem(limits.MOST, "bytes unpacked", 100_000)
    with zipfile.ZipFile(path := tmp_path / "train.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", " " * 200_000)
    assert "bytes unpacked" in refusal(path, code=3)
