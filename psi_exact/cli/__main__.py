"""The supervisor's child, which does the work."""

import gc
import os
import signal
import sys
import threading
import time

import psutil

from psi_exact.cli.main import main
from psi_exact.cli.supervisor import leave, stop_children

RARE_FULL_COLLECTIONS = 100  # ten times Python's own threshold


def _end_with(parent: psutil.Process) -> None:
    """A supervisor that is killed outright cannot stop its child."""

    while os.getppid() == parent.pid and parent.is_running():
        time.sleep(0.25)
    stop_children()
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, leave)
    threading.Thread(target=_end_with, args=[psutil.Process(os.getppid())], daemon=True).start()
    # Each full collection, and the one at exit, walks the libraries' million objects for a tenth of a second.
    gc.set_threshold(*gc.get_threshold()[:2], RARE_FULL_COLLECTIONS)
    code = main()
    gc.freeze()
    sys.exit(code)
