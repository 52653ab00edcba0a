"""What `read_tables` makes of each kind of column, header and workbook."""

import datetime
import json
import re
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from sklearn.feature_extraction.text import CountVectorizer

from psi_exact import InputError, named_model, read_tables, read_verified
from psi_exact.base.words import words

N = 40
LABELS = ["yes", "no"] * (N // 2)
RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=N).round(3)
VECTORS = RANDOM.normal(size=(N, 12)).round(4)
WRITERS = {
    "csv": lambda table, path: table.to_csv(path, index=False),
    "parquet": lambda table, path: table.to_parquet(path),
    "jsonl": lambda table, path: table.to_json(path, orient="records", lines=True, date_format="iso"),
}


@pytest.fixture
def read(tmp_path):
    def read(form="csv", options=None, **columns):
        WRITERS[form](pd.DataFrame({"x": X, "label": LABELS} | columns), path := tmp_path / f"train.{form}")
        return read_tables(path, label="label", **options or {})

    return read


# Words for one class, for the other, and for neither; and what stands between words.
SCRIPTS = {
    "Hindi": ("अच्छा सही", "बुरा देरी", "यह भी था है मेरा", " "),
    "Tamil": ("நல்ல அருமை", "கெட்ட மோசம்", "இது அது ஒரு பொருள்", " "),
    "Korean": ("꿀 짱", "꽝 똥", "이 것 배송 상품 오늘", " "),
    "Thai": ("ดีมาก ประทับใจ", "ของเสีย ช้ามาก", "วันนี้ ร้านนี้ สินค้า ครับ", ""),
    "Khmer": ("ល្អណាស់ ស្អាត", "អាក្រក់ យឺត", "ថ្ងៃនេះ ហាង ទំនិញ ខ្ញុំ", ""),
    "Burmese": ("ကောင်း လှတယ်", "ဆိုးတယ် နှေး", "ဒီနေ့ ဆိုင် ပစ္စည်း ငါ", ""),
    "Tibetan": ("ཡག བཟང", "སྡུག ངན", "དེ རིང ཚོང ཁང", "་"),
    "Chinese": ("好 满意", "差 失望", "今天 商品 这个 快递", ""),
}


@pytest.mark.parametrize("script", SCRIPTS)
def test_text_in_any_script_is_learnt(script, read):
    good, bad, neutral, gap = SCRIPTS[script]
    random = np.random.default_rng(0)

    def sentence(label):
        telling = random.choice((good if label == "yes" else bad).split(), 2)
        return gap.join(random.permutation([*telling, *random.choice(neutral.split(), 3)]))

    tables = read(text=list(map(sentence, LABELS)), options={"ignore": "x"})
    assert tables.kinds["text"] == "text"
    model = named_model("naive-bayes", tables).fit(tables.train.X, tables.train.y)
    assert model.predict(pd.DataFrame({"text": list(map(sentence, LABELS))})).tolist() == LABELS


def test_words_keep_their_marks():
    assert words("यह अच्छा है, न?") == ["यह", "अच्छा", "है", "न"]
    assert words("می\u200cشود") == ["می\u200cشود"]


@pytest.mark.parametrize("text", ["it's a 5_star deal, 10/10 x", "é à l'été, naïve 2ème straße; очень я 👍"])
def test_scripts_with_case_are_split_as_in_scikit_learn(text):
    assert words(text) == CountVectorizer().build_tokenizer()(text)


def test_a_few_thai_names_are_categories(read):
    assert read(city=["กรุงเทพมหานคร", "เชียงใหม่", "ภูเก็ต", "ขอนแก่น"] * 10).kinds["city"] == "category"


SAVED_VECTORS = {
    "Parquet": ("parquet", np.array),
    "Parquet matrices": ("parquet", lambda row: row.reshape(3, 4).tolist()),
    "JSON": ("jsonl", np.ndarray.tolist),
    "lists": ("csv", np.ndarray.tolist),
    "arrays": ("csv", np.array),
    "lists of NumPy numbers": ("csv", list),
    "tuples": ("csv", lambda row: tuple(row.tolist())),
    "array(...)": ("csv", lambda row: repr(row.astype(np.float32))),
    "no brackets": ("csv", lambda row: " ".join(map(str, row))),
}


@pytest.mark.parametrize("form", SAVED_VECTORS)
def test_vectors_are_their_numbers(form, read):
    suffix, save = SAVED_VECTORS[form]
    tables = read(suffix, e=[None, *map(save, VECTORS[1:])])
    control = read(**{f"e{k}": [np.nan, *VECTORS[1:, k]] for k in range(12)})
    assert tables.kinds["e"] == "vector"
    np.testing.assert_array_equal(tables.train.X, control.train.X)
    seen = named_model("logistic", tables)[0].fit_transform(tables.train.X)
    np.testing.assert_allclose(seen[:, 1:], [VECTORS[1:].mean(axis=0), *VECTORS[1:]], atol=1e-12)


def test_wide_vectors_are_read_whole_or_refused_if_they_were_cut(read):
    wide = RANDOM.normal(size=(N, 1536)).astype(np.float32)
    np.testing.assert_array_equal(read("parquet", e=list(wide)).train.X.iloc[:, 1:], wide)
    with pytest.raises(InputError, match=r"line 2: column 'e' holds a vector that was cut short"):
        read(e=list(wide))


@pytest.mark.parametrize(
    ("cell", "cause"), [([1.5], "length 1, where"), ("oops", "'oops'"), ([np.inf] * 12, "infinite")]
)
def test_one_bad_vector_is_named(cell, cause, read):
    with pytest.raises(InputError, match=f"line 3: column 'e' holds .*{cause}"):
        read(e=[VECTORS[0].tolist(), cell, *VECTORS[2:].tolist()])


@pytest.mark.parametrize("form", WRITERS)
def test_durations_are_seconds(form, read):
    seconds = np.arange(N) ** 3 * 7.5
    assert read(form, took=pd.to_timedelta(seconds, "s")).train.X["took"].tolist() == seconds.tolist()


@pytest.mark.parametrize("form", ["csv", "parquet"])
@pytest.mark.parametrize(
    ("values", "kind"),
    [
        ([b"\x89PNG " + bytes([k % 3]) for k in range(N)], "binary data"),
        ([[{"start": k % 3, "tag": "a b"}] for k in range(N)], "lists or objects"),
        ([list(range(1 + k % 20)) for k in range(N)], "lists or objects"),
        (["(1,2)", "(3,45)"] * (N // 2), "category"),
        (["[0, 9]", "[10, 19]"] * (N // 2), "category"),
        ([f"PC {k * 991}" if k % 4 == 0 else str(k * 991) for k in range(N)], "looks like an id"),
        ([f"C{k // 2 * 991}" if k % 8 < 2 else str(k // 2 * 991) for k in range(N)], "category"),
    ],
)
def test_the_kind_of_an_odd_column(values, kind, form, read):
    assert read(form, odd=values).kinds["odd"] == kind


@pytest.mark.parametrize(
    "strays", [["12O0"], ["12 KG", "13 KG", "14 KG", "15 KG", "16 KG"], ["1K", "2K", "3K", "4K", "5K"]]
)
def test_a_mistyped_amount_is_no_code(strays, read):
    with pytest.raises(InputError, match=rf"line 2: column 'n' holds '{strays[0]}'.*types=\{{'n': 'category'\}}"):
        read(n=[*strays, *(str(k * 991) for k in range(len(strays), N))])


@pytest.mark.parametrize("form", ["parquet", "jsonl"])
def test_the_fields_of_an_object_are_columns(form, read):
    tables = read(form, meta=[{"size": size, "of": {"colour": "red" if size > 0 else "blue"}} for size in X])
    assert tables.kinds == {"x": "number", "meta.size": "number", "meta.of.colour": "category"}
    assert tables.train.X["meta.size"].tolist() == X.tolist()


def test_text_stored_as_bytes_is_text(read):
    assert read("parquet", label=[label.encode() for label in LABELS]).train.y.tolist() == LABELS


def test_a_list_of_one_choice_is_that_choice(read):
    with pytest.warns(UserWarning, match="count as one value.*as_typed=True"):
        assert read(label=[json.dumps({"choices": ["yes"]}), *LABELS[1:]]).train.y.tolist() == LABELS


@pytest.mark.parametrize("form", WRITERS)
def test_several_choices_are_a_class_only_on_request(form, read):
    labels = [["yes", "no"], *([label] for label in LABELS[1:])]
    with pytest.raises(InputError, match=r"several labels.*as_typed=True"):
        read(form, label=labels)
    assert read(form, {"as_typed": True}, label=labels).train.y.nunique() == 3


def test_arff_declares_its_categories(tmp_path):
    head = "@relation r\n@attribute doors {2,3,4}\n@attribute n real\n@attribute label {a,b}\n@data\n"
    (path := tmp_path / "rows.arff").write_text(head + "{0 3, 2 b}\n{1 1.5}\n")
    tables = read_tables(path, label="label")
    assert tables.train.X.to_dict("list") == {"doors": ["3", "2"], "n": [0, 1.5]}
    assert tables.train.y.tolist() == ["b", "a"]


@pytest.mark.parametrize("how", [{}, {"sep": ";", "decimal": ","}, {"sep": "\t"}])
@pytest.mark.parametrize("label", ["yes", "no", "3"])
def test_a_file_without_a_header_keeps_its_first_row(how, label, tmp_path):
    table = pd.DataFrame({"1": X, "2": X.cumsum().round(2), "3": LABELS})
    table.to_csv(path := tmp_path / "rows.data", header=False, index=False, **how)
    with pytest.raises(InputError, match="header=False"):
        read_tables(path, label=label)
    train = read_tables(path, label="3", header=False).train
    assert train.X.assign(**{"3": train.y}).to_dict("list") == table.to_dict("list")


def test_a_class_may_be_named_as_its_column(tmp_path):
    pd.DataFrame({"x": X, "yes": LABELS}).to_csv(path := tmp_path / "rows.csv", index=False)
    with pytest.warns(UserWarning, match="also a class"):
        assert len(read_tables(path, label="yes").train.y) == N
    pd.DataFrame({"400": X, "yes": LABELS}).to_csv(path, index=False)
    assert len(read_tables(path, label="yes", header=True).train.y) == N


def workbook(path, cell, edits=()):
    book = openpyxl.Workbook()
    book.active.title = "Data"
    for row in [("x", "twice", "label"), (1.5, 3, "a"), (2.5, cell, "b")]:
        book.active.append(row)
    book.save(path)
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in parts.items():
            for old, new in edits:
                text = re.sub(old, new, text)
            archive.writestr(name, text)
    return path


NO_VALUE = "<v ?/>|<v></v>"
COMPUTED = ('fullCalcOnLoad="1"', "")


@pytest.mark.parametrize("edits", [[], [COMPUTED], [(NO_VALUE, "<v>0</v>")]])
def test_a_formula_without_a_value_is_refused(edits, tmp_path):
    path = workbook(tmp_path / "book.xlsx", "=2*A3", edits)
    with pytest.raises(InputError, match="row 3: column 'twice' holds a formula"):
        read_tables(path, label="label")
    assert list(read_tables(path, label="label", ignore="twice").train.X) == ["x"]


@pytest.mark.parametrize(
    ("cell", "edits", "value"),
    [
        ("=2*A3", [(NO_VALUE, "<v>5</v>")], 5),
        ("=0*A3", [(NO_VALUE, "<v>0</v>"), COMPUTED], 0),
        ('=""', [('<c r="B3"', '<c r="B3" t="str"')], np.nan),
        (datetime.timedelta(hours=25), [], 90_000),
    ],
)
def test_a_workbooks_stored_value_is_read(cell, edits, value, tmp_path):
    tables = read_tables(workbook(tmp_path / "book.xlsx", cell, edits), label="label")
    np.testing.assert_array_equal(tables.train.X["twice"], [3, value])


def test_a_named_sheet_must_be_in_one_of_the_files(tmp_path):
    book = workbook(tmp_path / "book.xlsx", 5)
    (test := tmp_path / "test.csv").write_text("x,twice,label\n1,2,a\n")
    assert len(read_tables(book, test, label="label", sheet="Data").test.y) == 1
    with pytest.raises(InputError, match=r"no sheet 'nosuch'. Its only sheet is 'Data'"):
        read_tables(book, test, label="label", sheet="nosuch")
    with pytest.raises(InputError, match=r"no sheet 'Data'. It is not a workbook"):
        read_tables(book, test, label="label", test_sheet="Data")


def test_a_refusal_names_no_option_that_cannot_help(tmp_path):
    (path := tmp_path / "rows").write_text('{"x": "a", "y": "b"}\n{"x": "c", "y": "d"}\n')
    for call in (lambda: read_tables(path, label="label"), lambda: read_verified(path, ["a"])):
        with pytest.raises(InputError, match="no column") as refused:
            call()
        assert refused.value.options == []
        path.write_text("x,y\n1,2\n")
