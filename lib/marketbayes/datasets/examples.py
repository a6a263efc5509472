"""Small simulated files, for trying the "your own data" notebooks before you have your own."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from marketbayes.io.arguments import one_of
from marketbayes.io.writing import replacing
from marketbayes.setup import paths


def example(kind: str) -> Path:
    """Write a simulated CSV file of `"orders"`, `"media"` or a `"survey"` to the cache, and return its path."""
    makers = {"orders": _orders, "media": _media, "survey": _survey}
    one_of("kind", kind, makers)
    path = paths.cache() / "examples" / f"simulated_{kind}.csv"
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as scratch:
        makers[kind]().to_csv(scratch, index=False, float_format="%.2f", date_format="%Y-%m-%d")
    return path


def _orders() -> pd.DataFrame:
    from marketbayes import clv

    buying = clv.BGNBD().with_params(r=0.6, alpha=9, a=0.7, b=3, unit="week")
    spend = clv.GammaGamma().with_params(p=5, q=4, gamma=36)
    orders = clv.simulate_cohort(buying, 3000, start="2022-01-01", end="2024-12-31", spend=spend, seed=1).orders
    return orders.set_axis(["Customer", "Order date", "Total"], axis=1)


def _media() -> pd.DataFrame:
    from marketbayes import mmm

    rng, weeks = np.random.default_rng(1), pd.date_range("2022-01-03", periods=156, freq="7D")
    table = pd.DataFrame({"Week": weeks, "Promotion": rng.binomial(1, 0.15, len(weeks))})
    sales = 200_000 + 25_000 * table["Promotion"] + 15_000 * np.sin(2 * np.pi * weeks.day_of_year.to_numpy() / 365.25)
    for name, spend, on, alpha, beta in [
        ("TV", 24_000, 0.4, 0.6, 70_000),
        ("Search", 8_000, 0.9, 0.1, 50_000),
        ("Social", 9_000, 0.7, 0.3, 18_000),
    ]:
        table[name] = rng.gamma(4, spend / 4, len(weeks)) * np.repeat(rng.random(len(weeks) // 3) < on, 3)
        sales += beta * mmm.hill(mmm.adstock(table[name], 8, alpha), spend, 1.2)
    return table.assign(Sales=rng.normal(sales, 6000))


def _survey() -> pd.DataFrame:
    from marketbayes import choice

    mean = {"Brand": {"Ours": 0.2, "Leader": 0.6, "Store": -0.8}, "Size": {"Small": -0.5, "Large": 0.5}, "Price": -0.6}
    levels: dict[str, Any] = {"Brand": ["Ours", "Leader", "Store"], "Size": ["Small", "Large"], "Price": range(3, 9)}
    design = choice.design(levels, tasks=12, options=3, versions=10, seed=1)
    sd = {"Brand": 0.9, "Size": 0.6, "Price": 0.3}
    rows = choice.simulate_study(design, mean, sd, 200, signs={"Price": -1}, seed=1).survey.table
    rows = rows.sort_values(["respondent", "task", "option"]).astype({"chosen": int}).rename(columns=str.capitalize)
    return rows[["Respondent", "Task", *levels, "Chosen"]]
