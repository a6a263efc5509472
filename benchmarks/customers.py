"""Customer posteriors and values beside pymc-marketing and Stan."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from marketbayes import clv, datasets, priors
from marketbayes.inference.draws import diagnostics

from benchmarks.rivals import HEADER, HOME, ours, row, run

__all__ = ["HEADER", "measure", "simulated"]
ROLES = {"customer": "customer", "date": "date", "amount": "amount"}


def simulated(customers: int, seed: int = 0, alpha: float = 10.6) -> pd.DataFrame:
    """Simulate three years of orders from a population like CDNOW's. A smaller `alpha` buys more."""
    buying = clv.ParetoNBD().with_params(r=0.55, alpha=alpha, s=0.6, beta=11.7, unit="week")
    paying = clv.GammaGamma().with_params(p=6.25, q=3.74, gamma=15.44)
    return clv.simulate_cohort(buying, customers, start="2022-01-01", end="2024-12-31", spend=paying, seed=seed).orders


def samples() -> tuple[clv.Customers, clv.Customers]:
    """Return the CDNOW customers, and 100,000 simulated ones."""
    cdnow = clv.summarize(datasets.cdnow(), **ROLES, end="1997-09-30", unit="week")
    large = clv.summarize(simulated(100_000), **ROLES, unit="week")
    return cdnow, large


def measure(peers: set[str]) -> Iterator[list[str]]:
    """Yield the table's rows."""
    HOME.mkdir(exist_ok=True)
    (cdnow, large), file = samples(), HOME / "input.parquet"
    cdnow.table.to_parquet(file)
    for kind, target in (clv.BGNBD, 20), (clv.ParetoNBD, 50):
        model = kind(
            priors={name: priors.lognormal(10 if name in ("alpha", "beta") else 1, 0.5) for name in kind.names}
        )
        mine = [_sampled(t, fit.summary()) for t, fit in ours(lambda seed, m=model: m.fit(cdnow, seed=seed))]
        yield row(f"{model.title} posterior, CDNOW", target, mine, run("posterior", file, model.title), 0.2, peers)

    known = clv.ParetoNBD().with_params(r=1, alpha=4, s=1, beta=10, unit="week")
    orders = clv.simulate_cohort(known, 3320, start="2020-01-01", end="2021-12-31", seed=0).orders
    cohort = clv.summarize(orders, customer="customer", date="date", unit="week", exact_times=True)
    exact = [_drawn(*one) for one in ours(lambda seed: clv.draw_customers(known, cohort, draws=2000, seed=seed))]
    stan = [_drawn(*one) for one in ours(lambda seed: clv.fit_customers_in_stan(known, cohort, seed=seed), warm=False)]
    yield row("Each customer's λ and μ, 3,320 customers", 100, exact, {"Stan": stan}, 0.2, set())

    fits = [model.fit(large, seed=1) for model in (clv.BGNBD(), clv.GammaGamma())]
    large.table.to_parquet(file)
    pd.DataFrame(np.vstack([fit.values(20) for fit in fits]).T, columns=list("rAabpqv")).to_parquet(
        HOME / "draws.parquet"
    )
    runs = ours(lambda _: clv.lifetime_value(*fits, large, annual_rate=0.1, months=12))
    mine = [{"seconds": t / 1000, "answer": found["value"].sum()} for t, found in runs]
    yield row(
        "Lifetime value of 100k customers, per draw", 10, mine, run("value", file, HOME / "draws.parquet"), 0.02, peers
    )


def _sampled(seconds: float, summary: pd.DataFrame) -> dict[str, Any]:
    return {"seconds": seconds, "ess": summary["ess_bulk"].min(), "answer": summary["mean"], "sd": summary["sd"]}


def _drawn(seconds: float, fit: clv.CustomerFit) -> dict[str, Any]:
    draws = np.concatenate([fit.posterior[name].to_numpy() for name in fit.rates], axis=2).transpose(2, 0, 1)
    return {
        "seconds": seconds,
        "ess": diagnostics(draws)[0].min(),
        "answer": draws.mean(axis=(1, 2)),
        "sd": draws.std(axis=(1, 2)),
    }
