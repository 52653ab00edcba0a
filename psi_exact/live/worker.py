"""Scoring in a process of its own. PySDD holds the interpreter, and in a thread it would make answers wait."""

import signal
import threading
import warnings
from contextlib import suppress
from typing import Any

import cloudpickle
import psutil
from joblib.externals.loky.backend import get_context

from psi_exact.base.errors import PsiError, TooLargeError

TRIES = 2  # work that ends two processes in a row would end any


class Worker:
    """Calls the methods of a pickled object, one at a time. A process that dies is replaced, and asked again."""

    def __init__(self, pickled: bytes) -> None:
        self._pickled, self._turn = pickled, threading.Lock()
        self._is_closed = False
        self._start()

    def _start(self) -> None:
        context = get_context("loky")  # a fork could deadlock, and "spawn" would run the caller's script again
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=[theirs])
        self._process.start()
        theirs.close()
        self._loading = threading.Thread(target=self._load, daemon=True)
        self._loading.start()

    def _load(self) -> None:
        """At once, so that the first answer does not wait for it."""
        with suppress(OSError):
            self._pipe.send_bytes(self._pickled)

    def call(self, method: str, *arguments: Any) -> Any:
        with self._turn:
            reply = self._reply(method, arguments)
        if isinstance(reply, PsiError):
            raise reply
        return reply

    def _reply(self, method: str, arguments: tuple[Any, ...]) -> Any:
        for _ in range(TRIES):
            with suppress(EOFError, OSError):
                self._loading.join()
                self._pipe.send((method, arguments))
                return self._pipe.recv()
            if not self._is_closed:
                self._start()
        return TooLargeError("The scoring ended abruptly, perhaps for lack of memory.")

    def close(self) -> None:
        self._is_closed = True
        with suppress(psutil.NoSuchProcess):
            if self._process.is_alive():
                own = psutil.Process(self._process.pid)
                for member in (*own.children(recursive=True), own):
                    member.kill()
        self._process.join()


def _serve(pipe: Any) -> None:
    """Answer calls until the pipe ends, so that no worker outlives a review that is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # an interrupt is for the review, which then closes its workers
    warnings.simplefilter("ignore")  # they were said when the review began
    with suppress(EOFError, OSError):
        served = cloudpickle.loads(pipe.recv_bytes())
        while True:
            method, arguments = pipe.recv()
            try:
                pipe.send(getattr(served, method)(*arguments))
            except PsiError as refusal:
                pipe.send(refusal.bare())
