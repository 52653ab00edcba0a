"""The supervisor's child, which does the work."""

import os
import signal
import sys
import threading
import time

import psutil

from psi_exact.cli.main import main
from psi_exact.cli.supervisor import leave, stop_children


def _end_with(parent: psutil.Process) -> None:
    """A supervisor that is killed outright cannot stop its child."""

    while os.getppid() == parent.pid and parent.is_running():
        time.sleep(0.25)
    stop_children()
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, leave)
    threading.Thread(target=_end_with, args=[psutil.Process(os.getppid())], daemon=True).start()
    sys.exit(main())
