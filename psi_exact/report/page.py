"""The page: one HTML file that loads nothing. The live review serves the same one."""

import base64
import hashlib
from collections.abc import Sequence
from importlib.resources import files

from jinja2 import Environment, StrictUndefined

from psi_exact.report.findings import Findings
from psi_exact.report.page_data import Data, PageData, setup

SCRIPTS = ("dom", "stores", "rows", "lists", "overview", "queues", "grid", "card", "live", "finishing", "main")


def render(findings: Findings, n_errors: int, facts: Sequence[str]) -> str:
    """The offline report. `facts` has a headline first, and `findings` the causes of its first `n_errors` errors."""
    return page({"setup": setup(findings.sources), "content": PageData(findings).whole(facts, n_errors), "live": None})


def page(data: Data) -> str:
    script = "\n".join(['"use strict";', *(_asset(f"{name}.js") for name in SCRIPTS)])
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    text: str = environment.from_string(_asset("page.html")).render(
        style=_asset("page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        data=data,
    )
    return text


def _asset(name: str) -> str:
    return files("psi_exact.report").joinpath("assets", name).read_text(encoding="utf-8")
