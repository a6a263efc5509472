"""A model laid over one market's data: its baseline terms, its priors and the Stan program's input."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.errors import DataError
from marketbayes.inference import priors
from marketbayes.inference.priors import Prior
from marketbayes.io.arguments import listed
from marketbayes.io.dates import DAY
from marketbayes.io.tables import refuse
from marketbayes.mmm.data import MediaData
from marketbayes.mmm.priors import default_retention
from marketbayes.mmm.transforms import adstock_weights, hill, lag_matrix

if TYPE_CHECKING:
    from marketbayes.mmm.model import MMM

MAX_TERMS = 200
_WEEKDAYS = ("Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


def baseline_terms(model: MMM, media: MediaData, table: pd.DataFrame) -> pd.DataFrame:
    """Return the columns whose weighted sum, with tau, is the baseline on the dates of a table."""
    when, terms = table.index, {}
    if model.trend:
        terms["trend"] = (when - media.table.index[0]) / DAY / 365.25
    for k in range(1, model.yearly_terms + 1):
        phase = 2 * np.pi * k * when.day_of_year / 365.25
        terms[f"sin_{k}"], terms[f"cos_{k}"] = np.sin(phase), np.cos(phase)
    if media.unit == "day":
        terms |= {name: when.day_of_week == k for k, name in enumerate(_WEEKDAYS, 1)}
    found = pd.concat([media.regressors(table), pd.DataFrame(terms, index=when, dtype=float)], axis=1)
    if found.columns.has_duplicates:
        raise DataError(
            f"Two baseline terms are named {listed(found.columns[found.columns.duplicated()])}. Rename one."
        )
    return found


class Problem:
    """What sampling needs, whether from the posterior or from the prior."""

    def __init__(self, model: MMM, media: MediaData) -> None:
        self.model, self.media, self.lags = model, media, model.lags_for(media)
        self.first = media.first_modeled(self.lags)
        sales = media.table[media.sales]
        self.known = np.flatnonzero(sales.notna() & (np.arange(len(media)) >= self.first))
        if len(self.known) < 5 or sales.iloc[self.known].nunique() == 1:
            raise DataError(
                f"Column {media.sales!r} needs at least 5 {media.unit}s of known, varying sales after the first "
                f"{self.first}, which only feed the carryover. Use fewer `lags`, or pass `earlier_spend`."
            )
        seen = sales.iloc[self.known]
        if model.log_sales:
            refuse(
                seen <= 0, seen, "is not positive", "Leave it blank if unknown, or use `log_sales=False`.", media.unit
            )
        self.y = np.log(seen.to_numpy()) if model.log_sales else seen.to_numpy()
        self.sales = sales.fillna(seen.mean()).to_numpy()
        self.spend = media.spend[self.first :].sum(axis=0)
        self.peak = media.driven(1 - self.lags, len(media)).max(axis=0)
        idle = (self.spend == 0) | ~media.driven(self.first, len(media)).any(axis=0)
        if idle.any():
            raise DataError(
                f"{listed(np.array(media.channels)[idle])} ran only in the first {self.first} {media.unit}s, "
                "which only feed the carryover. Pass `earlier_spend`, or leave it out."
            )
        self.terms = baseline_terms(model, media, media.table)
        if self.terms.shape[1] > MAX_TERMS:
            raise DataError(f"The baseline has {self.terms.shape[1]} terms, past the limit of {MAX_TERMS}.")

    @cached_property
    def channel_priors(self) -> dict[str, list[Prior]]:
        """Each channel's priors on `alpha`, `K`, `S` and `size`, which is its ROI or its beta."""
        given, channels, x = self.model.priors, self.media.channels, self.media.driven(0, len(self.media))
        typical = x.sum(axis=0) / (x > 0).sum(axis=0) / self.peak
        mean_roi = given.media_share * np.abs(self.sales[self.first :]).sum() / self.spend.sum()
        roi, beta = given.given("roi", channels), given.given("beta", channels)
        if both := [name for name in roi if name in beta]:
            raise DataError(f"{listed(both)} has a prior on both `roi` and `beta`. Give one.")
        retention = default_retention(self.model.adstock, self.media.unit)
        found = {
            "alpha": dict.fromkeys(channels, retention) | given.given("alpha", channels),
            "K": {c: priors.lognormal(k, 0.7) for c, k in zip(channels, typical, strict=True)}
            | given.given("K", channels),
            "S": dict.fromkeys(channels, priors.gamma(7, 5.5)) | given.given("S", channels),
            "size": dict.fromkeys(channels, priors.gamma(1, 1 / mean_roi)) | roi | beta,
        }
        return {name: list(by_channel.values()) for name, by_channel in found.items()}

    @cached_property
    def on_roi(self) -> Array:
        """Whether each channel's size prior is on its ROI."""
        return ~np.isin(self.media.channels, list(self.model.priors.given("beta", self.media.channels)))

    @cached_property
    def noise_prior(self) -> tuple[Prior, int]:
        """The prior on sigma raised to a power, and that power."""
        given = self.model.priors
        return (
            (given.noise_variance, 2) if given.noise_variance else (given.noise or priors.half_normal(self.y.std()), 1)
        )

    @cached_property
    def baseline_prior(self) -> tuple[Array, Array]:
        """The mean of tau and the gammas, and the matrix that takes standard normals to their deviations."""
        given, terms, spread = self.model.priors, self.terms.iloc[self.known], self.y.std()
        scale = terms.std(ddof=0).where(terms.nunique() > 1, self.terms.std(ddof=0)).replace(0, 1)
        gammas = {name: priors.normal(0, spread / scale[name]) for name in terms} | given.given("gamma", list(terms))
        if self.model.log_sales:
            tau = priors.normal(self.y.mean() + np.log1p(-given.media_share), 1 + spread)
        else:
            tau = priors.normal(self.y.mean() * (1 - given.media_share), abs(self.y.mean()) / 2 + spread)
        mean, sd = np.array([(prior.a, prior.b) for prior in (given.tau or tau, *gammas.values())]).T
        uncenter = np.eye(len(mean))
        if not given.tau:
            uncenter[0, 1:] = -terms.mean()
        return uncenter @ mean, uncenter * sd

    @cached_property
    def rows(self) -> tuple[Array, Array]:
        """Lagged drivers by channel and row, as shares of the peak, and each row's weight in the ROI.

        ROI is that of all the modeled periods' spend: the response through the last carryover, less the
        response that earlier spend alone would have given. Under log sales, periods count by their sales.
        """
        lags, media = self.lags, self.media
        x = (media.driven(self.first + 1 - lags, len(media) + lags - 1) / self.peak).T
        without = np.pad(x[:, : lags - 1], ((0, 0), (0, lags - 1)))
        lagged = [lag_matrix(path, lags)[:, lags - 1 :] for path in (x, without) if path.size]
        weight = np.append(self.sales[self.first :], np.full(lags - 1, self.sales.mean()))
        weight = weight if self.model.log_sales else np.ones(len(weight))
        return np.concatenate(lagged, axis=1), np.append(weight, -weight[: lags - 1]) / self.spend[:, None]

    def draw_prior(self, n: int, rng: np.random.Generator) -> dict[str, Array]:
        """Draw the Stan program's variables from the prior."""
        model, (lagged, weight) = self.model, self.rows
        drawn = {name: np.column_stack([p.sample(rng, n) for p in each]) for name, each in self.channel_priors.items()}
        size, (noise, power) = drawn.pop("size"), self.noise_prior
        drawn["sigma"] = noise.sample(rng, n) ** (1 / power)
        drawn["coefficients"] = rng.standard_normal((n, self.terms.shape[1] + 1))
        if model.shape == "reach":
            del drawn["S"]
        if model.adstock == "delayed":
            drawn["theta"] = rng.uniform(0, self.lags - 1, size.shape)
        if model.ar:
            wide = rng.normal(0, 0.5, 2 * n + 20)
            drawn["rho"] = wide[np.abs(wide) < 1][:n, None]
        lag_weights, slope = (
            adstock_weights(self.lags, drawn["alpha"], drawn.get("theta")),
            drawn.get("S", size * 0 + 1),
        )
        per_beta = np.column_stack(
            [
                weight[m] @ hill(lagged[m] @ lag_weights[:, m].T, drawn["K"][:, m], slope[:, m])
                for m in range(len(lagged))
            ]
        )
        beta = np.where(self.on_roi, size / per_beta, size)
        return drawn | {"beta": beta, "roi": beta * per_beta}

    @property
    def K_max(self) -> Array:
        """The upper bound of each K, which only a beta prior has."""
        return np.array([1 if prior.family == "beta" else np.inf for prior in self.channel_priors["K"]])

    def in_user_units(self, drawn: dict[str, Array]) -> dict[str, Array]:
        """Turn the Stan program's variables, with any leading axes, into those of a fit."""
        mean, root = self.baseline_prior
        linear = mean + drawn["coefficients"] @ root.T
        found: dict[str, Array] = {
            name: drawn[name] for name in ("alpha", "theta", "K", "S", "beta", "sigma") if name in drawn
        }
        found |= {"K": drawn["K"] * self.peak, "tau": linear[..., 0], "gamma": linear[..., 1:]}
        return found | ({"rho": drawn["rho"][..., 0]} if "rho" in drawn else {})
