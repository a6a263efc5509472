"""Sales under spend that has not happened: forecasts and scenarios."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.errors import DataError
from marketbayes.inference.draws import describe, interval
from marketbayes.io.tables import among
from marketbayes.mmm.response import Response
from marketbayes.mmm.transforms import lag_matrix

if TYPE_CHECKING:
    from marketbayes.mmm.fit import MediaFit


def project(fit: MediaFit, future: pd.DataFrame, seed: int) -> tuple[pd.DataFrame, Array, Array, Array]:
    """Return the checked table, expected and simulated sales by period and draw, and what is extrapolated."""
    media, response, lags = fit.media, Response(fit), fit.lags
    start, table = fit.future(future)
    given = [name for name in media.exposure.values() if among(table.columns, name)]
    table = media.read(table, [*media.channels, *given, *media.controls])
    bought = table[list(media.channels)].to_numpy() * media.exposure_per_spend
    x = np.column_stack([table[name] if name in given else bought[:, m] for m, name in enumerate(media.drivers)])
    path = np.vstack([media.driven(start + 1 - lags, start), x])
    level = response.baseline(table) + sum(response.effect(m, path[:, m]) for m in response.channels)

    # The last known error fades into the forecast, and each period adds noise of its own.
    (known, errors), rho, sigma = response.errors, response.rho, response.sigma
    last = np.flatnonzero(known < start)[-1:]
    fade = rho ** (start + np.arange(len(table))[:, None] - known[last]) if len(last) else np.zeros_like(level)
    level = level + fade * errors[last].sum(axis=0)
    noise = sigma * np.random.default_rng(seed).standard_normal(level.shape)
    noise[0] *= np.sqrt(1 - fade[0] ** 2)
    for t in range(1, len(noise)):
        noise[t] = rho * noise[t - 1] + np.sqrt(1 - rho**2) * noise[t]
    expected, actual = level, level + noise
    if fit.model.log_sales:
        expected, actual = np.exp(level + sigma**2 * (1 - fade**2) / 2), np.exp(actual)

    seen = media.driven(1 - lags, len(media))
    runs, seen_runs = (lag_matrix(values.T, lags).sum(axis=2).T for values in (path, seen))
    beyond = (x > seen.max(axis=0) * (1 + 1e-9)) | (runs[lags - 1 :] > seen_runs.max(axis=0) * (1 + 1e-9))
    return table, expected, actual, beyond.any(axis=1)


def sales_table(expected: Array, actual: Array, index: pd.Index, level: float) -> pd.DataFrame:
    """Summarize expected and simulated sales, each by row and draw."""
    table = describe(expected.T, index, level)
    if expected.shape[1] > 1:
        table["actual_lower"], table["actual_upper"] = interval(actual, level, axis=1)
    return table


def scenarios(fit: MediaFit, plans: Mapping[str, pd.DataFrame], level: float, seed: int) -> pd.DataFrame:
    """Do the work of `MediaFit.scenarios`."""
    if not isinstance(plans, Mapping) or not plans:
        raise DataError('Give the scenarios as a dict of tables by name, such as {"usual": table, "new": other}.')
    tables, expected, actual, beyond = zip(*(project(fit, plan, seed) for plan in plans.values()), strict=True)
    if not all(table.index.equals(tables[0].index) for table in tables):
        raise DataError("All scenarios must cover the same dates.")
    index, totals = pd.Index(list(plans), name="scenario"), np.sum(expected, axis=1)
    table = sales_table(totals, np.sum(actual, axis=1), index, level)
    table.insert(0, "spend", [plan[list(fit.media.channels)].to_numpy().sum() for plan in tables])
    gain = describe((totals - totals[0]).T, index, level).add_prefix("gain_").rename(columns={"gain_mean": "gain"})
    return table.join(gain).assign(extrapolated=np.any(beyond, axis=1))
