import os

import cloudpickle
import psutil
import pytest

import psi_exact
from psi_exact.live.worker import Worker


def test_a_process_that_dies_is_started_and_asked_again(tmp_path):
    class Fragile:
        def process(self):
            return os.getpid()

        def die_once(self, mark):
            if not os.path.exists(mark):
                os.mkdir(mark)
                os._exit(9)
            return "answered"

        def die(self):
            os._exit(9)

    worker = Worker(cloudpickle.dumps(Fragile()))
    try:
        psutil.Process(first := worker.call("process")).kill()
        assert worker.call("process") != first
        assert worker.call("die_once", str(tmp_path / "died")) == "answered"
        with pytest.raises(psi_exact.TooLargeError, match="ended abruptly"):
            worker.call("die")
        assert worker.call("process")
    finally:
        worker.close()
