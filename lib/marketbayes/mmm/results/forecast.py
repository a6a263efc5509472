"""Sales by date, with their noise: fitted values, forecasts, scenarios and simulations."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.errors import DataError
from marketbayes.inference.draws import describe, interval
from marketbayes.io.tables import among
from marketbayes.mmm.data import periods
from marketbayes.mmm.data.media import MediaData
from marketbayes.mmm.models.axes import DRAW, PERIOD, ByPeriod, ByPeriodAndChannel, ByPeriodAndDraw
from marketbayes.mmm.models.transforms import lag_matrix
from marketbayes.mmm.results.response import Response


@dataclass(frozen=True, eq=False)
class Forecast:
    """Expected and simulated sales under a checked table of spend and controls by date."""

    inputs: pd.DataFrame
    expected: ByPeriodAndDraw
    actual: ByPeriodAndDraw
    extrapolated: ByPeriod

    def table(self, level: float) -> pd.DataFrame:
        """Summarize it by date."""
        table = _sales_table(self.expected, self.actual, self.inputs.index, level)
        return table.assign(extrapolated=self.extrapolated)


def project(response: Response, future: pd.DataFrame, seed: int) -> Forecast:
    """Forecast the periods of a table, with the carryover and the last error of those before."""
    media = response.media
    start, table = periods.future(media, response.lags, future)
    inputs, drivers = _read_drivers(media, table)
    paths = np.vstack([response.paths(start, start), drivers])
    errors = response.noise.forecast(response.errors, start, len(inputs), np.random.default_rng(seed))
    level = response.baseline(inputs) + response.media_effect(paths) + errors.mean
    return Forecast(
        inputs,
        expected=response.link.expected_sales(level, errors.variance),
        actual=response.link.sales(level + errors.deviation),
        extrapolated=_extrapolated(paths, response.paths(0, len(media)), response.lags),
    )


def _read_drivers(media: MediaData, table: pd.DataFrame) -> tuple[pd.DataFrame, ByPeriodAndChannel]:
    """Return the checked table and its drivers. Exposure that it lacks is bought at the average past price."""
    given = [name for name in media.exposure.values() if among(table.columns, name)]
    table = media.read(table, [*media.channels, *given, *media.controls])
    bought = table[list(media.channels)].to_numpy() * media.exposure_per_spend
    drivers = [table[name] if name in given else bought[:, m] for m, name in enumerate(media.drivers)]
    return table, np.column_stack(drivers)


def _extrapolated(paths: ByPeriodAndChannel, seen: ByPeriodAndChannel, lags: int) -> ByPeriod:
    """Mark the periods in which a channel passes its highest period on record, or its highest run of `lags`."""

    def run_totals(drivers: ByPeriodAndChannel) -> ByPeriodAndChannel:
        return lag_matrix(drivers.T, lags).sum(axis=-1).T

    def passes(planned: ByPeriodAndChannel, record: ByPeriodAndChannel) -> ByPeriod:
        return np.asarray((planned[lags - 1 :] > record.max(axis=0) * (1 + 1e-9)).any(axis=1))

    return passes(paths, seen) | passes(run_totals(paths), run_totals(seen))


def _sales_table(expected: Array, actual: Array, index: pd.Index, level: float) -> pd.DataFrame:
    """Summarize expected and simulated sales, each by row and draw."""
    table = describe(expected.T, index, level)
    if expected.shape[DRAW] > 1:
        table["actual_lower"], table["actual_upper"] = interval(actual, level, axis=DRAW)
    return table


def fitted(response: Response, level: float, seed: int) -> pd.DataFrame:
    """Summarize the sales of the modeled periods, beside those `observed`."""
    center = response.past_level
    errors = response.noise.sigma * np.random.default_rng(seed).standard_normal(center.shape)
    table = _sales_table(response.expected_sales(center), response.link.sales(center + errors), response.dates, level)
    table.insert(0, "observed", response.observed[response.first :])
    return table


def scenarios(response: Response, plans: Mapping[str, pd.DataFrame], level: float, seed: int) -> pd.DataFrame:
    """Summarize the total of each plan's forecast, and its gain over the first. All get the same noise."""
    if not isinstance(plans, Mapping) or not plans:
        raise DataError('Give the scenarios as a dict of tables by name, such as {"usual": table, "new": other}.')
    forecasts = [project(response, plan, seed) for plan in plans.values()]
    if not all(one.inputs.index.equals(forecasts[0].inputs.index) for one in forecasts):
        raise DataError("All scenarios must cover the same dates.")

    index, channels = pd.Index(list(plans), name="scenario"), list(response.media.channels)
    expected = np.array([one.expected.sum(axis=PERIOD) for one in forecasts])
    actual = np.array([one.actual.sum(axis=PERIOD) for one in forecasts])
    table = _sales_table(expected, actual, index, level)
    table.insert(0, "spend", [one.inputs[channels].to_numpy().sum() for one in forecasts])
    gain = describe((expected - expected[0]).T, index, level).add_prefix("gain_").rename(columns={"gain_mean": "gain"})
    return table.join(gain).assign(extrapolated=[one.extrapolated.any() for one in forecasts])


def simulate_sales(response: Response, seed: int) -> ByPeriod:
    """Simulate the modeled periods from the first draw, owing nothing to the observed sales. Earlier ones are NaN."""
    media = response.media
    sales = np.full(len(media), np.nan)
    unseen = replace(response, media=media.with_sales(sales.copy()))
    sales[response.first :] = project(unseen, media.table.iloc[response.first :], seed).actual[:, 0]
    return sales
