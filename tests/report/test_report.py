"""The ways to look at a result that need no browser."""

import io
import json

import matplotlib
import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from command import explain, page_data, saved
from sklearn.naive_bayes import BernoulliNB

import psi_exact
from psi_exact.base.figures import chance, figure
from psi_exact.report import wording

matplotlib.use("agg")


def test_the_page_gives_each_errors_cause_with_its_rows(result):
    content = page_data(result.to_html())["content"]
    assert sorted(int(error["name"]) for error in content["errors"]) == result.errors.index.tolist()
    assert [cause["text"] for cause in content["causes"]] == result.root_causes["description"].tolist()
    for error in content["errors"]:
        cause = result.cause_of(int(error["name"]))
        assert error["set"]["text"] == f"Cause: {cause.kind}. {cause.description}"
        rows = [content["rows"][str(entry["row"])] for entry in error["set"]["rows"]]
        assert [int(row["name"]) for row in rows] == cause.rows * (cause.kind != "test label")
        assert [list(map(int, row["cells"])) for row in rows] == [
            result.training_data[int(row["name"])].tolist() for row in rows
        ]


@pytest.fixture
def explain_batches(tmp_path):
    """The terminal's words, the page's data and the JSON file, for a table in which batch c is spoilt."""
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(600, 2)), columns=["u", "v"])
    table["batch"] = random.choice([*"abcdefgh"], 600)
    table["label"] = (table["u"] > 0) ^ ((table["batch"] == "c") & (table.index < 400) & (table["u"] > 0))
    page, out = tmp_path / "report.html", tmp_path / "out.json"

    def explain_batches(*options):
        options = [
            *options,
            "--model",
            "logistic",
            "--resolution",
            "100",
            "--show",
            "1",
            "--report",
            page,
            "--out",
            out,
        ]
        ran = explain(*saved(tmp_path, table[:400], table[400:]), *options)
        return ran.words, page_data(page.read_text(encoding="utf-8"))["content"], json.loads(out.read_text())

    return explain_batches


def test_the_root_cause_is_said_everywhere_and_first(explain_batches):
    words, content, found = explain_batches("--ignore", "batch")
    [first, *_] = found["root_causes"]
    assert (first["kind"], "rows with batch = c" in first["description"]) == ("labels", True)
    assert f"wrong. Root causes: 1. {first['description']}" in words
    assert content["causes"][0]["text"] == first["description"]


def test_the_bad_group_is_named_everywhere(explain_batches):
    words, content, found = explain_batches("--group", "batch")
    assert "The most suspect of the 8 groups is c" in words
    assert f"wrong labels errors c {found['groups'][0]['rows']} " in words
    assert dict(content["groups"])["group"][0] == found["groups"][0]["group"] == "c"
    assert set(found["errors"][0]["group_ps"]) == set("abcdefgh")


@pytest.fixture(scope="module")
def result(votes):
    X, y, X_test, y_test = votes
    classes = np.array(["<i>$\\oops{$", "b"])
    return psi_exact.explain(BernoulliNB(), X, classes[y], X_test, classes[y_test], prior=0.1, resolution=100)


def test_to_html_writes_what_it_returns(result, tmp_path):
    page = result.to_html(tmp_path / "page.html", errors=2, checked=result.check(10))
    assert (tmp_path / "page.html").read_text(encoding="utf-8") == page
    assert (page.count('"set":'), page.count("of 10 worlds")) == (2, len(result.errors))


def test_the_plot_draws_each_chance_on_the_whole_scale_and_no_formula(result):
    row = result.errors.index[1]
    figure = result.plot(row, top=4)
    causes = result.blame[row].nlargest(4) * result.errors["p_fixed"][row]
    assert [bar.get_width() for bar in figure.axes[0].patches] == pytest.approx(causes.tolist())
    assert figure.axes[0].get_xlim() == (0, 1)
    figure.savefig(io.BytesIO())
    assert len(result.plot(errors=3).axes) == 3
    with pytest.raises(psi_exact.InputError, match="not among the errors"):
        result.plot(-1)


def test_a_notebook_shows_results_and_repairs_with_their_rows_and_text_as_text(result):
    repairs = result.repair(result.errors.index[0])
    for shown in (result, repairs, repairs.grown):
        assert "&lt;i&gt;" in shown._repr_html_()
        assert "<i>" not in shown._repr_html_()
        table = BeautifulSoup(shown._repr_html_(), "html.parser").table
        header, *_, last = ([cell.text for cell in line.children] for line in table("tr"))
        cells = {int(name[7:]): int(cell) for name, cell in zip(header, last, strict=True) if name[:7] == "column "}
        assert len(cells) == 12
        assert cells == {k: result.training_data[int(last[0]), k] for k in cells}


def test_a_notebook_shows_rows_whose_names_repeat(votes):
    X = pd.DataFrame(votes[0], np.arange(160) // 2)
    result = psi_exact.explain(BernoulliNB(), X, *votes[1:], prior=0.1, resolution=50)
    assert "top(3)" in result._repr_html_()
    assert "Repair" in result.repair(result.errors.index[0])._repr_html_()


def test_a_figure_is_never_rounded_to_certainty():
    assert [figure(x) for x in (0, 3e-9, 0.25, 0.9999, 1)] == ["0.000", "3.0e-09", "0.250", ">0.999", "1.000"]
    chances = [chance(x) for x in (0, 3e-9, 0.004, 0.25, 0.996, 1)]
    assert chances == ["0%", "<0.1%", "0.4%", "25%", ">99%", "100%"]
    assert wording.p_fixed({"p_fixed": 0.0, "log_p_fixed": -1000 * np.log(10)}) == "about 1e-1000"
