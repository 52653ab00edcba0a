"""Renew the README's examples' outputs and its picture of the report. Needs the test extra, and Chromium."""

import io
import os
import re
import shlex
import shutil
import tempfile
from contextlib import chdir, redirect_stdout
from pathlib import Path

from playwright.sync_api import sync_playwright

from psi_exact.cli.main import main

ROOT = Path(__file__).resolve().parent.parent
README = ROOT / "README.md"
EXAMPLE = re.compile(r"(?s)```(sh|python)\n((?:(?!```).)*)```\n\n```text\n(.*?)```")


def arguments_in(command: str) -> list[str]:
    return shlex.split(command.rpartition("psi-exact ")[2])


def output_of(language: str, code: str) -> str:
    with chdir(ROOT), redirect_stdout(io.StringIO()) as output:
        if language == "python":
            exec(code, {})
        elif status := main(arguments_in(code)):
            raise SystemExit(status)
    return output.getvalue()


def renewed(example: re.Match[str]) -> str:
    return example.string[example.start() : example.start(3)] + output_of(example[1], example[2]) + "```"


def photograph(report: Path) -> None:
    """The review of its first suspect."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1100, "height": 480})
        page.goto(f"{report.as_uri()}#review")
        page.screenshot(path=ROOT / "docs" / "report.png")


if __name__ == "__main__":
    os.environ["COLUMNS"] = "80"
    text = README.read_text(encoding="utf-8")
    README.write_text(EXAMPLE.sub(renewed, text), encoding="utf-8")
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.html")
        output_of("sh", f"{EXAMPLE.findall(text)[0][1]} --report {shlex.quote(str(report))}")
        photograph(report)
