import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

ENDLESS_FIT = """
import numpy as np, signal
from marketbayes.inference import stan
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job inherits "ignore".
data = {"N": 300, "x": [1] * 300, "t_x": [1] * 300, "T": [2] * 300, "r": 1, "alpha": 1, "s": 1, "beta": 1}
stan.sample("pareto_nbd", data, np.random.default_rng(0), iter_warmup=10**8)
"""


@pytest.mark.skipif(os.name == "nt", reason="sends POSIX signals")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_to_python_alone_stops_stan_and_leaves_nothing(tmp_path, number):
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    python = psutil.Popen([sys.executable, "-c", ENDLESS_FIT], env=environment, stderr=subprocess.DEVNULL)
    chains = []
    try:
        while len(chains) < 4 and python.poll() is None:
            time.sleep(0.1)
            chains = python.children()
        assert len(chains) == 4
        python.send_signal(number)
        assert python.wait(60) != 0
        assert not any(chain.is_running() for chain in chains)
        assert not list(tmp_path.iterdir())
    finally:
        for process in python, *chains:
            if process.is_running():
                process.kill()
