"""The guards of a server that these tests start, and the file of answers behind it."""

import http.client
import json
import os
from urllib.parse import urlsplit

import pandas as pd
import psutil
import pytest
from command import QUICK, SMALL, run
from paths import ROOT

import psi_exact
from psi_exact.base.answers import OfTest
from psi_exact.cli.labels.reviewing import opened_review
from psi_exact.cli.main import build_parser
from psi_exact.live.answers import Answers, sole_use
from psi_exact.live.review import Review
from psi_exact.live.server import serving


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """The real server and review, without the workers that score, and the folder of its files."""
    folder = tmp_path_factory.mktemp("live")
    files = ["--answers", folder / "answers.csv", "--corrected", folder / "corrected.csv"]
    options = build_parser().parse_args(map(str, ["review", *SMALL, "--label", "label", *QUICK, *files]))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Review, "__enter__", lambda review: review)
        patch.setattr(Review, "__exit__", lambda *_: None)
        with opened_review(options) as review, serving(review, 0) as server:
            yield urlsplit(server.url), folder, review


def ask(address, path, body=None, query=None, **headers):
    connection = http.client.HTTPConnection(address.netloc)
    headers = {"Content-Type": "application/json"} | {name.replace("_", "-"): text for name, text in headers.items()}
    target = f"{path}?{address.query if query is None else query}"
    connection.request("GET" if body is None else "POST", target, body and json.dumps(body), headers)
    response = connection.getresponse()
    return response.status, response.read().decode(), response.headers


def one(row, choice):
    return {"changes": [{"row": row, "choice": choice}]}


def test_it_listens_on_loopback_only_and_names_a_port_that_is_taken(served):
    address, _, review = served
    listening = [each.laddr for each in psutil.Process().net_connections() if each.status == psutil.CONN_LISTEN]
    assert [each.ip for each in listening if each.port == address.port] == ["127.0.0.1"]
    with (
        pytest.raises(psi_exact.InputError, match=f"Cannot listen on port {address.port}"),
        serving(review, address.port),
    ):
        pass


@pytest.mark.parametrize(
    "odd",
    [
        {"query": ""},
        {"query": "token=wr%C3%B6ng"},
        {"Origin": "http://other.test"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec_Fetch_Site": "cross-site"},
        {"Sec_Fetch_Site": "same-site"},
        {"Host": "other.test"},
    ],
    ids=str,
)
def test_no_request_is_taken_without_the_token_or_from_another_site(served, odd):
    address, folder, _ = served
    before = ask(address, "/answers")[1]
    status, _, headers = ask(address, "/", **odd)
    assert (status in (400, 403), headers["Content-Type"].startswith("text/plain")) == (True, True)
    for path in ("/status", "/round", "/outcome", "/answers", "/offer", "/image/0"):
        status, text, _ = ask(address, path, **odd)
        assert (status in (400, 403), list(json.loads(text))) == (True, ["error"])
    for path in ("/answers", "/errors", "/ranking", "/finish"):
        assert ask(address, path, one(1, 0), **odd)[0] in (400, 403)
    assert ask(address, "/answers")[1] == before
    assert not (folder / "corrected.csv").exists()


def test_the_page_is_neither_framed_nor_cached(served):
    status, text, headers = ask(served[0], "/", Origin=f"http://{served[0].netloc}", Sec_Fetch_Site="same-origin")
    assert (status, "Labels to check" in text) == (200, True)
    assert (headers["Content-Security-Policy"], headers["Cache-Control"]) == ("frame-ancestors 'none'", "no-store")


def test_an_answer_is_acknowledged_only_if_it_is_on_disk(served, monkeypatch):
    address, folder, _ = served
    assert ask(address, "/answers", one(8, 0))[0] == 200
    kept = (folder / "answers.csv").read_bytes(), ask(address, "/answers")[1]
    assert pd.read_csv(folder / "answers.csv").iloc[0, :3].tolist() == [8, "republican", "democrat"]
    partly_wrong = {"changes": one(2, 0)["changes"] + one(3, 7)["changes"]}
    for body in (one(-1, 0), one(20, 0), one(1, True), {"changes": [{"row": 1}]}, [1], partly_wrong):
        assert ask(address, "/answers", body)[0] == 400
    assert ask(address, "/errors", {"names": ["99"], "repair": False})[0] == 400

    def full_disk(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    status, text, _ = ask(address, "/answers", one(9, 0))
    assert (status, "No space" in text) == (500, True)
    assert ((folder / "answers.csv").read_bytes(), ask(address, "/answers")[1]) == kept


def test_no_answer_is_taken_that_the_corrected_file_would_lack(served, monkeypatch):
    address, folder, review = served
    monkeypatch.setattr(review, "_is_closed", True)  # there is no worker to wait for
    monkeypatch.setattr(review, "_is_finished", False)
    (folder / "corrected.csv").write_text("mine")
    assert "exists already" in ask(address, "/finish", {"replace": False})[1]
    assert (folder / "corrected.csv").read_text() == "mine"
    assert ask(address, "/finish", {"replace": True})[0] == 200
    (folder / "corrected.csv").unlink()
    assert "has ended" in ask(address, "/answers", one(3, 0))[1]


@pytest.fixture
def tables(tmp_path):
    (tmp_path / "train.csv").write_text("id,x,label\n=a,1,p\n007,1,p\nc,2,q\nd,3,q\ne,3,rare\nf,1,p\n")
    return psi_exact.read_tables(tmp_path / "train.csv", label="label", id="id")


def test_answers_resume_in_order_and_an_undone_earlier_finding_stays_undone(tables, tmp_path):
    earlier, path = {"c": "p", "d": "q"}, tmp_path / "answers.csv"
    answers = Answers.of_tables(path, tables, earlier)
    for row, label in [("007", "p"), ("=a", "q"), ("c", None), ("007", "q"), ("e", "rare"), ("e", None)]:
        answers.record({row: label})
    with pytest.raises(psi_exact.InputError, match="'rare' with no training row"):
        answers.record({"007": "p", "e": "p"})
    path.write_bytes(path.read_bytes().replace(b"train_row", b"Train Row"))
    assert list(Answers.of_tables(path, tables, earlier).findings.items()) == [("d", "q"), ("=a", "q"), ("007", "q")]
    (older := tmp_path / "older.csv").write_text("train_row,verified_label\nc,p\nd,q\n")
    assert psi_exact.read_verified([older, path], tables.train.y, tables.train.contents) == answers.findings


@pytest.mark.usefixtures("tables")
def test_a_review_writes_over_nothing_that_it_should_keep(tmp_path):
    (notes := tmp_path / "notes.csv").write_text("train_row,verified_label,comment\n0,p,sure\n")
    for options, cause in [
        (["--answers", notes], "would lose"),
        (["--answers", tmp_path / "train.csv"], "input file"),
        (["--corrected", tmp_path / "train.csv"], "input file"),
        (["--verified", notes, "--corrected", notes], "input file"),
        (["--corrected", tmp_path / "train.verified.csv"], "same file"),
        (["--corrected", tmp_path / "new.parquet"], "cannot end in .parquet"),
        (["--answers", tmp_path / "busy.csv"], "Another review"),
    ]:
        with sole_use(tmp_path / "busy.csv"):
            ran = run("review", tmp_path / "train.csv", "--label", "label", *options)
        assert (ran.code, cause in ran.err) == (2, True), ran.err
    assert notes.read_text() == "train_row,verified_label,comment\n0,p,sure\n"


def test_dropped_rows_and_test_answers_are_saved_as_the_format_has_them(tmp_path):
    for name in ("train", "test"):
        (tmp_path / f"{name}.csv").write_text("id,x,label\n=a,1,p\nb,1,p\nc,2,q\nd,2,q\n")
    tables = psi_exact.read_tables(tmp_path / "train.csv", tmp_path / "test.csv", label="label", id="id")
    answers = Answers.of_tables(path := tmp_path / "answers.csv", tables, {OfTest("c"): "q"})
    for key, answer in [("b", psi_exact.DROP), (OfTest("=a"), "q"), ("=a", "p"), (OfTest("c"), None)]:
        answers.record({key: answer})
    assert (
        path.read_bytes() == (ROOT / "tests" / "answers_with_test_rows.csv").read_bytes()
    )  # later versions must read it
    assert Answers.of_tables(path, tables, {OfTest("c"): "q"}).findings == {
        "b": psi_exact.DROP,
        OfTest("=a"): "q",
        "=a": "p",
    }
    with pytest.raises(psi_exact.InputError, match="line 3 answers a test row"):
        psi_exact.read_verified(path, tables.train.y)
