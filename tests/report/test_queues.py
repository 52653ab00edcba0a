"""From the root causes through their queues to the end, in a real browser and by keyboard."""

import base64
import io
import os
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import psutil
import pytest
from axe_playwright_python.sync_playwright import Axe
from browsing import answer, in_view, marks, report, save, spoilt, tab
from command import QUICK, page_data, refusal, saved
from PIL import Image
from playwright.sync_api import expect

from psi_exact.report.images import small_copy

BROKEN = 60  # rows
LOOK_AT = """async (tile) => {
    tile.scrollIntoView({ block: "center" });
    for (const _ of [1, 2]) await new Promise(requestAnimationFrame);
}"""


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    """The batch "old" has its lengths in another unit, and test row 0 has a wrong label."""
    random, folder = np.random.default_rng(0), tmp_path_factory.mktemp("faulty")
    is_big = random.random(700) < 0.5
    table = pd.DataFrame(
        {"length": 10 + 4 * is_big + random.normal(size=700), "width": is_big + random.normal(size=700)}
    )
    table = table.round(2).assign(batch=random.choice(["new", "newer"], 700), label=np.where(is_big, "big", "bigger"))
    table.loc[: BROKEN - 1, "batch"] = "old"
    table.loc[: BROKEN - 1, "length"] *= 100
    table.loc[400, ["length", "width", "label"]] = 15, 3.5, "bigger"
    table["note"] = "word " * 400 + "the end"
    options = [*saved(folder, table[:400], table[400:]), "--group", "batch", "--ignore", "note", "--model", "logistic"]
    return report(folder / "report.html", *options, "--prior", "0.05", "--resolution", "100", "--show", "1"), table


def follow(page, name):
    page.get_by_role("link", name=name).first.focus()
    page.keyboard.press("Enter")


def assert_accessible(page):
    found = Axe().run(page)
    assert not found.violations_count, found.generate_report()


def ticked(page):
    page.wait_for_function("isSeen")
    expect(page.locator(".tile :checked").first).to_be_visible()
    return page.locator(".tile :checked").evaluate_all("all => all.map(one => Number(one.dataset.row))")


@pytest.mark.parametrize(("width", "scheme"), [(1366, "light"), (390, "dark")])
def test_a_bad_batch_is_seen_together_and_dropped_with_one_undo(faulty, visit, tmp_path, width, scheme):
    page = visit(faulty[0], width, part="")
    page.emulate_media(color_scheme=scheme)
    expect(page.locator(".root").first).to_contain_text(f"{BROKEN} rows with batch = old")
    expect(page.locator(".kinds")).to_be_in_viewport()
    assert_accessible(page)
    follow(page, f"Review {BROKEN} rows")
    expect(page.locator("#card h2")).to_be_in_viewport()
    assert_accessible(page)

    page.keyboard.press("*")
    seen = ticked(page)
    assert 0 < len(seen) < page.locator(".tile").count()
    assert_accessible(page)
    page.locator(".tile input").first.focus()
    page.keyboard.type(" -")
    expect(page.get_by_role("status")).to_contain_text(f"{len(seen) - 1} checked")
    assert sorted(marks(page)) == sorted(seen[1:])
    page.keyboard.press("u")
    expect(page.locator("#card-last")).to_contain_text(re.compile(r"Undone: .* dropped\."))
    assert marks(page) == {}

    page.locator(".tile input").first.check()
    while not page.locator(".ending").count():
        for tile in page.locator(".tile").all()[:: 1 if width < 500 else 4]:
            tile.evaluate(LOOK_AT)
        n_marked = len(marks(page)) + len(ticked(page))
        page.keyboard.press("-")
        expect(page.get_by_role("status")).to_contain_text(f"{n_marked} checked")
    expect(page.locator(".ending")).to_contain_text(f"You checked {BROKEN} rows: {BROKEN} dropped.Save your answers")
    assert_accessible(page)
    expect(page.get_by_role("button", name="Save answers")).to_be_in_viewport()
    file = pd.read_csv(save(page, tmp_path / "verified.csv"))
    assert (file["train_row"].tolist(), set(file["verified_label"])) == (list(range(BROKEN)), {"(drop)"})


def test_a_group_opens_its_rows_and_the_answers_stay_in_one_place(faulty, visit):
    page = visit(faulty[0], part="groups")
    expect(page.locator("#group-list th").first).to_have_text("batch")
    assert_accessible(page)
    follow(page, "newer")
    expect(page.locator("#card-scope")).to_contain_text("batch = newer")
    card = page.locator("#card").bounding_box()
    assert card["y"] + card["height"] < page.locator("#answers").bounding_box()["y"]
    assert "the end" not in page.locator("#card").inner_text()
    page.get_by_role("button", name="Show all").first.click()
    assert "the end" in page.locator("#card").inner_text()
    places = [button.bounding_box() for button in page.locator("#answers button").all()]
    rows = [answer(page, key) for key in "=-s"]
    assert set(faulty[1]["batch"][rows]) == {"newer"}
    assert [button.bounding_box() for button in page.locator("#answers button").all()] == places


def test_work_on_an_error_starts_at_its_doubtful_label_and_outlasts_a_reload(faulty, visit):
    page = visit(faulty[0], part="errors")
    errors = page.locator("#panel-errors")
    errors.get_by_role("button", name="Show more").focus()
    page.keyboard.press("Enter")
    expect(errors.locator(".case > summary").nth(30)).to_be_focused()
    names, shown = errors.locator(".heading .name"), faulty[1][400:].reset_index()
    errors.get_by_role("searchbox").fill("expected big")
    assert set(shown["label"][list(map(int, names.all_inner_texts()))]) == {"big"}
    errors.get_by_role("searchbox").fill("batch new")
    assert set(shown["batch"][list(map(int, names.all_inner_texts()))]) == {"new"}
    errors.get_by_role("searchbox").fill("#0")
    expect(names).to_have_text(["0"])
    errors.locator(".case > summary").click()
    assert_accessible(page)
    follow(page, "Work on this error")
    page.reload()
    expect(page.locator("#card")).to_contain_text(re.compile("Test row 0 says bigger.*Is its own label right", re.S))
    expect(page.get_by_role("button", name="drop")).to_be_disabled()
    page.keyboard.press("1")
    expect(page.locator(".ending")).to_contain_text("The test label was wrong, and the model was right.")
    follow(page, "Go to the next error")
    expect(page.locator("#card-scope")).not_to_contain_text("Test row 0")


def test_an_error_that_labels_do_not_cause_has_an_ending_and_no_further_suspects(visit, tmp_path):
    table = pd.DataFrame({"x": np.arange(61) % 2 * 5 + np.arange(61) / 99, "label": np.arange(61) % 2})
    options = [*saved(tmp_path, table[:60], table[60:].assign(label=1)), "--model", "ridge", *QUICK]
    page = visit(report(tmp_path / "report.html", *options), part="review/error/0")
    page.keyboard.press("=")
    expect(page.locator(".ending")).to_contain_text(re.compile("1 kept.*The error remains.*an unlikely cause"))
    page.get_by_role("button", name="Check its suspects anyway").click()
    expect(page.locator("#card h2")).to_contain_text(re.compile(r"^Row \d+ says"))


def pictures(folder, n_rows):
    """Each picture is one grey, which is its row's number."""
    (folder / "all").mkdir()
    for k in range(n_rows):
        Image.new("L", (900, 600) if k else (8, 8), k).save(folder / "all" / f"{k}.png")
    return [f"all/{k}.png" for k in range(n_rows)]


def test_the_offline_page_holds_small_copies_of_the_named_pictures_and_no_other_file(visit, tmp_path):
    table, _ = spoilt(0, 50)
    (tmp_path / "secret.png").write_text("a password")
    table["file"] = [
        *pictures(tmp_path, 20),
        "secret.png",
        "missing.png",
        "all",
        "http://other.test/a.png",
        *["all/0.png"] * 26,
    ]
    options = [*saved(tmp_path, table[:24], table[24:]), *QUICK, "--show", "1"]
    page = visit(report(tmp_path / "report.html", *options, "--contents", "file"), part="ranking")
    text = (tmp_path / "report.html").read_text(encoding="utf-8")
    rows = {int(row["name"]): row for row in page_data(text)["content"]["rows"].values() if not row["isTest"]}
    assert [k for k in range(24) if "image" not in rows[k]] == [20, 21, 22, 23]
    copy = Image.open(io.BytesIO(base64.b64decode(rows[19]["image"].partition(",")[2])))
    assert (copy.size, copy.getpixel((5, 5))[0]) == ((224, 149), pytest.approx(19, abs=2))
    expect(page.locator("#ranking-list")).to_contain_text("secret.png could not be read")
    expect(tab(page, "Review").locator("tbody th")).to_have_text(["file"])
    assert_accessible(page)
    assert "no column 'label' beside" in refusal(*options, "--contents", "label")


def test_a_picture_of_sixteen_bits_keeps_its_contrast_and_a_pipe_is_not_opened(tmp_path):
    Image.fromarray(np.array([[1000, 3000]], dtype=np.uint16)).save(tmp_path / "scan.png")
    assert np.asarray(Image.open(io.BytesIO(small_copy(tmp_path / "scan.png", 9))))[0, :, 0].tolist() == [0, 255]
    if hasattr(os, "mkfifo"):
        os.mkfifo(tmp_path / "pipe.png")
        assert small_copy(tmp_path / "pipe.png", 9) is None


SCRIPT = """
from pathlib import Path
import numpy as np
from sklearn.linear_model import RidgeClassifier
import psi_exact

class Mine(RidgeClassifier):
    pass

print("started", flush=True)
y = np.arange(280) % 2
X = np.random.default_rng(0).normal(size=(280, 3)) + y[:, None]
files = [Path(f"all/{k % 20}.png") for k in range(280)]
result = psi_exact.explain(Mine(), X[:260], y[:260], X[260:], y[260:], contents=(files[:260], files[260:]))
result = result.review(open_browser=False)
print(result.verified["verified_label"].to_dict())
"""


def test_a_script_reviews_its_own_model_with_pictures_and_gets_the_answers_back(visit, tmp_path):
    pictures(tmp_path, 20)
    (tmp_path / "mine.py").write_text(SCRIPT)
    with psutil.Popen([sys.executable, "mine.py"], cwd=tmp_path, stdout=subprocess.PIPE, text=True) as process:
        try:
            page = visit(next(found[0] for line in process.stdout if (found := re.search(r"http\S+", line))))
            picture = page.locator("#card img").first
            expect(picture).to_have_attribute("alt", f"all/{in_view(page) % 20}.png")
            expect(picture).to_have_js_property("naturalWidth", 640 if in_view(page) % 20 else 8)
            changed, dropped = answer(page, "1"), answer(page, "-")
            assert pd.read_csv(next(tmp_path.glob("verified-*.csv")))["train_row"].tolist() == [changed, dropped]

            kinds = page.evaluate(SKIP_ALL)
            assert kinds[:14].count(True) == 2
            assert len(kinds) == 258
            expect(page.locator(".ending")).to_contain_text("Go through 258 skipped rows")
            page.get_by_role("button", name="Finish").click()
            assert_accessible(page)
            page.get_by_role("button", name="Back to Python").click()
            output = process.stdout.read()
        finally:
            process.kill()
    assert output.splitlines()[-1] == f"{{{changed}: 1, {dropped}: psi_exact.DROP}}"
    assert "started" not in output


# For each row, whether it was a spot check.
SKIP_ALL = """async () => {
    const kinds = [];
    for (const end = Date.now() + 60_000; kinds.length < 258 && Date.now() < end; await new Promise(setTimeout)) {
        if (card.entry) kinds.push(card.entry.random);
        await answer(SKIP);
    }
    return kinds;
}"""
