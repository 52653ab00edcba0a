"""Running the command in tests."""

import io
import json
import shutil
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from paths import ROOT

from psi_exact.cli.main import main

INSTALLED = shutil.which("psi-exact", path=Path(sys.executable).parent)
SMALL = [ROOT / "datasets" / "votes_small" / name for name in ("train.csv", "test.csv")]
VOTES = [ROOT / "datasets" / "votes" / name for name in ("train.csv", "test.csv")]
SAVED_BY_THE_PAGE = ROOT / "tests" / "saved_by_the_page.csv"  # users keep such files: later versions must read it
QUICK = ["--prior", "0.1", "--exact-for", "gray-box", "--resolution", "100"]


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def words(self):
        """The output without its line breaks."""
        return " ".join(self.out.split())


def run(*arguments):
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        try:
            code = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            code = stop.code
    return Ran(code, out.getvalue(), err.getvalue())


def explain(*arguments):
    return run("explain", "--label", "label", *arguments)


def listed(folder, *arguments):
    """What --out holds, as text."""
    ran = explain(*arguments, "--out", folder / "listed.csv")
    assert ran.code == 0, ran.err
    return pd.read_csv(folder / "listed.csv", dtype=str, keep_default_na=False)


def refusal(*arguments, code=2):
    ran = explain(*arguments)
    assert (ran.code, ran.out) == (code, "")
    return ran.err


def page_data(page):
    """What a report's script draws."""
    return json.loads(page.partition('type="application/json">')[2].partition("</script>")[0])


def saved(folder, *tables):
    paths = [folder / name for name in ("train.csv", "test.csv")][: len(tables)]
    for table, path in zip(tables, paths, strict=True):
        table.to_csv(path, index=False)
    return paths


def shop():
    """Training and test tables with ids, numbers, categories, missing cells, and classes that look missing."""
    random, n = np.random.default_rng(0), 80
    price = random.normal(1200, 900, n).round(2)
    city = random.choice(["Zürich", "São Paulo", "Paris, TX"], n)
    table = pd.DataFrame(
        {
            "code": [f"{k:03}" for k in range(n)],
            "price": np.where(np.arange(n) % 17 == 3, np.nan, price),
            "units sold": random.integers(1, 9, n) * 450,
            "city": city,
            "label": np.where(price + 600 * (city == "Zürich") + random.normal(0, 700, n) > 1400, "None", "NA"),
        }
    )
    return table[:55].copy(), table[55:].copy()


AWKWARD_IDS = ["=1+1", "'=1+1", "007", "7", '"a", b', "<script>alert(1)</script>", "@é\x1b[31m", "-x", "[b]$a$"]
AWKWARD_CLASSES = ["</script><img src=x onerror=alert(1)>", "=HYPERLINK(1)\x1b[2J"]


def awkward():
    """Nine training rows and two errors, with markup, formulas and escape codes in every place that takes text."""
    train = pd.DataFrame(
        {
            "name": AWKWARD_IDS,
            "=<b>x</b>": ["+cmd|x"] * 5 + ["<script>alert(2)</script>"] * 4,
            "label": np.repeat(AWKWARD_CLASSES, [5, 4]),
        }
    )
    return train, train.iloc[[0, -1]].assign(label=AWKWARD_CLASSES[::-1])
