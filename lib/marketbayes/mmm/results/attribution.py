"""Where past sales came from: the baseline, or a channel."""

from collections.abc import Iterator

import pandas as pd

from marketbayes.inference.draws import describe
from marketbayes.mmm.models.axes import DRAW, PERIOD, ByDraw, ByPeriodAndDraw
from marketbayes.mmm.results.response import Response


def _sources(response: Response) -> Iterator[tuple[str, ByPeriodAndDraw]]:
    """Yield the baseline's sales and each channel's, one at a time to bound memory."""
    baseline = response.expected_sales(response.past_baseline)
    yield "baseline", baseline
    sales_per_effect = response.link.sales_per_effect(response.past_media_effect, baseline)
    for position, channel in enumerate(response.media.channels):
        yield channel, sales_per_effect * response.past_effect(position)


def decomposition(response: Response) -> pd.DataFrame:
    """Return the mean sales from each source, by date."""
    return pd.DataFrame({name: sales.mean(axis=DRAW) for name, sales in _sources(response)}, index=response.dates)


def contributions(response: Response, periods: range, level: float) -> pd.DataFrame:
    """Summarize each source's total over some periods, with its mean share."""
    rows = slice(periods.start - response.first, periods.stop - response.first)
    totals = pd.DataFrame({name: sales[rows].sum(axis=PERIOD) for name, sales in _sources(response)})
    shares = totals.div(totals.sum(axis=1), axis=0).mean()
    return describe(totals.to_numpy(), totals.columns, level).assign(share=shares)


def media_share(response: Response) -> ByDraw:
    """Return the share of the observed sales that would go if all media's effects did."""
    sales = response.observed[response.known]
    effect = response.past_media_effect[response.known - response.first]
    lost = -response.link.gain(-effect, lambda: sales[:, None])
    return lost.sum(axis=PERIOD) / sales.sum()
