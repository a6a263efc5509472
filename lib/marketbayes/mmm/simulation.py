"""The simulated market of Jin et al. (2017)."""

from dataclasses import replace

import numpy as np
import pandas as pd

from marketbayes.io.arguments import within
from marketbayes.mmm.data.media import MAX_PERIODS, MediaData
from marketbayes.mmm.fit import MediaFit
from marketbayes.mmm.model import MMM
from marketbayes.mmm.models.priors import Priors

_LAGS = 13

PAPER_MODEL = MMM(adstock="delayed", lags=_LAGS, trend=False, yearly_terms=0, ar=False, priors=Priors.paper())
"""The model that the paper's market follows, with the paper's priors."""

_CHANNELS = pd.DataFrame(
    {"alpha": [0.6, 0.8, 0.8], "theta": [5, 3, 4], "K": 0.2, "S": [1, 2, 2], "beta": [0.8, 0.6, 0.3]},
    index=["media_1", "media_2", "media_3"],
)


def simulate_market(weeks: int = 104, seed: int | None = None) -> MediaFit[MMM]:
    """Simulate the paper's market: three channels with delayed adstock, and a price.

    Spend is a yearly wave plus noise, scaled to lie between 0 and 1. The price is autoregressive around zero.

    Parameters
    ----------
    weeks
        How many weeks have sales. Twelve more before them are given as `earlier_spend`.
    seed
        The same seed gives the same market.

    Returns
    -------
    MediaFit
        The true values, which answer every question that a fit does. Its `media` holds the simulated data.
    """
    within("weeks", weeks, 5, MAX_PERIODS, whole=True)
    rng, before = np.random.default_rng(seed), _LAGS - 1
    week = np.arange(weeks + before)
    season = np.sin(2 * np.pi * week / 52)
    noise = 1.6 * np.sqrt(3) * rng.uniform(-1, 1, (len(week), len(_CHANNELS)))  # Its standard deviation is 1.6.
    spend = season[:, None] + noise
    table = pd.DataFrame((spend - spend.min(axis=0)) / np.ptp(spend, axis=0), columns=_CHANNELS.index)
    price = 0.13 * rng.standard_normal(len(week))
    for t in week[1:]:
        price[t] = 0.6 * price[t - 1] + 0.8 * price[t]
    table = table.assign(week=pd.date_range(end="2024-12-30", periods=len(week), freq="7D"), price=price, sales=np.nan)
    media = MediaData(
        table[before:],
        date="week",
        sales="sales",
        channels=list(_CHANNELS.index),
        controls=["price"],
        earlier_spend=table[:before],
    )
    truth = PAPER_MODEL.with_params(media, **_CHANNELS.to_dict(), tau=4, gamma={"price": -0.5}, sigma=0.05)
    return replace(truth, media=truth.simulate(int(rng.integers(2**31))))
