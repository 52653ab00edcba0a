"""The page in a real browser, and the other ways to look at a result."""

import io
import os
import shutil

import matplotlib
import numpy as np
import pandas as pd
import pytest
from command import AWKWARD_CLASSES, AWKWARD_IDS, QUICK, SAVED_BY_THE_PAGE, VOTES, awkward, explain, listed, saved
from playwright.sync_api import sync_playwright
from sklearn.naive_bayes import BernoulliNB

import psi_exact
from psi_exact.report import wording
from psi_exact.report.patterns import common_patterns

matplotlib.use("agg")


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        assert not os.environ.get("CI"), "CI must test the page, and Chromium is not on PATH"
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def open_report(browser, tmp_path):
    """Opens the command's report. Any console message, script error, alert or request fails the test."""
    context, faults, path = browser.new_context(offline=True), [], tmp_path / "report.html"

    def open_report(*arguments, width=1200):
        assert explain(*arguments, "--report", path).code == 0
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 800})
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))
        page.on("dialog", lambda dialog: (dialog.type == "beforeunload" or faults.append(dialog), dialog.accept()))
        page.goto(path.as_uri())
        return page

    yield open_report
    context.close()
    assert faults == []


def save(page, path):
    with page.expect_download() as download:
        page.get_by_role("button", name="Save verified.csv").click()
    download.value.save_as(path)
    return path


@pytest.mark.parametrize("width", [360, 1200])
def test_the_page_shows_each_errors_labels_beside_the_test_row(open_report, width, tmp_path):
    page, out = open_report(*VOTES, *QUICK, width=width), listed(tmp_path, *VOTES, *QUICK)
    train, test = (pd.read_csv(path).drop(columns="label") for path in VOTES)
    assert page.evaluate("document.documentElement.scrollWidth") == width
    assert page.locator(".case").count() == out["test_row"].nunique()
    for row, lines in out.groupby("test_row"):
        case = page.locator(".case", has_text=f"Test row {row}:")
        blame = lines["blame"].astype(float)
        assert case.locator(".scores tbody th").all_text_contents() == lines["train_row"].tolist()
        assert case.locator("[data-name=blame]").all_text_contents() == [wording.figure(value) for value in blame]
        bars = case.locator(".bar i").evaluate_all("bars => bars.map(bar => parseFloat(bar.style.width))")
        np.testing.assert_allclose(bars, 100 * blame, atol=0.051)
        contents = np.vstack([test.loc[int(row)], train.loc[lines["train_row"].astype(int)]])
        assert case.locator(".contents td").all_text_contents() == contents.ravel().tolist()


def test_marks_are_shared_kept_over_a_reload_and_saved(open_report, tmp_path):
    page = open_report(*VOTES, *QUICK)
    assert page.get_by_role("button").is_disabled()
    under_errors = page.locator(".scores tbody th").all_text_contents()
    ranked = page.locator(".ranking tbody th").all_text_contents()
    first, second, third = sorted(ranked, key=lambda row: row not in under_errors)[:3]
    labels = pd.read_csv(VOTES[0])["label"]
    for row, choice in ((first, 2), (second, 1), (third, 1), (third, 0)):
        page.locator(f'.ranking select[data-row="{row}"]').select_option(index=choice)
    page.reload()
    assert page.get_by_role("status").inner_text() == "2 checked, 1 changed"
    assert page.locator(f'.case select.marked[data-row="{first}"]').count() > 0
    file = pd.read_csv(save(page, tmp_path / "verified.csv"), index_col="train_row")
    assert file["label"].to_dict() == labels[[int(first), int(second)]].to_dict()
    assert (file["label"] != file["verified_label"]).to_dict() == {int(first): True, int(second): False}


def test_text_stays_text_in_the_page(open_report, tmp_path):
    page = open_report(*saved(tmp_path, *awkward()), "--id", "name", "--prior", "0.2", "--top", "9")
    assert set(page.locator(".scores tbody th").all_text_contents()) == set(AWKWARD_IDS)
    assert "<script>alert(2)</script>" in page.locator(".contents td").all_text_contents()
    assert f"keep {AWKWARD_CLASSES[0]}" in page.locator("option").all_text_contents()
    assert (page.locator("script").count(), page.locator("img, main b").count()) == (2, 0)


def test_awkward_ids_go_through_the_page_and_back_round_after_round(open_report, tmp_path):
    options = [*saved(tmp_path, *awkward()), "--id", "name", "--prior", "0.2", "--top", "9"]
    page = open_report(*options)
    for row in range(4):
        page.locator(f'.ranking select[data-row="{row}"]').select_option(index=1)
    first = save(page, tmp_path / "first.csv")
    page = open_report(*options, "--verified", first)
    assert set(page.locator(".ranking tbody th").all_text_contents()) == set(AWKWARD_IDS[4:])
    for row in range(4, 9):
        page.locator(f'.ranking select[data-row="{row}"]').select_option(index=1 + (row == 6))
    second = save(page, tmp_path / "second.csv")
    assert second.read_bytes() == SAVED_BY_THE_PAGE.read_bytes()


def test_the_page_gives_each_errors_repair(result):
    page = result.to_html()
    for row in result.errors.index:
        grown = result.repair(row).grown
        section = page.partition(f"Test row <bdi>{row}</bdi>")[2].partition("</section>")[0]
        assert f"change {len(grown.changes)} label" in section
        assert "A real refit fixes the error" in section


def test_a_bad_batch_is_named(tmp_path):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(600, 2)), columns=["u", "v"]).assign(
        batch=random.choice([*"abcdefgh"], 600)
    )
    spoilt = (table["batch"] == "c") & (table.index < 400) & (table["u"] > 0)
    table["label"] = (table["u"] > 0) ^ spoilt
    options = [
        "--ignore",
        "batch",
        "--model",
        "logistic",
        "--resolution",
        "100",
        "--show",
        "1",
        "--report",
        tmp_path / "report.html",
    ]
    assert explain(*saved(tmp_path, table[:400], table[400:]), *options).code == 0
    assert "batch is c" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_patterns_are_found_in_ranges_and_stretches_but_not_in_noise():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.integers(0, 1000, (500, 8)) % [2, 3, 5, 8, 13, 50, 200, 1000], columns=[*"abcdefgh"])
    labels = pd.Series(random.choice(["x", "y"], 500))
    alarms = [common_patterns(table, labels, random.choice(500, 40, replace=False)) for _ in range(30)]
    assert sum(map(bool, alarms)) <= 1
    (stretch,) = common_patterns(table, labels, range(110, 140))
    assert (stretch.description, stretch.suspects, stretch.others) == ("the row lies between rows 100 and 149", 30, 20)
    (top,) = common_patterns(table, labels, table["h"].nlargest(30).index)[:1]
    assert top.description.startswith("h is from")
    assert top.description.endswith(f"to {table['h'].max()}")


@pytest.fixture(scope="module")
def result(votes):
    X, y, X_test, y_test = votes
    classes = np.array(["<i>$\\oops{$", "b"])
    return psi_exact.explain(BernoulliNB(), X, classes[y], X_test, classes[y_test], prior=0.1, resolution=100)


def test_to_html_writes_what_it_returns(result, tmp_path):
    page = result.to_html(tmp_path / "page.html", errors=2, checked=result.check(10))
    assert (tmp_path / "page.html").read_text(encoding="utf-8") == page
    assert (page.count('class="case"'), page.count("of 10 worlds")) == (2, 2)


def test_the_plot_draws_the_blame_and_no_formula(result):
    row = result.errors.index[1]
    figure = result.plot(row, top=4)
    assert [bar.get_width() for bar in figure.axes[0].patches] == result.blame[row].nlargest(4).tolist()
    figure.savefig(io.BytesIO())
    assert len(result.plot(errors=3).axes) == 3
    with pytest.raises(psi_exact.InputError, match="not among the errors"):
        result.plot(-1)


def test_the_notebook_display_escapes_text(result):
    assert "&lt;i&gt;" in result._repr_html_()
    assert "<i>" not in result._repr_html_()


def test_a_figure_is_never_rounded_to_certainty():
    assert [wording.figure(x) for x in (0, 3e-9, 0.25, 0.9999, 1)] == ["0.000", "3.0e-09", "0.250", ">0.999", "1.000"]
    assert wording.p_fixed({"p_fixed": 0.0, "log_p_fixed": -1000 * np.log(10)}) == "about 1e-1000"
