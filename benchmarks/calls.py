"""Everything else that users wait for: wall time, small and large."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from statistics import median
from typing import Any

import marketbayes as mb
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from marketbayes import choice, clv, mmm

from benchmarks import customers, media
from benchmarks.rivals import HOME

HEADER = ["Call (simulated data)", "Small", "Large"]
Calls = dict[str, Callable[[], Any]]


def _seconds(work: Callable[[], Any]) -> str:
    times: list[float] = []
    while len(times) < 3 and sum(times) < 3:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return f"{median(times):.2f} s"


def _shared(name: str, fit: Any, plot: Callable[[], Any]) -> Calls:
    return {
        f"Save a {name} fit": lambda: fit.save(HOME / "fit.nc"),
        f"Load a {name} fit": lambda: mb.load(HOME / "fit.nc"),
        f"Draw a {name} plot": lambda: (plot().figure.canvas.draw(), plt.close("all")),
    }


def _customers(size: int) -> Calls:
    log, roles = customers.simulated(size, seed=5), customers.ROLES
    log.to_csv(file := HOME / f"{size}.csv", index=False, float_format="%.2f", date_format="%m/%d/%Y")
    found = clv.summarize(log, **roles, end="2024-06-30", holdout_end="2024-12-31")
    fit, rng = clv.ParetoNBD().fit(found, seed=1), np.random.default_rng(5)
    signs = np.where(rng.random(len(log)) < 0.02, -1, 1)
    messy = log.assign(customer="C" + log["customer"].astype(str), amount=signs * log["amount"])
    described = found.join(pd.DataFrame({"z": rng.normal(size=len(found))}, found.table.index))
    informed = clv.ParetoNBD(purchase_covariates=["z"], dropout_covariates=["z"])
    return {
        "Read a CSV of orders (2,000 or 50,000 customers)": lambda: mb.read_table(file),
        "Summarize": lambda: clv.summarize(log, **roles),
        "Summarize, with text ids and refunds": lambda: clv.summarize(messy, **roles),
        "Pareto/NBD posterior, default priors": lambda: clv.ParetoNBD().fit(found, seed=1),
        "The same, with a covariate on both rates": lambda: informed.fit(described, seed=1),
        "Predict on 1,000 draws": lambda: fit.predict(found, 365),
        "Simulation check": lambda: clv.simulation_check(clv.draw_customers(fit, found, draws=200), "holdout").counts(),
        "Backtest BG/NBD from 2 cut-offs": lambda: clv.backtest(
            [clv.BGNBD()], log, cutoffs=["2023-12-31", "2024-06-30"], horizon=180, **roles
        ),
    } | _shared("customer", fit, lambda: clv.plots.tracking(fit, found))


def _media(size: int) -> Calls:
    table = media.simulated(size)
    fit = mmm.MMM().fit(
        mmm.MediaData(table, date="date", sales="y", channels=media.CHANNELS, controls=["z1", "z2"]), seed=1
    )
    return {
        "Media fit (104 or 520 weeks)": lambda: fit.model.fit(fit.media, seed=2),
        "ROAS": fit.roas,
        "Backtest of the media model, 2 folds": lambda: mmm.backtest(fit.model, fit.media, folds=2, seed=1),
        "Media checks": lambda: mmm.check(fit),
        "Plan, with its optimal mix and regret": lambda: fit.optimize(2000, 13).regret(),
    } | _shared("media", fit, lambda: mmm.plots.decomposition(fit))


def _choices(size: int) -> Calls:
    levels: dict[str, Any] = {"brand": list("ABCDE"), "size": [1, 2, 3], "color": list("rgb"), "price": range(1, 9)}
    design = choice.design(levels, tasks=12, options=4, versions=10, seed=0)
    mean = {
        "brand": dict(zip("ABCDE", [1, 0.5, 0, -0.5, -1], strict=True)),
        "size": 0.5,
        "color": dict.fromkeys("rgb", 0),
        "price": -0.5,
    }
    fit = choice.HierarchicalLogit().fit(choice.simulate_study(design, mean, 0.5, size, seed=0).survey, seed=1)
    products = pd.DataFrame({"brand": list("ABCD"), "size": 2, "color": "r", "price": 4})
    return {
        "Shares (200 or 1,000 respondents)": lambda: fit.shares(products),
        "Best price": lambda: fit.market(products).best_price(0, 1),
        "Best line of two, from 360 products": lambda: fit.market(products).best_products({}, 1, size=2),
        "Screening": lambda: choice.screen(fit),
        "Design, 20 or 100 versions": lambda: choice.design(levels, tasks=12, options=4, versions=size // 10),
    } | _shared("choice", fit, lambda: choice.plots.spread(fit.part_worths()))


def measure(peers: set[str]) -> Iterator[list[str]]:
    """Yield the table's rows."""
    HOME.mkdir(exist_ok=True)
    study = "choice.simulate_study(choice.design({'p': [1, 2]}, tasks=8, options=2), {'p': -1}, 1, 50, seed=0).survey"
    first_choice = f"from marketbayes import choice; choice.HierarchicalLogit().fit({study}, seed=0)"
    for title, code in {
        "Start Python and import pandas": "import pandas",
        "Start Python and import all three parts": "from marketbayes import choice, clv, mmm",
        "The same, and a first customer posterior": "from marketbayes import clv; "
        "clv.SBG().fit(clv.Subscribers([99, 80, 70], 'year'))",
        "The same, and a first choice fit, with Numba's cache": first_choice,
        "The same, with no cache": "import os, tempfile; cache = tempfile.TemporaryDirectory(); "
        f"os.environ['NUMBA_CACHE_DIR'] = cache.name; {first_choice}",
    }.items():
        yield [title, _seconds(lambda code=code: subprocess.run([sys.executable, "-c", code], check=True)), ""]
    for make, sizes in (_customers, (2000, 50_000)), (_media, (104, 520)), (_choices, (200, 1000)):
        small, large = ({title: _seconds(work) for title, work in make(size).items()} for size in sizes)
        yield from ([title, small[title], large[title]] for title in small)
