"""Every example in the README and the docs runs, and what they state of the command is so."""

import inspect
import re
import shlex
import sys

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
NUMBER = r"[\d.]+%|\d+\.\d+(?:e-\d+)?"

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
            assert block in ran.out


@pytest.mark.usefixtures("readers_folder")
def test_the_readmes_first_example_names_planted_labels():
    (_, example), (_, shown) = blocks(README)[:2]
    real, planted = run(*commands(example)[0]).out, pd.read_csv("datasets/cars/planted.csv")["train_row"]
    assert real.splitlines()[0] == shown.splitlines()[0]
    for output in (real, shown):
        rows = re.findall(r"(?m)^  (\d+) ", output)
        assert len(rows) == 6
        assert set(map(int, rows)) <= set(planted)


@pytest.mark.usefixtures("readers_folder")
def test_the_readmes_corrections_help_as_it_says(capsys):
    (_, example), (_, shown) = blocks(README)[3:5]
    exec(example, names := {})
    real, stated = (list(map(float, re.findall(r"\d[\d.]*\d", output))) for output in (capsys.readouterr().out, shown))
    assert real == pytest.approx(stated, abs=2)
    assert names["outcome"].holdout.gain > 0
    assert names["result"].cleaned_gain.low > 0


@pytest.mark.usefixtures("readers_folder")
def test_the_readme_shows_the_real_output_of_the_small_example():
    (_, example), (_, shown) = blocks(README)[5:7]
    real, advice = run(*commands(example)[0]).out, "Run python docs/refresh.py"
    assert "Exact for refits of the model, counted by PySDD" in real
    assert re.sub(NUMBER, "", real).split() == re.sub(NUMBER, "", shown).split(), advice
    # The learnt prior's last digits differ between versions of its libraries.
    for ours, theirs in zip(re.findall(NUMBER, real), re.findall(NUMBER, shown), strict=True):
        tolerance = 1 if theirs.endswith("%") else 0.005
        assert float(ours.rstrip("%")) == pytest.approx(float(theirs.rstrip("%")), abs=tolerance), advice


@pytest.mark.usefixtures("readers_folder")
def test_the_readmes_circuit_agrees_with_the_default_engine(capsys):
    exec(blocks(README)[7][1], {})
    *_, by_circuit, by_default = (re.findall(NUMBER, line) for line in capsys.readouterr().out.splitlines())
    assert len(by_circuit) == 4
    assert by_circuit == by_default


def test_the_manual_has_every_option_argument_and_limit():
    manual, option = text(ROOT / "docs" / "command-line.md"), r"--[a-z][a-z-]+"
    helps = run("explain", "--help").out + run("review", "--help").out
    assert set(re.findall(option, manual)) == set(re.findall(option, helps)) - {"--help"}
    assert [unit for unit, most in MOST.items() if f"| {unit} | {most:,} |" not in manual] == []
    api = text(ROOT / "docs" / "python-api.md")
    assert [
        name for name in list(inspect.signature(psi_exact.explain).parameters)[5:] if f"| `{name}` |" not in api
    ] == []


def test_every_link_leads_somewhere():
    def anchors(page):
        headings = re.findall(r"(?m)^#+ (.*)", text(page))
        return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}

    broken = []
    for page in [*PAGES, *ROOT.glob("*/README.md"), ROOT / "CHANGELOG.md"]:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", re.sub(r"(?s)```.*?```", "", text(page))):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []
