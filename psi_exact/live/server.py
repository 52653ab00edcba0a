"""The review over HTTP: on this machine only, and only for the page that was opened with its token."""

import logging
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from flask import Flask, Response, abort, jsonify, request
from waitress import create_server, wasyncore
from werkzeug.exceptions import HTTPException

from psi_exact.base.errors import InputError, Option, PsiError
from psi_exact.live.review import Review
from psi_exact.report.images import MEDIA_TYPE
from psi_exact.report.page import page

LOOPBACK = "127.0.0.1"
THREADS = 16  # requests that wait for scores must leave room for answers, also from several tabs
LONGEST_REQUEST = 1_000_000  # bytes
GRACE = 0.2  # seconds for the last replies to go out
HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


@dataclass(frozen=True)
class Served:
    """`url` holds the token. `finished` is set once the person has pressed Finish and been answered."""

    url: str
    finished: threading.Event


@contextmanager
def serving(review: Review, port: int) -> Iterator[Served]:
    """Port 0 is any free one."""
    token, finished = secrets.token_urlsafe(), threading.Event()
    sockets: dict[int, Any] = {}
    logging.getLogger("waitress").setLevel(logging.ERROR)
    try:
        server = create_server(
            _app(review, token, finished),
            sockets,
            host=LOOPBACK,
            port=port,
            threads=THREADS,
            max_request_body_size=LONGEST_REQUEST,
        )
    except OSError as error:
        wasyncore.close_all(sockets)
        raise InputError(
            f"Cannot listen on port {port}: {error.strerror}. Choose another ", Option("port"), "."
        ) from None
    loop = threading.Thread(target=server.run, daemon=True)
    loop.start()
    try:
        yield Served(f"http://{LOOPBACK}:{server.effective_port}/?token={token}", finished)
    finally:
        server.task_dispatcher.shutdown(timeout=GRACE)
        if not server.task_dispatcher.threads:  # one that still waits for scores would trip over the closed sockets
            server.trigger.pull_trigger(lambda: wasyncore.close_all(sockets))  # only the loop's thread may close them
            loop.join()


def _app(review: Review, token: str, finished: threading.Event) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.config["TRUSTED_HOSTS"] = [LOOPBACK, "localhost"]  # another site can point its own name at this machine

    @app.before_request
    def guard() -> None:
        own = f"http://{request.host}"
        if request.headers.get("Origin", own) != own:
            abort(403, "This review takes no request from another site.")
        if request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin"):
            abort(403, "This review takes no request from another site. Paste its address into the address bar.")
        if not secrets.compare_digest(request.args.get("token", "").encode(), token.encode()):
            abort(403, "This address is incomplete, or is of an earlier review. Open the one that was printed last.")

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(HEADERS)
        return response

    @app.errorhandler(HTTPException)
    def refused(error: HTTPException) -> tuple[Response, int]:
        if request.path == "/":  # a person reads this one, as when an old tab is reloaded
            return Response(error.description, mimetype="text/plain"), error.code or 500
        return jsonify(error=error.description), error.code or 500

    @app.errorhandler(PsiError)
    def bad_input(error: PsiError) -> tuple[Response, int]:
        return jsonify(error=error.worded(review.spell)), 400

    @app.errorhandler(OSError)
    def not_written(error: OSError) -> tuple[Response, int]:
        return jsonify(error=f"The file could not be written: {error.strerror}."), 500

    app.get("/", endpoint="page")(lambda: page(review.page_data()))
    app.get("/status")(review.status)
    app.get("/round")(review.round)
    app.get("/outcome")(review.outcome)
    app.get("/offer")(review.offer)
    app.get("/answers")(review.answers)

    @app.post("/answers")
    def answer() -> dict[str, Any]:
        return review.answer(_given("changes"))

    @app.post("/ranking")
    def ranking() -> dict[str, Any]:
        return review.ranking(_given("length"))

    @app.get("/image/<int:mark>")
    def image(mark: int) -> Response:
        return Response(review.picture(mark) or abort(404, "That picture cannot be read."), mimetype=MEDIA_TYPE)

    @app.post("/errors")
    def errors() -> dict[str, Any]:
        return review.errors(_given("names"), bool(_given("sets")))

    @app.post("/finish")
    def finish() -> Response:
        response = jsonify(review.finish(_given("replace") is True, request.get_json().get("cleaned") is True))
        response.call_on_close(finished.set)
        return response

    return app


def _given(name: str) -> Any:
    body = request.get_json()
    if not isinstance(body, dict) or name not in body:
        abort(400, f"The request has no {name!r}.")
    return body[name]
