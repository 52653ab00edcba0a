"""Every example in the README and the docs runs, and what they state of the command is so."""

import inspect
import re
import shlex
import sys
import tomllib

import pandas as pd
import pytest
from command import run
from paths import ROOT

import psi_exact
from psi_exact.cli.main import build_parser
from psi_exact.tables.limits import MOST

README = ROOT / "README.md"
PAGES = [README, *sorted((ROOT / "docs").rglob("*.md"))]
NOT_RUN = {"embeddings.md"}  # it needs the reader's texts, a pretrained model and a person
REFERENCE = ROOT / "docs" / "reference"
NUMBER = r"\d[\d.,]*"
ADVICE = "Run python docs/refresh.py"

# What suite.md's examples expect the reader to bring.
READERS_FILES = {
    "mine.py": "def sampler(case, samples, seed):\n    return [0.5] * len(case.observed)\n",
    "sampler": "#!/bin/sh\nprintf 'row,estimate\\n0,0.7\\n1,0.7\\n2,0.3\\n'\n",
}


def text(page):
    return page.read_text(encoding="utf-8")


def blocks(page):
    return re.findall(r"(?ms)^```(\w+)\n(.*?)^```", text(page))


def commands(block):
    lines = block.replace("\\\n", " ")
    return [shlex.split(line, comments=True) for line in re.findall(r"(?m)(?:^|&& \.venv/bin/)psi-exact (.*)", lines)]


def assert_begins(real, shown):
    """The same first root cause, and the same gains but for a few held-out rows.

    Other figures follow the learnt prior, whose last digits differ between versions of its libraries.
    """
    real, shown = (" ".join(output.split()) for output in (real, shown))
    first_cause = re.sub(NUMBER, "", shown.partition(" 2. ")[0])
    assert re.sub(NUMBER, "", real).startswith(first_cause), ADVICE
    ours, theirs = (list(map(float, re.findall(r"went from \S+ to ([\d.]+)%", output))) for output in (real, shown))
    assert ours == pytest.approx(theirs, abs=2), ADVICE


@pytest.fixture
def readers_folder(tmp_path, monkeypatch):
    (tmp_path / "datasets").symlink_to(ROOT / "datasets")
    for name, content in READERS_FILES.items():
        (tmp_path / name).write_text(content)
        (tmp_path / name).chmod(0o755)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setenv("MPLBACKEND", "agg")


@pytest.mark.parametrize(
    "page", [page for page in PAGES[1:] if blocks(page) and page.name not in NOT_RUN], ids=lambda page: page.name
)
@pytest.mark.usefixtures("readers_folder")
def test_the_examples_run(page):
    names = {"__name__": "__main__"}
    for language, block in blocks(page):
        if language == "python":
            exec(compile(block, str(page), "exec"), names)
        for command in commands(block) if language == "sh" else ():
            if command[0] == "review":  # it waits for a person, whom the browser tests play
                assert build_parser().parse_args(command).train.is_file()
                continue
            ran = run(*command)
            assert ran.code == 0, f"{command}: {ran.err}"
        if language == "text" and page.name == "tutorial.md":
            assert_begins(ran.out, block)


@pytest.mark.usefixtures("readers_folder")
def test_the_readmes_first_example_names_planted_labels():
    (_, example), (_, shown) = blocks(README)[:2]
    real, planted = run(*commands(example)[0]).out, pd.read_csv("datasets/cars/planted.csv")["train_row"]
    assert real.splitlines()[0] == shown.splitlines()[0]
    assert_begins(real, shown)
    for output in (real, shown):
        rows = re.findall(r"(?m)^  (\d+) ", output)
        assert len(rows) == 6
        assert set(map(int, rows)) <= set(planted)


@pytest.mark.usefixtures("readers_folder")
def test_the_readmes_corrections_help_as_it_says(capsys):
    (_, example), (_, shown) = blocks(README)[3:5]
    exec(example, names := {})
    real = capsys.readouterr().out
    assert real.partition(":")[0] == shown.partition(":")[0]
    ours, stated = (list(map(float, re.findall(r"(\d+\.\d)%", output))) for output in (real, shown))
    assert ours == pytest.approx(stated, abs=2), ADVICE
    assert names["held_out"].low > 0
    assert names["result"].cleaned_gain.low > 0


def test_a_small_table_is_exact_for_refits():
    files = (ROOT / "datasets" / "votes_small" / f"{part}.csv" for part in ("train", "test"))
    ran = run("explain", *map(str, files), "--label", "label", "--model", "knn")
    assert "Exact for refits of the model, counted by PySDD" in ran.out


def test_the_manual_has_every_option_argument_and_limit():
    manual, option = text(REFERENCE / "command-line.md"), r"--[a-z][a-z-]+"
    helps = run("explain", "--help").out + run("review", "--help").out
    assert set(re.findall(option, manual)) == set(re.findall(option, helps))
    assert [unit for unit, most in MOST.items() if f"| {unit} | {most:,} |" not in text(REFERENCE / "files.md")] == []
    arguments = list(inspect.signature(psi_exact.explain).parameters)[5:]
    assert [name for name in arguments if f"`{name}`" not in text(REFERENCE / "python-api.md")] == []


def test_the_readme_leads_to_every_page():
    assert [page for page in PAGES[1:] if f"]({page.relative_to(ROOT).as_posix()})" not in text(README)] == []


def test_the_version_is_the_same_everywhere():
    version = tomllib.loads(text(ROOT / "pyproject.toml"))["project"]["version"]
    assert f"\nversion: {version}\n" in text(ROOT / "CITATION.cff")
    assert re.search(r"(?m)^## (\d.*)", text(ROOT / "CHANGELOG.md"))[1] == version


def test_every_link_leads_somewhere():
    def anchors(page):
        headings = re.findall(r"(?m)^#+ (.*)", text(page))
        return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}

    broken = []
    for page in [*PAGES, *ROOT.glob("*/README.md"), ROOT / "CHANGELOG.md"]:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", re.sub(r"(?s)```.*?```", "", text(page))):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.relative_to(ROOT)}: {path}#{anchor}")
    assert broken == []
