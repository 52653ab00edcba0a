"""Renew the README's example output and its picture of the report. Needs the test extra, and Chromium."""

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


def run(arguments: list[str]) -> str:
    with chdir(ROOT), redirect_stdout(io.StringIO()) as output:
        if code := main(arguments):
            raise SystemExit(code)
    return output.getvalue()


def photograph(report: Path) -> None:
    """From the top of the page to the end of its first suspect."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1100, "height": 2000})
        page.goto(report.as_uri())
        box = page.locator("#card").bounding_box()
        clip = {"x": 0, "y": 0, "width": 1100, "height": box["y"] + box["height"] + 10}
        page.screenshot(path=ROOT / "docs" / "report.png", clip=clip)


if __name__ == "__main__":
    os.environ["COLUMNS"] = "80"
    text = README.read_text(encoding="utf-8")
    example, reporting = (shlex.split(line) for line in re.findall(r"psi-exact (explain .*)", text)[:2])
    output = run(example)
    README.write_text(re.sub(r"(?s)(?<=```text\n).*?(?=```)", lambda _: output, text, count=1), encoding="utf-8")
    with tempfile.TemporaryDirectory() as folder:
        run([*reporting, "--report", str(report := Path(folder, "report.html"))])
        photograph(report)
