"""Using the page in a browser, as a person does."""

import re
import subprocess
from contextlib import contextmanager

import numpy as np
import pandas as pd
import psutil
from command import INSTALLED, explain
from playwright.sync_api import expect


def report(path, *arguments):
    ran = explain(*arguments, "--report", path)
    assert ran.code == 0, ran.err
    return path.as_uri()


def tab(page, name):
    page.get_by_role("link", name=name, exact=True).click()
    (panel := page.locator(f"#panel-{name.lower()}")).wait_for()
    return panel


def pressed(part):
    return part.locator("[aria-pressed=true]").evaluate_all("all => all.map(one => Number(one.dataset.row))")


def answer(page, key):
    """Returns the row that was in view, once another is."""
    name = page.locator("#card h2 .name")
    row = name.inner_text()
    page.wait_for_function("isSeen")
    page.keyboard.press(key)
    expect(name).not_to_have_text(row)
    return int(row)


def save(page, path):
    with page.expect_download() as download:
        page.get_by_role("button", name="Save answers").click()
    expect(page.get_by_role("alert")).to_contain_text(f"Saved {download.value.suggested_filename} ")
    download.value.save_as(path)
    return path


WRONG = [0, 2, 4, 6, 9]


def spoilt(seed, n_rows):
    """Each feature is mostly the class. A fifth of the first 24 labels are wrong. Only the features follow `seed`."""
    truth = np.arange(n_rows) % 2
    table = pd.DataFrame(np.where((np.random.default_rng(seed).random((n_rows, 5)) < 0.3) ^ truth[:, None], "y", "n"))
    is_wrong = np.isin(np.arange(n_rows), WRONG)
    return table.add_prefix("vote ").assign(label=truth ^ is_wrong), truth


def in_view(page):
    return int(page.locator("#card h2 .name").inner_text())


def marks(page):
    return dict(page.evaluate("[...store.marks]"))


@contextmanager
def reviewing(*arguments):
    command = [INSTALLED, "review", "--label", "label", *map(str, arguments)]
    with psutil.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, next(found[0] for line in process.stdout if (found := re.search(r"http\S+", line)))
        finally:
            if process.poll() is None:
                process.terminate()
