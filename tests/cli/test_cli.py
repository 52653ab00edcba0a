import csv
import json
import os
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import skops.io
from command import AWKWARD_IDS, QUICK, SMALL, VOTES, awkward, explain, listed, page_data, refusal, run, saved, shop
from paths import ROOT
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.naive_bayes import BernoulliNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import psi_exact
from psi_exact.base.errors import Option
from psi_exact.cli.flags import speller
from psi_exact.cli.labels import explaining as steps
from psi_exact.cli.labels.explain import MODEL_NAMES
from psi_exact.cli.main import build_parser
from psi_exact.tables.models.features import bin_edges
from psi_exact.tables.models.named import CLASSIFIERS

AS_QUICK = {"prior": 0.1, "exact_for": "gray-box", "resolution": 100}
PLANTED = set(pd.read_csv(SMALL[0].with_name("planted.csv"), dtype=str)["train_row"])


def assert_same_labels(out, result, n=5):
    top = result.top(n)
    assert len(top)
    for name in ("test_row", "train_row"):
        assert out[name].tolist() == top[name].astype(str).tolist()
    for name in ("ps", "blame", "p_fixed"):
        np.testing.assert_allclose(out[name].astype(float), top[name], rtol=1e-9)


def test_no_label_is_blamed_for_an_error_that_the_true_labels_do_not_fix(tmp_path):
    out = listed(tmp_path, *SMALL, "--model", "naive-bayes")
    assert (out["p_cause"].astype(float).max() < 0.05, set(out["verdict"])) == (True, {"undecided"})


def test_the_example_blames_a_planted_error(tmp_path):
    ran = explain(*SMALL, "--model", "knn", "--out", tmp_path / "out.csv")
    assert "Exact for refits of the model, counted by PySDD" in ran.out
    assert max(map(len, ran.out.splitlines()[:-1])) <= 80
    assert ran.err == ""
    out = pd.read_csv(tmp_path / "out.csv", dtype={"train_row": str})
    assert out.groupby("train_row")["blame"].sum().idxmax() in PLANTED


def test_the_command_gives_the_librarys_scores(votes, tmp_path):
    result = psi_exact.explain(BernoulliNB(alpha=2), *votes, **AS_QUICK)
    out = listed(tmp_path, *VOTES, *QUICK, "--param", "alpha=2")
    assert_same_labels(out, result)
    assert out["train.crime"].tolist() == pd.read_csv(VOTES[0])["crime"][out["train_row"].astype(int)].tolist()


def test_suspects_are_scored_by_refits_and_say_so(votes, tmp_path):
    options = [*VOTES, "--prior", "0.1", "--resolution", "100", "--suspects", "6"]
    assert_same_labels(
        listed(tmp_path, *options), psi_exact.explain(BernoulliNB(), *votes, prior=0.1, resolution=100, suspects=6)
    )
    assert "refits of the model with all but 6 suspects held as labelled" in explain(*options).words


@pytest.mark.parametrize(("model", "poor"), [("ridge", False), ("tree", False), ("ridge", True)])
def test_check_says_plainly_when_agreement_is_poor(model, poor, tmp_path, request):
    if poor:
        request.getfixturevalue("poor_gray_box")
    options = ["--model", model, "--prior", "0.3", "--resolution", "100", "--check", "--worlds", "40", "--show", "1"]
    ran = explain(*VOTES, *options, "--report", tmp_path / "report.html", "--out", tmp_path / "out.csv")
    for text in (ran.words, (tmp_path / "report.html").read_text(encoding="utf-8")):
        assert "of 40 worlds" in text
        assert ("POOR AGREEMENT" in text, "poor for 1 of 1" in text) == (poor, poor)
    assert set(pd.read_csv(tmp_path / "out.csv")["check_poor"].dropna()) == {poor}


def test_the_verdict_is_shown_and_written(votes, tmp_path):
    errors = psi_exact.explain(BernoulliNB(), *votes, **AS_QUICK).errors
    out, words = listed(tmp_path, *VOTES, *QUICK), explain(*VOTES, *QUICK, "--show", "99").words
    assert out["verdict"].tolist() == errors["verdict"][out["test_row"].astype(int)].tolist()
    for verdict, n in errors["verdict"].value_counts().items():
        assert words.count(f"Verdict: {verdict}") == n


def test_sampled_scores_are_never_called_exact(tmp_path):
    ran = explain(*VOTES, *QUICK, "--engine", "sampling", "--samples", "500", "--report", tmp_path / "report.html")
    for text in (ran.words, (tmp_path / "report.html").read_text(encoding="utf-8")):
        assert "NOT EXACT: these scores are estimates" in text
        assert "Exact for" not in text


def test_trusted_test_rows_inform_the_prior_even_if_they_are_not_chosen(tmp_path):
    options = [*SMALL, *QUICK[2:], "--rows", "0-9"]
    trusting, every = (listed(tmp_path, *given, "--trust-test") for given in (options, options[:-2]))
    assert trusting["prior"].equals(every["prior"][: len(trusting)])
    assert not trusting["prior"].equals(listed(tmp_path, *options)["prior"])


def reviews():
    random = np.random.default_rng(1)
    label = random.choice(["bad", "good"], 120)
    words = {"bad": "poor slow broken dull the it was", "good": "fine quick sturdy lovely the it was"}
    text = [" ".join(random.choice(words[name].split(), 8)) for name in label]
    table = pd.DataFrame({"review": text, "label": label})
    table.loc[[3, 100, 101], "label"] = table["label"][[3, 100, 101]].map({"bad": "good", "good": "bad"})
    return table[:100], table[100:]


def test_the_command_offers_the_named_models():
    assert tuple(CLASSIFIERS) == MODEL_NAMES


PARAMETERS = {
    "naive-bayes": {"alpha": 2},
    "stump": {"criterion": "entropy"},
    "knn": {"n_neighbors": 3},
    "logistic": {"C": 0.1},
    "ridge": {"alpha": 30},
    "svm": {"C": 0.1},
    "tree": {"max_depth": 2},
    "forest": {"n_estimators": 3},
    "boosting": {"n_estimators": 3},
}


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("model", MODEL_NAMES)
def test_python_gives_the_commands_scores(model, tmp_path):
    train, test = shop()
    test.loc[60, ["city", "units sold"]] = ["Oslo", None]
    paths = saved(tmp_path, train, test)
    tables = psi_exact.read_tables(*paths, label="label", id="code")
    pipeline = psi_exact.named_model(model, tables, **PARAMETERS[model])
    result = psi_exact.explain(pipeline, tables.train.X, tables.train.y, tables.test.X, tables.test.y, **AS_QUICK)
    given = [f"--param={name}={value}" for name, value in PARAMETERS[model].items()]
    assert PARAMETERS[model].items() <= pipeline[-1].get_params().items()
    assert_same_labels(listed(tmp_path, *paths, "--id", "code", "--model", model, *given, *QUICK), result)


@pytest.mark.parametrize("model", ["naive-bayes", "knn", "logistic"])
def test_a_model_takes_numbers_categories_text_and_gaps(model, tmp_path):
    tables = [table.assign(review=reviews()[0]["review"]) for table in shop()]
    tables[1].loc[60, ["city", "review"]] = ["Oslo", ""]
    ran = explain(*saved(tmp_path, *tables), "--model", model, *QUICK)
    assert ran.code == 0, ran.err
    assert all(f"{kind} columns" in ran.out for kind in ("Number", "Category", "Text"))
    assert "train_row" in ran.out


@pytest.mark.parametrize("weights", ["{0: 1, 1: 9}", "{'0': 1, '1': 9}"])
def test_class_weights_reach_labels_that_are_digits(weights, tmp_path):
    def scores(classes, weights):
        paths = saved(tmp_path, *(table.replace(dict(zip(("NA", "None"), classes, strict=True))) for table in shop()))
        out = listed(tmp_path, *paths, "--model", "ridge", "--param", f"class_weight={weights}", *QUICK)
        return out[["test_row", "train_row", "p_fixed"]]

    assert scores("01", weights).equals(scores("ab", "{'a': 1, 'b': 9}"))


def test_naive_bayes_counts_the_words_of_a_text_column(tmp_path):
    train, test = reviews()
    model = make_pipeline(CountVectorizer(), MultinomialNB())
    result = psi_exact.explain(model, *train.T.to_numpy(), *test.T.to_numpy(), **AS_QUICK)
    assert_same_labels(listed(tmp_path, *saved(tmp_path, train, test), *QUICK), result)


def test_naive_bayes_is_accurate_on_adult(tmp_path):
    files = [ROOT / "datasets" / "adult" / name for name in ("train.csv.gz", "test.csv.gz")]
    out = listed(tmp_path, *files, "--rows", "0-299", *QUICK)
    assert 20 < out["test_row"].nunique() < 0.2 * 300
    assert set(out["engine"]) == {"lifted"}


def test_a_common_value_has_a_bin_of_its_own():
    values = np.concatenate([np.zeros(900), np.arange(1, 91), [np.nan] * 10])
    counts = np.bincount(np.searchsorted(bin_edges(values), values[:990]))
    assert counts.tolist() == [900] + [10] * 9


def test_rows_chooses_errors_and_changes_no_score(tmp_path):
    paths = saved(tmp_path, *shop())
    every = listed(tmp_path, *paths, "--id", "code", *QUICK)
    names = every["test_row"].unique()[[0, 2]]
    chosen = listed(tmp_path, *paths, "--id", "code", *QUICK, "--rows", ",".join(names))
    assert chosen.equals(every[every["test_row"].isin(names)].reset_index(drop=True))


def test_no_error_is_an_empty_result(tmp_path):
    ran = explain(*SMALL, "--rows", "0", "--out", tmp_path / "out.json", "--report", tmp_path / "report.html")
    assert (ran.code, json.loads((tmp_path / "out.json").read_text())["errors"]) == (0, [])
    assert "gets 0 of 1 chosen test row wrong" in ran.out
    assert page_data((tmp_path / "report.html").read_text(encoding="utf-8"))["content"]["errors"] == []
    assert listed(tmp_path, *SMALL, "--rows", "0").empty


def test_one_file_alone_is_cross_validated(tmp_path):
    """With as many folds as rows, an error's scores are those of training on all other rows."""
    table = pd.read_csv(VOTES[0])[:16]
    out = listed(tmp_path, *saved(tmp_path, table), *QUICK, "--folds", "16")
    X, y = table.drop(columns="label") == "y", table["label"]
    results = {
        row: psi_exact.explain(BernoulliNB(), X.drop(row), y.drop(row), X.loc[[row]], y[[row]], **AS_QUICK)
        for row in table.index
    }
    assert set(out["test_row"].astype(int)) == {row for row, result in results.items() if len(result.errors)} != set()
    for row, lines in out.groupby("test_row"):
        assert_same_labels(lines, results[int(row)])


def test_a_class_of_one_row_is_never_tested(tmp_path):
    train = shop()[0]
    train.loc[0, "label"] = "rare"
    ran = explain(*saved(tmp_path, train), *QUICK, "--report", tmp_path / "report.html")
    assert "of 54 test rows" in ran.out
    assert "'rare'" in ran.err


def test_a_value_that_one_fold_alone_has_is_scored(tmp_path):
    train = shop()[0]
    train.loc[0, ["city", "units sold"]] = ["Oslo", None]
    assert len(listed(tmp_path, *saved(tmp_path, train), *QUICK, "--folds", "3"))


def test_fold_by_keeps_a_patients_rows_together(tmp_path):
    """The labels are random, and 1-NN gets a row right only by seeing the same patient's other rows."""
    random = np.random.default_rng(0)
    patients = pd.DataFrame(random.normal(size=(20, 3)), columns=list("abc")).assign(label=["x", "y"] * 10)
    table = patients.loc[patients.index.repeat(4)].rename_axis("patient_id").reset_index()
    table["a"] += table.index / 1e6  # near copies, which only the column of patients gives away
    options = [*saved(tmp_path, table), "--model", "knn", "--param", "n_neighbors=1", *QUICK]
    mixed = explain(*options)
    assert "gets 0 of 80" in mixed.out
    assert "only 20 values in 80 rows" in mixed.err
    assert "--fold-by patient_id" in mixed.err
    out = listed(tmp_path, *options, "--fold-by", "patient_id")
    assert out["test_row"].nunique() > 20
    assert (out["test_row"].astype(int) // 4 != out["train_row"].astype(int) // 4).all()


def test_a_test_row_of_an_unknown_class_is_named_and_the_rest_is_scored(tmp_path):
    train, test = shop()
    options = [*saved(tmp_path, train, test.drop(60)), "--id", "code", *QUICK]
    expected = listed(tmp_path, *options)
    test.loc[60, "label"] = "new"
    saved(tmp_path, train, test)
    assert listed(tmp_path, *options).equals(expected)
    ran = explain(*options, "--out", tmp_path / "out.json")
    (skipped,) = json.loads((tmp_path / "out.json").read_text(encoding="utf-8"))["skipped"]
    assert skipped["test_row"] == "060"
    assert "'new'" in skipped["reason"]
    assert skipped["reason"] in ran.words
    assert f"gets {expected['test_row'].nunique() + 1} of 25" in ran.out


@pytest.mark.parametrize(
    ("option", "flags"),
    [
        (Option("n_jobs"), "--jobs"),
        (Option("random_state", 1), "--seed 1"),
        (Option("exact_for", "gray-box"), "--exact-for gray-box"),
        (Option("types", {"units sold": "text"}), "--type 'units sold=text'"),
        (Option("trust_type", ["a", "b"]), "--trust-type a --trust-type b"),
        (Option("quotes", False), "--no-quotes"),
        (Option("as_typed", True), "--as-typed"),
        (Option("sample_weight"), "sample_weight= (in Python only)"),
    ],
)
def test_an_option_is_spelt_as_its_flag(option, flags):
    assert speller(build_parser().parse_args(["explain", "x.csv", "--label", "y"]))(option) == flags


def test_json_holds_what_csv_holds(tmp_path):
    train, test = shop()
    options = [*saved(tmp_path, train, test), "--id", "code", *QUICK]
    out = listed(tmp_path, *options)
    explain(*options, "--out", tmp_path / "out.json")
    found = json.loads((tmp_path / "out.json").read_text(encoding="utf-8"), parse_constant=pytest.fail)
    lines = [(error, label) for error in found["errors"] for label in error["labels"]]
    assert [(e["test_row"], x["train_row"], x["blame"], x["contents"]["city"]) for e, x in lines] == list(
        zip(out["test_row"], out["train_row"], map(float, out["blame"]), out["train.city"], strict=True)
    )
    assert all(e["contents"]["city"] == test.set_index("code")["city"][e["test_row"]] for e in found["errors"])
    assert sorted(row["train_row"] for row in found["ranking"]) == train["code"].tolist()


def test_text_stays_text_in_the_terminal_and_the_spreadsheet(tmp_path):
    ran = explain(
        *saved(tmp_path, *awkward()), "--id", "name", "--prior", "0.2", "--top", "9", "--out", tmp_path / "o.csv"
    )
    assert "\x1b" not in ran.out + ran.err
    assert "[b]$a$" in ran.out
    assert max(map(len, ran.out.splitlines()[:-1])) <= 80
    with (tmp_path / "o.csv").open(encoding="utf-8", newline="") as file:
        lines = list(csv.DictReader(file))
    assert len({line["train_row"] for line in lines}) == len(AWKWARD_IDS)
    for line in lines:
        del line["log_p_fixed"]
        assert not [cell for cell in (*line, *line.values()) if cell.startswith(("=", "+", "-", "@"))]


@pytest.fixture
def own(tmp_path):
    """A model fitted as a user would, on integer classes and with its columns in another order, and its files."""
    paths = saved(tmp_path, *(table.assign(label=(table["label"] == "NA") * 1) for table in shop()))
    data = [part for table in map(pd.read_csv, paths) for part in (table[["city", "price"]], table["label"])]
    columns = make_column_transformer((OneHotEncoder(), ["city"]), (SimpleImputer(), ["price"]))
    model = make_pipeline(columns, KNeighborsClassifier()).fit(*data[:2])
    return model, paths, psi_exact.explain(model, *data, prior=0.1)


def test_a_skops_file_is_explained_as_in_python(own, tmp_path):
    model, paths, result = own
    skops.io.dump(model, file := tmp_path / "model.skops")
    options = [*paths, "--model-file", file, "--prior", "0.1"]
    trust = refusal(*options).partition("If you trust them, pass ")[2].split()
    assert_same_labels(listed(tmp_path, *options, *trust), result)
    assert "not fitted on this training data" in refusal(paths[1], paths[1], *options[2:], *trust)


class MakesAFolder:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_a_pickle_runs_only_when_told_to(own, tmp_path):
    model, paths, result = own
    options = [*paths, "--model-file", file := tmp_path / "model.pkl", "--prior", "0.1"]
    file.write_bytes(pickle.dumps(MakesAFolder(tmp_path / "ran")))
    assert "--let-pickle-run-code" in refusal(*options)
    assert not (tmp_path / "ran").exists()
    file.write_bytes(pickle.dumps(model))
    assert_same_labels(listed(tmp_path, *options, "--let-pickle-run-code"), result)
    file.write_bytes(pickle.dumps(LinearRegression()))
    assert "must be a classifier" in refusal(*options, "--let-pickle-run-code")


def test_a_text_pipeline_gets_the_one_text_column(tmp_path):
    train, test = reviews()
    model = make_pipeline(CountVectorizer(), MultinomialNB()).fit(train["review"], train["label"])
    skops.io.dump(model, file := tmp_path / "model.skops")
    paths = saved(tmp_path, train, test)
    assert listed(tmp_path, *paths, *QUICK, "--model-file", file).equals(listed(tmp_path, *paths, *QUICK))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--param", "alhpa=1"], "It has 'alpha'"),
        (["--param", "alpha=big"], "'alpha' parameter"),
        (["--param", "alpha"], "NAME=VALUE"),
        (["--model", "knn", "--param", "n_neighbors=21"], "n_neighbors"),
        (["--prior", "10"], "between 0 and 1"),
        (["--prior", "nan"], "between 0 and 1"),
        (["--top", "0"], "1 or more"),
        (["--rows", "30"], "no test row is named '30'"),
        (["--ignore", "crim"], "no column 'crim'"),
        (["--id", "label"], "the same column"),
        (["--type", "crime=number"], "line 2: column 'crime' holds 'y'"),
        (["--folds", "3"], "one file alone"),
        (["--fold-by", "crime"], "--fold-by is for one file alone"),
        (["--sheet", "nosuch"], "no sheet 'nosuch'"),
        (["--jobs", "0"], "--jobs"),
        (["--budget", "-1"], "positive"),
        (["--trusted", SMALL[1], "--prior", "0.1"], "--prior auto only"),
        (["--trusted", "absent.csv"], "absent.csv: No such file"),
        (["--trusted", ROOT], "Is a directory"),
        (["--model", "knn", "--model-file", "m.skops"], "does not go with --model"),
    ],
)
def test_a_bad_option_names_its_cause(options, cause):
    assert cause in refusal(*SMALL, *options)


def test_a_job_past_the_budget_names_options_that_fit():
    assert "--exact-for gray-box" in refusal(*SMALL, "--exact-for", "refit", "--budget", "0.00001", code=3)


def test_a_bad_output_path_is_refused_before_anything_is_read(tmp_path):
    (train := tmp_path / "train.csv").write_text("no table")
    (tmp_path / "link.csv").symlink_to(train)
    (tmp_path / "hard.html").hardlink_to(train)
    for option, path, cause in [
        ("--out", train, "input file"),
        ("--out", tmp_path / "link.csv", "input file"),
        ("--report", tmp_path / "hard.html", "input file"),
        ("--out", tmp_path / "absent" / "out.csv", "no folder"),
        ("--out", tmp_path, "not a regular file"),
        ("--out", tmp_path / "out.xlsx", ".csv or .json"),
        ("--report", tmp_path / "report.csv", ".html"),
    ]:
        assert cause in refusal(train, option, path)
    assert "input file" in refusal(*SMALL, "--verified", train, "--out", train)
    assert train.read_text() == "no table"


def test_a_failed_write_leaves_the_old_files(tmp_path, monkeypatch):
    def full_disk(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(steps, "render", full_disk)
    (tmp_path / "out.csv").write_text("old")
    assert "No space" in refusal(*SMALL, *QUICK, "--out", tmp_path / "out.csv", "--report", tmp_path / "report.html")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"out.csv": "old"}


def test_help_and_version_load_no_heavy_library():
    assert run("--version").out.startswith("psi-exact 0.")
    code = (
        "import sys; from psi_exact.cli import main, supervisor; main.build_parser().format_help(); print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"sklearn", "pandas", "pgmpy"} & set(loaded)
