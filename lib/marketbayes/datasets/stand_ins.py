"""Simulated stand-ins for the real data sets, with the columns that the chapters use."""

from typing import Any

import numpy as np
import pandas as pd

from marketbayes import choice, clv, mmm


def zakka(given: dict[str, Any]) -> pd.DataFrame:
    """Simulate BG/NBD customers who arrive in Zakka's yearly numbers and seasons."""
    rng, days = np.random.default_rng(1), pd.date_range(given["start"], given["end"])
    season = pd.Series(np.take(given["season"], days.month - 1) / days.days_in_month)
    share_of_year = season / season.groupby(days.year).transform("sum")
    rate = share_of_year * np.take(given["new_customers"], days.year - days.year[0])
    orders = clv.simulate_cohort(
        clv.BGNBD().with_params(**given["purchases"]),
        days.repeat(rng.poisson(rate)),
        end=given["end"],
        spend=clv.GammaGamma().with_params(**given["spend"]),
        seed=1,
    ).orders
    first = orders[~orders["customer"].duplicated()]
    year = first["date"].dt.year - days.year[0]
    orders.loc[first.index, "amount"] *= np.take(given["first_order"], year) / first["amount"].mean()
    return pd.DataFrame(
        {
            "Customer ID": orders["customer"],
            "Date": orders["date"].dt.normalize(),
            "Subtotal": orders["amount"].round(2),
        }
    )


def computer_choice(given: dict[str, Any]) -> pd.DataFrame:
    """Simulate a dual-response study in which everyone answers the same tasks."""
    levels = {"brand": list(given["mean"]["brand"])} | {k: range(1, top + 1) for k, top in given["levels"].items()}
    design = choice.design(levels, tasks=given["tasks"], options=4, seed=1)
    truth = choice.simulate_study(
        design, given["mean"], given["sd"], given["respondents"], signs=given["signs"], seed=1
    )
    rows = truth.survey.table.sort_values(["respondent", "task", "option"], ignore_index=True)
    rows["position"] = np.take(["Top-Left", "Top-Right", "Bottom-Left", "Bottom-Right"], rows["option"] - 1)
    rows = rows.rename(columns={"respondent": "id", "task": "setid", "chosen": "choice"})
    return rows[["id", "setid", "position", *levels, "choice", "buy"]].astype({"choice": int, "buy": int})


def retail_media(given: dict[str, Any]) -> pd.DataFrame:
    """Simulate log sales that peak in the holidays, as the spend does."""
    rng, weeks = np.random.default_rng(1), pd.date_range(given["start"], periods=given["weeks"], freq="7D")
    thanksgivings = pd.date_range(weeks[0], weeks[-1], freq="WOM-4THU")
    holiday = np.zeros(len(weeks))
    for week in weeks.searchsorted(thanksgivings[thanksgivings.month == 11]) - 1:
        holiday[week - 1 : week + 5] = given["holidays"]
    table = pd.DataFrame({"wk_strt_dt": weeks})
    log_sales = given["tau"] + given["trend"] * np.arange(len(weeks)) / 52 + holiday
    for name, (median, spread, peak) in given["spend"].items():
        spend = rng.lognormal(np.log(median), 0.8 * spread, len(weeks)) * np.where(holiday > 0, peak, 1)
        response = mmm.hill(mmm.adstock(spend, 8, given["alpha"]), spend.mean())
        log_sales += given["roas"] * spend.mean() / np.exp(given["tau"]) * response / response.mean()
        table[name] = spend.round(2)
    return table.assign(sales=rng.lognormal(log_sales, given["sigma"]).round(2))
