"""What a channel's spend brings: over a window, at a steady level, and in a lift test."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from marketbayes.inference.draws import describe
from marketbayes.io.arguments import within
from marketbayes.mmm.data.lift import LiftTest
from marketbayes.mmm.models.axes import PERIOD, ByDraw
from marketbayes.mmm.results.response import Response
from marketbayes.mmm.results.window import Window


def return_draws(response: Response, periods: range, change: float) -> pd.DataFrame:
    """Return the change in sales over that in spend, by draw, for each channel and each collinear group."""
    media = response.media
    window, totals = Window.past(response, periods)
    spend_change = np.where(totals > 0, totals * change, np.nan)
    sales_change = window.changes(totals, totals * (1 + change))
    found = dict(zip(media.channels, sales_change / spend_change[:, None], strict=True))
    for group in media.collinear:
        members = np.isin(media.channels, group)
        changed = np.where(members, totals * (1 + change), totals)
        joint_spend_change = np.nansum(spend_change[members]) or np.nan
        found[" + ".join(group)] = (window.sales(changed) - window.sales(totals)) / joint_spend_change
    return pd.DataFrame(found).rename_axis(columns="channel")


def carryover(response: Response, channel: str, level: float) -> pd.DataFrame:
    """Summarize a channel's adstock weights by lag."""
    weights = response.channels[response.position_of(channel)].weights
    return describe(weights, pd.RangeIndex(response.lags, name="lag"), level)


def response_curve(response: Response, channel: str, spend: ArrayLike | None, level: float) -> pd.DataFrame:
    """Summarize the sales per period at each steady spend, by default up to the highest on record."""
    position, media = response.position_of(channel), response.media
    amounts = np.linspace(0, media.spend[:, position].max(), 101) if spend is None else np.atleast_1d(spend)
    within("spend", float(np.min(amounts)))

    def sales_without_it() -> ByDraw:
        return response.expected_sales(response.past_level - response.past_effect(position)).mean(axis=PERIOD)

    # The adstock of a steady driver is that driver, since the weights add up to one.
    effect = response.channels[position].effect_at(amounts[:, None] * media.exposure_per_spend[position])
    return describe(response.link.gain(effect, sales_without_it).T, pd.Index(amounts, name="spend"), level)


def expected_lift(response: Response, test: LiftTest) -> ByDraw:
    """Return the test arm's sales less the control arm's, over the periods that were read."""
    paths = test.paths(response.media, response.lags)
    tested, control, real = response.channels[paths.channel].effect(paths.arms)[:, paths.read]
    sales = response.media.table[response.media.sales]
    sales = sales.fillna(sales.iloc[response.known].mean()).to_numpy()
    return response.link.lift(tested, control, real, sales[paths.read, None]).sum(axis=PERIOD)
