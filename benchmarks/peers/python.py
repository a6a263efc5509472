"""The Python peers' side, run in their own environment: a job's name, the result's file, then its arguments."""

import json
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Any

import arviz_stats
import lifetimes
import numpy as np
import pandas as pd
import xarray as xr
from pymc_extras.prior import Prior
from pymc_marketing import clv, mmm

from benchmarks.clock import SEEDS, SHORT_RUN, timed

LIFETIMES, PYMC = (f"{name} {version(name)}" for name in ("lifetimes", "pymc-marketing"))
SAMPLER = {"nuts_sampler": "nutpie", "chains": 4, "draws": 1000, "tune": 1000, "progressbar": False}
MODELS = {
    "BG/NBD": (lifetimes.BetaGeoFitter, clv.BetaGeoModel, ["r", "alpha", "a", "b"]),
    "Pareto/NBD": (lifetimes.ParetoNBDFitter, clv.ParetoNBDModel, ["r", "alpha", "s", "beta"]),
}


def _runs(work: Any, answer: Any, warm: bool = False, at_least: float = 0) -> list[dict[str, Any]]:
    if warm:
        work(0)
    runs = []
    for seed in SEEDS:
        seconds, found = timed(lambda seed=seed: work(seed), at_least)
        runs.append({"seconds": seconds} | answer(found))
    return runs


def _customers(file: str) -> pd.DataFrame:
    names = {"customer": "customer_id", "x": "frequency", "t_x": "recency", "mean_spend": "monetary_value"}
    return pd.read_parquet(file).reset_index().rename(columns=names).fillna({"monetary_value": 0})


def _ess(posterior: Any, names: list[str]) -> float:
    return min(float(values.min()) for values in arviz_stats.ess(posterior[names]).data_vars.values())


def summary(file: str) -> Any:
    """Summarize an order log."""
    log = pd.read_parquet(file)
    calls = {LIFETIMES: lifetimes.utils.summary_data_from_transaction_data, PYMC: clv.rfm_summary}
    return {
        name: _runs(
            lambda _, call=call: call(log, "customer", "date", "amount"),
            lambda t: {"answer": t[["frequency", "recency", "T"]].sum().tolist()},
            at_least=SHORT_RUN,
        )
        for name, call in calls.items()
    }


def point(file: str, title: str) -> Any:
    """Fit by maximum likelihood."""
    table, (fitter, _, names) = _customers(file), MODELS[title]
    columns = table["frequency"], table["recency"], table["T"]
    runs = _runs(
        lambda _: fitter().fit(*columns), lambda fit: {"answer": fit.params_[names].tolist()}, at_least=SHORT_RUN
    )
    return {LIFETIMES: runs}


def posterior(file: str, title: str) -> Any:
    """Sample a posterior."""
    table, (_, model, names) = _customers(file), MODELS[title]
    # Under nutpie the peer's Pareto/NBD does not finish in ten minutes, so it gets the sampler that its docs advise.
    demz = {"method": "demz", "chains": 4, "draws": 3000, "tune": 2500, "progressbar": False}
    how = {"method": "mcmc"} | SAMPLER if title == "BG/NBD" else demz
    medians = {name: 10 if name in ("alpha", "beta") else 1 for name in names}
    config = {name: Prior("LogNormal", mu=np.log(median), sigma=0.5) for name, median in medians.items()}

    def answer(tree: Any) -> dict[str, Any]:
        draws = tree["posterior"].to_dataset()
        return {"ess": _ess(draws, names), "answer": [float(draws[name].mean()) for name in names]}

    return {
        PYMC: _runs(
            lambda seed: model(model_config=config).fit(table, random_seed=seed, **how),
            answer,
            warm=True,
        )
    }


def value(file: str, draws_file: str) -> Any:
    """Value customers for 12 months on our draws, and give the time per draw."""
    table, draws = _customers(file), pd.read_parquet(draws_file).rename(columns={"A": "alpha"})
    posterior = xr.Dataset({name: (("chain", "draw"), values.to_numpy()[None]) for name, values in draws.items()})
    buying, paying = clv.BetaGeoModel(), clv.GammaGammaModel()
    buying.build_model(table)
    paying.build_model(table[table["monetary_value"] > 0])
    buying.idata = paying.idata = xr.DataTree.from_dict(
        {"posterior": posterior.assign_coords(chain=[0], draw=draws.index)}
    )
    runs = _runs(
        lambda _: paying.expected_customer_lifetime_value(buying, table.copy(), 12, 1.1 ** (1 / 12) - 1, "W"),
        lambda found: {"answer": float(found.mean(["chain", "draw"]).sum())},
    )
    return {PYMC: [run | {"seconds": run["seconds"] / len(draws)} for run in runs]}


def media(file: str, budget: str) -> Any:
    """Fit the media model, and plan 13 weeks."""
    import nutpie

    table, channels, fitted = pd.read_parquet(file), ["x1", "x2", "x3", "x4"], []
    parts = {"adstock": mmm.GeometricAdstock(l_max=8, normalize=True), "saturation": mmm.HillSaturation()}

    def fit(seed: int) -> Any:
        roles = {
            "date_column": "date",
            "target_column": "y",
            "channel_columns": channels,
            "control_columns": ["z1", "z2"],
        }
        fitted.append(model := mmm.MMM(**roles, **parts, yearly_seasonality=2))
        return model.fit(table.drop(columns="y"), table["y"], random_seed=seed, **SAMPLER)

    def answer(tree: Any) -> dict[str, Any]:
        draws = tree["posterior"].to_dataset()
        effects = draws["channel_contribution"].sum("date").mean(["chain", "draw"]) * table["y"].max()
        return {"ess": _ess(draws, [rv.name for rv in fitted[-1].model.free_RVs]), "answer": effects.values.tolist()}

    def plan(_: int) -> Any:
        weeks = pd.date_range(table["date"].max(), periods=14, freq="7D")
        return fitted[-1].budget_optimizer(weeks[1], weeks[-1]).allocate_budget(float(budget) / 13)

    fits, compiled = _runs(fit, answer, warm=True), nutpie.compile_pymc_model(fitted[-1].model)
    samples = _runs(
        lambda seed: nutpie.sample(compiled, draws=1000, tune=1000, chains=4, seed=seed, progress_bar=False), answer
    )
    plans = _runs(plan, lambda found: {"answer": (13 * next(iter(found))).values.tolist()}, warm=True)
    return {"fit": {PYMC: fits}, "sampling": {PYMC: samples}, "plan": {PYMC: plans}}


if __name__ == "__main__":
    Path(sys.argv[2]).write_text(json.dumps(globals()[sys.argv[1]](*sys.argv[3:])))
