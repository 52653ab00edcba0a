"""The installed command. It runs the work in a child, since PySDD heeds no signal and can end its process."""

import os
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from types import FrameType

import psutil

from psi_exact.cli.stopping import FLAG_VARIABLE, WRAP_UP

GRACE = 0.5  # seconds for a process to tidy up
BAD_SETUP, CRASHED = 2, 70
STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
# -P keeps the user's own modules off the path. -W quiets joblib about the locks of workers that were stopped.
WORKER = [sys.executable, "-P", "-W", "ignore:resource_tracker", "-m", "psi_exact.cli"]


def supervise() -> int:
    # Under nohup, hanging up stays ignored.
    heeded = [n for n in STOP_SIGNALS if n == signal.SIGINT or signal.getsignal(n) != signal.SIG_IGN]
    try:
        folder = tempfile.TemporaryDirectory(prefix="psi-exact-", ignore_cleanup_errors=True)
    except OSError:
        print("psi-exact: no folder for temporary files can be written. Name one in TMPDIR.", file=sys.stderr)
        return BAD_SETUP
    with folder as scratch:
        flag = Path(scratch, "answers")
        environment = {"JOBLIB_TEMP_FOLDER": scratch, **os.environ, "TMPDIR": scratch, FLAG_VARIABLE: str(flag)}
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # inherited, so Ctrl-C brings no traceback from any child
        worker = subprocess.Popen([*WORKER, *sys.argv[1:]], env=environment, close_fds=False)

        def wrap_up(number: int, frame: FrameType | None) -> None:
            if not (WRAP_UP and flag.exists()):
                leave(number, frame)
                return
            signal.signal(number, leave)
            print("\npsi-exact: keeping what is finished. Press Ctrl-C again to give it up.", file=sys.stderr)
            worker.send_signal(WRAP_UP)

        try:
            for number in heeded:
                signal.signal(number, wrap_up if number == signal.SIGINT else leave)
            code = worker.wait()
        except SystemExit:
            stop_children()
            print("\npsi-exact: stopped.", file=sys.stderr)
            raise
    if code < 0:
        reason = signal.strsignal(-code)
        print(f"psi-exact: the work ended abruptly ({reason}), perhaps for lack of memory.", file=sys.stderr)
        return CRASHED
    return code


def leave(number: int, _: FrameType | None) -> None:
    """Unwind, so that temporary files are removed, and let no second signal cut that short."""
    for other in STOP_SIGNALS:
        signal.signal(other, signal.SIG_IGN)
    raise SystemExit(128 + number)


def stop_children() -> None:
    """Ask, then kill the eldest, which lets joblib's tracker free its locks, then kill whatever is left."""
    family = psutil.Process().children(recursive=True)
    for members, stop in ((family, "terminate"), (family[:1], "kill"), (family, "kill")):
        for process in members:
            with suppress(psutil.NoSuchProcess):
                getattr(process, stop)()
        psutil.wait_procs(family, GRACE if stop == "terminate" else GRACE / 2)
