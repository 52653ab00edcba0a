"""The page in a real browser: offline, and live against the real command."""

import re

import numpy as np
import pandas as pd
import psutil
import pytest
from browsing import WRONG, answer, in_view, marks, pressed, report, reviewing, save, spoilt, tab
from command import AWKWARD_CLASSES, AWKWARD_IDS, QUICK, SAVED_BY_THE_PAGE, awkward, explain, refusal, saved
from playwright.sync_api import expect
from sklearn.naive_bayes import CategoricalNB

import psi_exact

LONG_CLASSES = [f"a long name of a class, which only differs at its end: {end}" for end in ("one", "two")]


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    """A report of more errors than one list shows, on rows of mostly zeros, with a description in column 71."""
    random, folder = np.random.default_rng(0), tmp_path_factory.mktemp("wide")
    table = pd.DataFrame((random.random((130, 70)) < 0.06) * 3).add_prefix("count ")
    table["description"] = [f"Item {k}\nsecond line" for k in range(130)]
    table["label"] = random.choice(LONG_CLASSES, 130)
    options = [*saved(folder, table[:50], table[50:]), "--ignore", "description", "--model", "ridge", *QUICK]
    address = report(folder / "report.html", *options, "--show", "1", "--out", folder / "out.csv")
    return address, table, pd.read_csv(folder / "out.csv")


def test_every_error_can_be_found_with_its_set_and_suspects(wide, visit):
    address, _, out = wide
    page = visit(address)
    assert not re.search("gray|rival|engine|blame|p_fixed", page.locator("body").inner_text())
    errors = tab(page, "Errors")
    first = errors.locator(".case").first
    first.locator("summary").click()
    first.get_by_text("See and mark").click()
    named = first.locator(".set")
    named.get_by_role("button", name="change to").last.click()
    said = re.findall(
        r"\b\d+\b(?!%| more)", re.search(r"rows? \d.*? (is|are|to) ", named.locator(".cause").inner_text())[0]
    )
    assert named.locator(".name").all_inner_texts()[: len(said)] == said
    assert pressed(named) == [int(named.locator(".name").last.inner_text())]

    shown = errors.locator(".heading .name").all_inner_texts()
    unshown = next(row for row in out["test_row"] if str(row) not in shown)
    errors.get_by_role("searchbox").fill(str(unshown))
    first.locator("summary").click()
    lines = out[out["test_row"] == unshown]
    expect(first.locator(".row .name")).to_have_text(lines["train_row"].astype(str).tolist())
    bars = first.locator(".row .bar i").evaluate_all("bars => bars.map(bar => parseFloat(bar.style.width))")
    np.testing.assert_allclose(bars, 100 * lines["blame"] * lines["p_fixed"], atol=0.051)
    assert first.locator(".why").all_inner_texts() == lines["why"].tolist()
    assert f"test.csv, line {2 + 2 * unshown}" in first.inner_text()


def test_a_row_is_read_and_marked_on_a_phone_and_printed_whole(wide, visit):
    address, table, out = wide
    page = visit(address, width=390)
    card = page.locator("#card")
    row = int(card.locator("h2 .name").inner_text())
    test_row = 50 + int(card.locator("thead .name").last.inner_text())
    assert f"train.csv, line {2 + 2 * row}" in card.inner_text()
    filled = table.loc[[row, test_row]].filter(like="count").any()
    assert set(card.locator("tbody th").all_inner_texts()) == {"description", *filled.index[filled]}
    assert f"Item {row}\nsecond line" in card.locator("td").all_inner_texts()
    card.get_by_role("button", name="more columns").click()
    assert card.locator("tbody tr").count() == 71
    card.locator("tbody tr").nth(50).scroll_into_view_if_needed()
    for part in (card.locator("thead"), *(page.get_by_role("button", name=name) for name in LONG_CLASSES)):
        expect(part).to_be_in_viewport(ratio=0.99)
    assert page.evaluate("document.documentElement.scrollWidth") == 390

    page.set_viewport_size({"width": 900, "height": 500})
    ranking = tab(page, "Ranking")
    ranking.locator(".choice").nth(16).focus()
    for key in ["ArrowRight", "ArrowDown", *["Shift+Tab"] * 12, "Tab"]:
        page.keyboard.press(key)
        assert key.startswith("Arrow") or page.evaluate(IS_FOCUS_IN_SIGHT)
    assert pressed(ranking) == []

    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    page.emulate_media(media="print")
    assert page.locator(".case:visible").count() == out["test_row"].nunique()
    assert page.evaluate("[...document.querySelectorAll('body *')].every(one => one.scrollWidth <= innerWidth)")


IS_FOCUS_IN_SIGHT = """() => {
    const { x, y, width, height } = document.activeElement.getBoundingClientRect();
    return document.activeElement.contains(document.elementFromPoint(x + width / 2, y + height / 2));
}"""


def test_marks_outlast_tabs_and_reruns_and_stay_with_their_table(visit, tmp_path):
    table, _ = spoilt(0, 50)
    options = [*saved(tmp_path, table[:24], table[24:]), *QUICK, "--show", "1"]
    address = report(tmp_path / "report.html", *options)
    first, second = visit(address), visit(address)
    rows = [answer(first, key) for key in "010"]
    expect(second.get_by_role("status")).to_contain_text("3 checked")
    assert answer(second, "s") == rows[0]
    rows.append(int(second.locator("#card h2 .name").inner_text()))
    second.wait_for_function("isSeen")
    second.locator("#answers .choice").last.dblclick()
    expect(first.get_by_role("status")).to_contain_text("4 checked")
    first.reload()
    assert first.get_by_role("status").inner_text().endswith("not saved")
    file = pd.read_csv(verified := save(first, tmp_path / "verified.csv"), index_col="train_row")
    assert file["verified_label"].to_dict() == dict(zip(rows, [0, 1, 0, 1], strict=True))
    assert first.get_by_role("status").inner_text().endswith("· saved")

    rerun = visit(report(tmp_path / "rerun.html", *options, "--show", "2", "--top", "1"))
    assert pressed(tab(rerun, "Findings")) == rows[::-1]

    later = visit(report(tmp_path / "later.html", *options, "--verified", verified))
    assert "That fixed" in tab(later, "Causes").inner_text()
    tab(later, "Findings").locator(f"[aria-pressed=true][data-row='{rows[1]}']").click()
    files = [verified, save(later, tmp_path / "later.csv")]
    assert set(psi_exact.read_verified(files, table["label"][:24], table[:24].drop(columns="label"))) == set(rows) - {
        rows[1]
    }

    other, _ = spoilt(1, 50)
    saved(tmp_path, other[:24], other[24:])
    assert visit(report(tmp_path / "report.html", *options)).get_by_role("status").inner_text().startswith("0 checked")
    assert "another training file" in refusal(*options, "--verified", verified)


@pytest.fixture
def small(tmp_path):
    table, _ = spoilt(0, 50)
    return [*saved(tmp_path, table[:24], table[24:]), *QUICK]


def test_no_key_answers_a_row_that_was_not_read(small, visit, tmp_path):
    page = visit(report(tmp_path / "report.html", *small, "--show", "1"))
    first = in_view(page)
    page.locator("#answers .choice").last.click()
    page.wait_for_function("isSeen")
    page.keyboard.type(" \n")
    second = in_view(page)
    page.evaluate("""async () => {
        const press = (key) => onKey(new KeyboardEvent("keydown", { key }));
        for (const key of "001") await new Promise((done) => setTimeout(done, 0, press(key)));
    }""")
    assert marks(page) == {first: 1, second: 0}
    page.evaluate("location.hash = 'findings'")  # the page is still scrolling, so a click could miss
    page.locator(f"#finding-list .choice[data-row='{second}'][data-choice='1']").click()
    page.keyboard.press(" ")
    assert marks(page) == {first: 1, second: 1}


def play_two_tabs(first, second):
    row = answer(first, "0")
    expect(second.locator("#card")).to_contain_text('already has the answer "0"')
    assert answer(second, "1") == row
    expect(first.get_by_role("alert")).to_contain_text(f'Row {row} now has the answer "1"')
    first.keyboard.press("u")
    expect(first.locator("#card-last")).to_contain_text("Not undone")
    assert marks(first) == {row: 1}
    second.keyboard.press("u")
    expect(second.locator("#card-last")).to_have_text(
        f"Undone: row {row} {'kept as' if row % 2 ^ (row in WRONG) else 'changed to'} 1."
    )
    assert marks(second) == {row: 0}


def test_in_two_tabs_the_latest_answer_stands(small, visit, tmp_path):
    address = report(tmp_path / "report.html", *small, "--show", "1")
    play_two_tabs(visit(address), visit(address))


def test_a_mark_that_was_changed_or_withdrawn_after_saving_stays_so(small, visit, tmp_path):
    page = visit(report(tmp_path / "report.html", *small, "--show", "1"))
    kept, changed, withdrawn = (answer(page, "0") for _ in range(3))
    old = save(page, tmp_path / "old.csv")
    for row, choice in ((changed, 1), (withdrawn, 0)):
        tab(page, "Findings").locator(f".choice[data-row='{row}'][data-choice='{choice}']").click()
    later = visit(report(tmp_path / "later.html", *small, "--show", "1", "--verified", old))
    assert marks(later) == {kept: 0, changed: 1}
    assert later.get_by_role("status").inner_text().endswith("not saved")
    new = save(later, tmp_path / "new.csv")
    assert "Verified: 2 labels" in explain(*small, "--verified", old, "--verified", new).out


def test_a_page_from_python_ties_each_answer_to_its_row(visit, tmp_path):
    table, _ = spoilt(0, 50)
    X, y = table.drop(columns="label") == "y", table["label"]

    def explained(order, **options):
        train = (part[:24].iloc[order].reset_index(drop=True) for part in (X, y))
        return psi_exact.explain(CategoricalNB(), *train, X[24:], y[24:], prior=0.1, exact_for="gray-box", **options)

    order = list(range(24))
    (result := explained(order)).to_html(tmp_path / "page.html", errors=1)
    row = answer(page := visit((tmp_path / "page.html").as_uri()), "1")
    verified = psi_exact.read_verified(save(page, tmp_path / "verified.csv"), y[:24])
    assert (result := result.update(verified)).verified["verified_label"].to_dict() == {row: 1}
    stranger = next(k for k in order if y[k] == y[row] and not X.loc[k].equals(X.loc[row]))
    order[row], order[stranger] = stranger, row
    with pytest.raises(psi_exact.InputError, match="now stand elsewhere"):
        explained(order, verified=verified)
    page.keyboard.press("u")
    assert result.update(psi_exact.read_verified(save(page, tmp_path / "verified.csv"), y[:24])).verified.empty


def test_awkward_text_stays_text_and_goes_through_the_page_and_back(visit, tmp_path):
    options = [*saved(tmp_path, *awkward()), "--id", "name", *QUICK, "--top", "9", "--show", "1"]
    page = visit(report(tmp_path / "report.html", *options))
    ranking = tab(page, "Ranking")
    expect(ranking.locator(".title .name")).to_have_count(len(AWKWARD_IDS))
    assert set(ranking.locator(".title .name").all_text_contents()) == set(AWKWARD_IDS)
    assert "<script>alert(2)</script>" in ranking.locator(".glimpse bdi").all_text_contents()
    assert f"keep {AWKWARD_CLASSES[0]}" in ranking.locator(".choice").all_text_contents()
    assert (page.locator("script").count(), page.locator("img").count()) == (2, 0)
    for row in range(9):
        ranking.locator(f".choice[data-row='{row}']").nth(int(row == 6)).dispatch_event("click")
    file = save(page, tmp_path / "verified.csv")
    assert re.sub(rb',fingerprint|,"r[0-9a-f]{8}"', b"", file.read_bytes()) == SAVED_BY_THE_PAGE.read_bytes()
    assert "Verified: 9 labels, 1 corrected" in explain(*options, "--verified", file).out


def test_past_the_last_key_a_class_is_found_by_its_name(visit, tmp_path):
    table = pd.DataFrame({"x": np.arange(80) % 40, "label": [f"kind {k % 40}" for k in range(80)]})
    page = visit(report(tmp_path / "report.html", *saved(tmp_path, table, table[20:22]), "--model", "ridge", *QUICK))
    page.keyboard.type("/kind 3")
    answer(page, "Enter")
    answer(page, "z")
    assert tab(page, "Findings").locator("[aria-pressed=true] bdi").all_inner_texts() == ["kind 39", "kind 3"]


def test_with_one_file_an_errors_own_label_is_marked_and_a_spot_check_gets_its_turn(visit, tmp_path):
    table = pd.DataFrame({"x": np.arange(200) % 2 * 5 + np.arange(200) / 999, "label": np.arange(200) % 2})
    table.loc[7, "label"] = 0
    options = [
        *saved(tmp_path, table.assign(by=table.index // 150)),
        "--group",
        "by",
        "--model",
        "ridge",
        "--rows",
        "7",
        "--folds",
        "2",
        "--show",
        "1",
        *QUICK[2:],
    ]
    page = visit(report(tmp_path / "report.html", *options))
    assert sorted(tab(page, "Groups").locator("td:nth-child(2)").all_inner_texts()) == ["150", "50"]
    error = tab(page, "Errors").locator(".case", has_text="Test row 7:")
    error.locator("summary").click()
    expect(error).to_contain_text("Check the test label first")
    error.locator(".own").get_by_role("button", name="keep 0").click()
    expect(error).not_to_contain_text("Check the test label first")
    assert (
        "Check the test label first" not in explain(*options, "--verified", save(page, tmp_path / "verified.csv")).words
    )
    card = tab(page, "Review")
    for _ in range(6):
        assert "spot check" not in card.inner_text()
        answer(page, "0")
    assert "spot check" in card.inner_text()


def test_a_killed_review_resumes_and_ends_in_a_corrected_file(visit, tmp_path):
    table, truth = spoilt(0, 120)
    table[60:].to_csv(tmp_path / "holdout.csv", index=False)
    options = [*saved(tmp_path, table[:24], table[24:60]), "--holdout", tmp_path / "holdout.csv", *QUICK]

    def judge(page):
        return answer(page, str(truth[int(page.locator("#card h2 .name").inner_text())]))

    with reviewing(*options) as (process, address):
        page = visit(address)
        rows = [judge(page), judge(page)]
        family = [process, *process.children(recursive=True)]
        for member in family:
            member.kill()
        in_view = page.locator("#card h2").inner_text()
        page.wait_for_function("isSeen")
        page.keyboard.press("0")
        expect(page.get_by_role("alert")).to_contain_text(
            re.compile("NOT saved.*train.verified.csv.*open the new address")
        )
        assert page.locator("#card h2").inner_text() == in_view

    with reviewing(*options) as (process, address):
        page = visit(address)
        page.keyboard.press("u")
        expect(page.locator("#card-last")).to_contain_text("Nothing to undo")
        findings = tab(page, "Findings")
        assert pressed(findings) == rows[::-1]
        findings.locator("[aria-pressed=true]").first.click()
        expect(page.get_by_role("status")).to_contain_text("1 checked")
        tab(page, "Review")
        assert pd.read_csv(tmp_path / "train.verified.csv")["train_row"].tolist() == rows[:1]
        skipped = answer(page, "s")
        rows = [rows[0], *(judge(page) for _ in range(12))]
        assert skipped not in rows

        labels = table["label"][:24].mask(table.index[:24].isin(rows), truth[:24])
        X = table.drop(columns="label") == "y"
        before, after = (CategoricalNB().fit(X[:24], y).predict(X) == truth for y in (table["label"][:24], labels))
        fixed, broken = (after & ~before)[24:60].sum(), (before & ~after)[24:60].sum()
        gain = f"accuracy went from {before[60:].mean():.1%} to {after[60:].mean():.1%}"
        overview = tab(page, "Causes")
        expect(overview).to_contain_text(re.compile(f"Verified: 13 .* fixed {fixed} .* broke {broken}"))
        assert (fixed > 0, gain in overview.inner_text()) == (True, True)
        points = 100 * (after[60:].mean() - before[60:].mean())
        expect(overview.locator(".gain")).to_have_text(f"{points:+.1f} points on the held-out rows after 13 checks")
        errors = tab(page, "Errors")
        expect(errors.locator(".heading .name")).to_have_count(int((~after[24:60]).sum()))
        assert set(map(int, errors.locator(".heading .name").all_inner_texts())) == set(np.flatnonzero(~after[24:60]))
        errors.locator(".case summary").first.click()
        expect(errors.locator(".set")).to_contain_text("Cause: ")

        workers = process.children(recursive=True)
        (tmp_path / "train.corrected.csv").write_text("edited by hand")
        page.get_by_role("button", name="Finish").click()
        page.get_by_role("button", name="Keep reviewing").click()
        assert (tmp_path / "train.corrected.csv").read_text() == "edited by hand"
        page.get_by_role("button", name="Finish").click()
        expect(page.get_by_role("dialog")).to_contain_text(re.compile(f"{gain}.*Cleaned: "))
        page.get_by_role("checkbox", name="Also cleaned").check()
        page.get_by_role("button", name="Replace the file").click()
        expect(page.get_by_role("alert")).to_contain_text("The review has ended")
        tab(page, "Review")
        page.keyboard.type("0u")
        assert "The review has ended" in page.get_by_role("alert").inner_text()
        assert (gain in process.stdout.read(), process.wait()) == (True, 0)
        assert (tmp_path / "train.corrected.csv").read_text() == table[:24].assign(label=labels).to_csv(index=False)
        changes = pd.read_csv(tmp_path / "train.cleaned.changes.csv", index_col="train_row")["cleaned_label"]
        assert pd.read_csv(tmp_path / "train.cleaned.csv")["label"].tolist() == changes.combine_first(labels).tolist()
        assert [one for one in psutil.wait_procs(workers, 1)[1] if one.status() != psutil.STATUS_ZOMBIE] == []


def test_live_tabs_keep_each_others_answers_and_a_phones_buttons_stay_put(small, visit):
    with reviewing(*small) as (_, address):
        play_two_tabs(visit(address), phone := visit(address, width=390))
        undo = phone.get_by_role("button", name="undo")
        place = undo.bounding_box()["y"]
        for _ in range(3):
            answer(phone, "1")
        expect(phone.locator("#card-scope .gain")).to_contain_text("after 3 checks")
        expect(phone.get_by_role("status")).not_to_contain_text("scoring")
        assert undo.bounding_box()["y"] == pytest.approx(place, abs=2)


def test_a_drop_and_a_test_label_reach_the_corrected_files_from_both_pages(visit, tmp_path):
    table, _ = spoilt(0, 60)
    options = [*saved(tmp_path, table[:24], table[24:]), *QUICK]

    def answer_both(page):
        dropped = answer(page, "-")
        error = tab(page, "Errors").locator(".case").first
        error.locator("summary").first.click()
        assert not error.locator(".own").get_by_role("button", name="drop").count()
        tested = int(error.locator(".heading .name").inner_text())
        error.locator(".own").get_by_role("button", name="change to").click()
        expect(page.get_by_role("status")).to_contain_text("2 checked, 2 changed")
        test = table[24:].assign(label=table["label"][24:] ^ (np.arange(36) == tested).astype(int))
        return [part.to_csv(index=False) for part in (table[:24].drop(dropped), test)]

    page = visit(report(tmp_path / "report.html", *options))
    wanted = answer_both(page)
    ran = explain(*options, "--verified", save(page, tmp_path / "saved.csv"), "--corrected", tmp_path / "new.csv")
    assert "1 row dropped" in ran.words
    assert "Verified: 1 test label, 1 corrected." in ran.words
    assert [(tmp_path / name).read_text() for name in ("new.csv", "new.test.csv")] == wanted
    with reviewing(*options) as (process, address):
        wanted = answer_both(page := visit(address))
        page.get_by_role("button", name="Finish").click()
        page.get_by_role("button", name="Write the file").click()
        expect(page.get_by_role("alert")).to_contain_text("The review has ended")
        assert process.wait() == 0
    assert [(tmp_path / name).read_text() for name in ("train.corrected.csv", "train.corrected.test.csv")] == wanted
    assert (tmp_path / "train.csv").read_text() == table[:24].to_csv(index=False)
