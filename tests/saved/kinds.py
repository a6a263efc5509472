"""A small fit of each kind, and a decision from it. As a script, it prints the decisions of a folder of fits."""

import json
import sys
from pathlib import Path

import marketbayes as mb
import numpy as np
import pandas as pd
from marketbayes import choice, clv, mmm

PRODUCTS = pd.DataFrame({"brand": ["A", "B"], "size": ["S", "L"], "price": [1, 2]})


def customers():
    buying = clv.BGNBD().with_params(r=1, alpha=20, a=1, b=4, unit="week")
    paying = clv.GammaGamma().with_params(p=5, q=4, gamma=20)
    orders = clv.simulate_cohort(buying, 60, start="2018-01-01", end="2023-12-31", spend=paying, seed=0).orders
    orders["customer"] = orders["customer"].map("{:04}".format)
    found = clv.summarize(
        orders,
        customer="customer",
        date="date",
        amount="amount",
        end="2022-12-31",
        holdout_end="2023-12-31",
        unit="week",
    )
    return found.join(pd.DataFrame({"region": np.resize(["east", "west"], len(found))}, found.table.index))


def media_fit():
    rng, weeks = np.random.default_rng(0), pd.date_range("2023-01-02", periods=44, freq="7D")
    table = pd.DataFrame(rng.gamma(2, 10, (44, 3)), columns=["tv", "search", "price"]).assign(week=weeks)
    table = table.assign(views=table["tv"] * 9, y=rng.normal(300 + table["tv"] + 2 * table["search"], 10))
    extras = {"exposure": {"tv": "views"}, "holidays": {"Easter": ["2023-04-09"]}, "earlier_spend": table[:4]}
    media = mmm.MediaData(table[4:], date="week", sales="y", channels=["tv", "search"], controls=["price"], **extras)
    test = mmm.LiftTest("tv", {weeks[20]: 0}, lift=-20, se=10)
    return mmm.MMM(lags=3, priors=mmm.Priors(roi={"tv": mmm.roi_between(0.5, 3)}), lift_tests=[test]).fit(media, seed=1)


def aged_customers():
    found = customers()
    return found.join(pd.DataFrame({"age": 30 + np.arange(len(found)) % 23}, found.table.index))


def log_sales_fit():
    rng, weeks = np.random.default_rng(1), pd.date_range("2023-01-01", periods=60, freq="7D")
    table = pd.DataFrame(rng.gamma(2, 10, (60, 2)), columns=["tv", "search"]).assign(week_ending=weeks)
    table["y"] = rng.normal(300 + table["tv"] + 2 * table["search"], 10)
    table.loc[30, "y"] = np.nan
    holidays = {"Thanksgiving": ["2023-11-23"], "Fair": ["2023-05-03", "2024-02-28"]}
    media = mmm.MediaData(table, date="week_ending", sales="y", channels=["tv", "search"], holidays=holidays)
    test = mmm.LiftTest("tv", {weeks[20]: 40}, control={weeks[20]: 0}, lift=30, se=10, read_until=weeks[22])
    return mmm.MMM(adstock="delayed", lags=3, shape="reach", log_sales=True, lift_tests=[test]).fit(media, seed=1)


def daily_prior():
    rng, days = np.random.default_rng(2), pd.date_range("2024-01-01", periods=120)
    table = pd.DataFrame(rng.gamma(2, 10, (120, 2)), columns=["tv", "search"]).assign(day=days)
    table["y"] = rng.normal(300 + table["tv"] + 2 * table["search"], 10)
    media = mmm.MediaData(table, date="day", sales="y", channels=["tv", "search"], earlier_spend="zero")
    return mmm.MMM().prior(media, draws=40, seed=1)


def survey_with_none():
    rows = survey().table.drop(columns="buy").assign(none=False)
    declines = rows[rows["chosen"]].assign(none=True, brand=None, size=None, price=np.nan)
    declines["chosen"] = (declines["respondent"] + declines["task"]) % 4 == 0
    rows["chosen"] &= (rows["respondent"] + rows["task"]) % 4 != 0
    rows.loc[rows["task"] == 1, "size"] = None
    rows = pd.concat([rows, declines], ignore_index=True)
    rows["region"] = np.where(rows["respondent"] % 3, "east", "west")
    rows["respondent"] = rows["respondent"].map("r{:02}".format)
    roles = {"respondent": "respondent", "task": "task", "chosen": "chosen", "none": "none", "keep": ["age"]}
    described = {"categorical": ["brand", "size"], "linear": ["price"], "covariates": ["region"]}
    return choice.Survey(rows, **roles, **described, partial_profiles=True)


def survey():
    design = choice.design({"brand": ["A", "B"], "size": ["S", "L"], "price": [1, 2, 3]}, tasks=8, options=3, seed=0)
    mean = {"brand": {"A": 0.5, "B": -0.5}, "size": {"S": -0.5, "L": 0.5}, "price": -1, "None": 0}
    rows = choice.simulate_study(design, mean, 0.5, 20, seed=0).survey.table
    roles = {"respondent": "respondent", "task": "task", "chosen": "chosen", "buy": "buy", "covariates": ["age"]}
    return choice.Survey(
        rows.assign(age=rows["respondent"] % 7), **roles, categorical=["brand", "size"], linear=["price"]
    )


MAKERS = {
    "ParetoNBD": lambda: clv.ParetoNBD(purchase_covariates=["region"]).fit(customers(), seed=1),
    "BGNBD": lambda: clv.BGNBD(priors={"r": mb.priors.gamma(2, 2)}).fit(customers(), seed=1),
    "MBGNBD": lambda: clv.MBGNBD().with_params(r=1, alpha=5, a=1, b=3, unit="day"),
    "GammaGamma": lambda: clv.GammaGamma().fit(customers(), method="mle"),
    "BGBB": lambda: clv.BGBB().fit(clv.by_period(customers()), seed=1),
    "SBG": lambda: clv.SBG().fit(clv.Subscribers([500, 400, 340, 300], "year"), seed=1),
    "CustomerFit": lambda: clv.draw_customers(MAKERS["MBGNBD"](), customers(), draws=20, seed=1),
    "MMM": media_fit,
    "PooledLogit": lambda: choice.PooledLogit().fit(survey(), seed=1),
    "HierarchicalLogit": lambda: choice.HierarchicalLogit(signs={"price": -1}, order={"size": ["S", "L"]}).fit(
        survey(), seed=1
    ),
    "NumericCovariate": lambda: clv.BGNBD(purchase_covariates=["age"], dropout_covariates=["region"]).fit(
        aged_customers(), seed=1
    ),
    "CustomerFitWithCovariates": lambda: clv.draw_customers(
        MAKERS["NumericCovariate"](), aged_customers(), draws=20, seed=1
    ),
    "LogSales": log_sales_fit,
    "DailyPrior": daily_prior,
    "NoneOption": lambda: choice.HierarchicalLogit(prior=choice.InverseWishart()).fit(survey_with_none(), seed=1),
    "GivenPartWorths": lambda: choice.with_part_worths(survey(), MAKERS["PooledLogit"]().part_worths()),
}


def decide(fit):
    if isinstance(fit, mmm.MediaFit):
        found = [fit.roas(), fit.optimize(100, 3).allocation, *map(fit.lift, fit.model.lift_tests)]
    elif isinstance(fit, choice.ChoiceFit):
        found = [fit.shares(PRODUCTS), fit.score(fit.survey), fit.importances()]
    elif isinstance(fit, clv.CustomerFit):
        found = [clv.tracking(fit.population, fit.customers, 4), fit.draws("alive").mean()]
    else:
        one = pd.DataFrame({"x": [2], "t_x": 3, "T": 4, "mean_spend": 30, "region": "west", "age": 40})
        found = [fit.predict(None if isinstance(fit.model, clv.SBG) else clv.Customers(one, fit.unit), 5)]
    return np.concatenate([np.ravel(part) for part in [*found, fit.params[:5]]]).tolist()


def more(fit):
    """Answers that depend on how terms were coded and ordered, and on the priors."""
    if isinstance(fit, mmm.MediaFit):
        again = fit.model.prior(fit.media, draws=40, seed=1)
        found = [fit.decomposition(), fit.predict(fit.media.table[-3:])["mean"], again.params]
    elif isinstance(fit, choice.ChoiceFit):
        found = [fit.shares(PRODUCTS, population=True, draws=20), fit.shares(PRODUCTS, segment={"age": 3})]
    elif isinstance(fit, clv.CustomerFit):
        found = [clv.simulation_check(fit, "holdout", draws=10, seed=1).counts().table()["mean"]]
    else:
        found = [fit.params]
    return np.concatenate([np.ravel(part) for part in found]).tolist()


if __name__ == "__main__":
    print(json.dumps({kind: decide(mb.load(Path(sys.argv[1]) / f"{kind}.nc")) for kind in MAKERS}))
