"""Renew the outputs in the README and the tutorial, and the picture of the report. Needs the test extra and Chromium.

An output keeps its number of paragraphs, so a page may show only the beginning of one.
"""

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
README, TUTORIAL = ROOT / "README.md", ROOT / "docs" / "tutorial.md"
BLOCK = re.compile(r"(?ms)^```(\w+)\n(.*?)^```")


def output_of(language: str, code: str, names: dict[str, object]) -> str:
    """Of the shell's commands, only `explain` is run."""
    arguments = code.replace("\\\n", " ").partition("psi-exact explain ")[2]
    with redirect_stdout(io.StringIO()) as output:
        if language == "python":
            exec(code, names)
        elif arguments and (status := main(["explain", *shlex.split(arguments)])):
            raise SystemExit(status)
    return output.getvalue()


def renew(page: Path) -> None:
    names: dict[str, object] = {}
    latest = ""

    def renewed(block: re.Match[str]) -> str:
        nonlocal latest
        language, content = block.groups()
        if language != "text":
            latest = output_of(language, content, names)
            return block[0]
        beginning = "\n\n".join(latest.split("\n\n")[: len(content.split("\n\n"))])
        return f"```text\n{beginning.rstrip()}\n```"

    page.write_text(BLOCK.sub(renewed, page.read_text(encoding="utf-8")), encoding="utf-8")


def photograph(report: Path) -> None:
    """The review of its first suspect."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1100, "height": 480})
        page.goto(f"{report.as_uri()}#review")
        page.screenshot(path=ROOT / "docs" / "report.png")


if __name__ == "__main__":
    os.environ["COLUMNS"] = "80"
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        Path("datasets").symlink_to(ROOT / "datasets")
        renew(README)
        renew(TUTORIAL)
        _, first_example = BLOCK.findall(README.read_text(encoding="utf-8"))[0]
        output_of("sh", f"{first_example} --report report.html", {})
        photograph(Path(folder, "report.html"))
