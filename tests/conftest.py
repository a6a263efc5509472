import functools
import os
from pathlib import Path

import marketbayes as mb
import matplotlib
import numpy as np
import pytest
from marketbayes import clv, datasets
from scipy import stats

matplotlib.use("Agg")


@pytest.fixture(scope="session")
def data_file():
    """Find a file that cannot be committed. Its absence is a failure only if a folder of them was named."""

    def find(name):
        folder = os.environ.get("MARKETBAYES_DATA")
        if not folder:
            pytest.skip(f"{name} is not shipped: set MARKETBAYES_DATA to a folder that holds it")
        assert (Path(folder) / name).is_file(), f"{name} is not in MARKETBAYES_DATA"
        return Path(folder) / name

    return find


@pytest.fixture(scope="session")
def cdnow():
    return clv.summarize(
        datasets.cdnow(),
        customer="customer",
        date="date",
        amount="amount",
        end="1997-09-30",
        holdout_end="1998-06-30",
        unit="week",
    )


@pytest.fixture(scope="session")
def cdnow_fits(cdnow):
    return clv.BGNBD().fit(cdnow, seed=1), clv.GammaGamma().fit(cdnow, seed=1)


@pytest.fixture(scope="session")
def assert_uniform():
    """Test ranks (a row per simulation, a column per quantity) for bias and for too much or too little spread."""

    def check(ranks):
        ranks = np.asarray(ranks).reshape(len(ranks), -1)
        p_values = [stats.kstest(u, "uniform").pvalue for column in ranks.T for u in (column, np.abs(2 * column - 1))]
        assert min(p_values) > 0.001 / len(p_values), np.round(p_values, 4)

    return check


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    import matplotlib.pyplot as plt

    plt.close("all")


@pytest.fixture(scope="session")
def example():
    """Read one of the simulated example files. Each call gives a fresh copy."""
    read = functools.cache(lambda kind: mb.read_table(datasets.example(kind)))
    return lambda kind: read(kind).copy()
