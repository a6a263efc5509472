"""The media mix model beside pymc-marketing with nutpie, on the same model."""

import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd
from marketbayes import mmm, priors

from benchmarks.rivals import HEADER, HOME, data_file, ours, row, run

__all__ = ["HEADER", "measure", "simulated"]
CHANNELS = ["x1", "x2", "x3", "x4"]


def simulated(weeks: int = 156) -> pd.DataFrame:
    """Simulate four flighted channels and two controls."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.gamma(4, 20, (weeks, 4)) * (rng.random((weeks, 4)) < 0.5), columns=CHANNELS)
    table = table.assign(
        date=pd.date_range("1990-01-01", periods=weeks, freq="7D"),
        z1=rng.normal(size=weeks),
        z2=rng.binomial(1, 0.1, weeks),
    )
    effects = [
        beta * mmm.hill(mmm.adstock(table[name], 8, 0.4), 50, 1.5)
        for name, beta in zip(CHANNELS, [300, 200, 150, 120], strict=True)
    ]
    return table.assign(y=rng.normal(1000 + sum(effects) - 40 * table["z1"] + 80 * table["z2"], 30))


def measure(peers: set[str]) -> Iterator[list[str]]:
    """Yield the table's rows."""
    HOME.mkdir(exist_ok=True)
    warnings.filterwarnings("ignore", "The priors give media")  # They are the peer's defaults.
    path = data_file("media_benchmark.csv")
    if path.exists():
        table, label = pd.read_csv(path, parse_dates=["date"]), path.name
    else:
        table, label = simulated(), "a simulated market"
    file = HOME / "input.parquet"
    table.to_parquet(file)
    media = mmm.MediaData(table, date="date", sales="y", channels=CHANNELS, controls=["z1", "z2"], earlier_spend="zero")
    top, wide = table["y"].max(), priors.half_normal(1.5)
    gamma = dict.fromkeys(["z1", "z2"], priors.normal(0, 2 * top))
    gamma |= dict.fromkeys(["sin_1", "cos_1", "sin_2", "cos_2"], priors.normal(0, 2**0.5 * top))
    theirs = {
        "beta": wide.times(top),
        "K": wide,
        "S": wide,
        "alpha": priors.beta(1, 3),
        "tau": priors.normal(0, 2 * top),
    }
    model = mmm.MMM(trend=False, ar=False, priors=mmm.Priors(**theirs, gamma=gamma, noise=priors.half_normal(2 * top)))

    mine = []
    for seconds, fit in ours(lambda seed: model.fit(media, seed=seed)):
        effects = fit.contributions()[1:]
        sd = (effects["upper"] - effects["lower"]) / 3.29
        mine.append({"seconds": seconds, "ess": fit.summary()["ess_bulk"].min(), "answer": effects["mean"], "sd": sd})
    budget = 13 * table[CHANNELS].sum(axis=1).mean()
    found = run("media", file, budget) or {}
    yield row(f"A whole fit, {label}", 10, mine, found.get("fit"), 0.3, peers)
    yield row("The same, against the peer's sampling alone", 6, mine, found.get("sampling"), 0.3, peers)

    # Plans are compared by the sales that our posterior expects of them: near the top, many splits tie.
    plans = ours(lambda _: fit.optimize(budget, 13, extrapolate=True))

    def sales(split: list[float]) -> float:
        return plans[0][1].gain(dict(zip(CHANNELS, split, strict=True)), over=dict.fromkeys(CHANNELS, 0))["mean"]

    our_plans = [{"seconds": seconds, "answer": sales(plan.allocation)} for seconds, plan in plans]
    their_plans = {}
    for peer, runs in found.get("plan", {}).items():
        their_plans[peer] = [one | {"answer": sales(one["answer"])} for one in runs]
    yield row("A budget for 13 weeks", 10, our_plans, their_plans, 0.03, peers)
