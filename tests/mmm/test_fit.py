"""Whole fits: what they recover, and what must not change them."""

import warnings
from dataclasses import replace

import marketbayes as mb
import numpy as np
import pandas as pd
import pytest
from marketbayes import mmm, priors
from pytest import approx


def true_roas(weeks, first=3):
    """The ROAS of the spend from week `first` on, in the `weeks` fixture."""
    found = []
    for name, beta in ("tv", 300), ("search", 150):
        spend = np.append(weeks[name], np.zeros(3))
        earlier = np.where(np.arange(len(spend)) < first, spend, 0)
        gain = mmm.hill(mmm.adstock(spend, 4, 0.4), 80) - mmm.hill(mmm.adstock(earlier, 4, 0.4), 80)
        found.append(beta * gain.sum() / spend[first:].sum())
    return np.array(found)


def sd_of(table):
    """The standard deviation that a 90% interval implies."""
    return (table["upper"] - table["lower"]) / 3.29


def assert_recovered(table, truth, precision):
    """The truth is within three standard deviations, and one of those is within a share of the truth."""
    assert np.all(abs(table["mean"] - truth) < 3 * sd_of(table)), table
    assert np.all(sd_of(table) < precision * np.abs(truth)), table


def test_roas_and_parameters_are_recovered(weeks, fit):
    assert_recovered(fit.roas(), true_roas(weeks), 0.2)
    truth = pd.Series({"alpha[tv]": 0.4, "gamma[price]": -20, "sigma": 15})
    assert_recovered(fit.summary().loc[truth.index], truth, 0.15)


def test_holiday_effects_are_recovered(weeks, market):
    # Thursdays and Sundays, so that a holiday put in the next week or the one before is missed.
    holidays = {"Fair": ["2023-03-16", "2023-09-14", "2024-03-14", "2025-01-09"], "Flood": ["2023-06-11", "2024-06-09"]}
    sales = weeks["y"] + 150 * weeks.index.isin([10, 36, 62]) - 100 * weeks.index.isin([22, 74])
    media = market(weeks.assign(y=sales), holidays=holidays)
    fit = mmm.MMM(lags=4, yearly_terms=0).fit(media, seed=1)
    assert_recovered(fit.summary().loc[["gamma[Fair]", "gamma[Flood]"]], [150, -100], 0.15)
    assert_recovered(fit.roas(), true_roas(weeks), 0.2)

    future = pd.DataFrame({"week": pd.date_range("2024-12-30", periods=3, freq="7D"), "tv": 0, "search": 0, "price": 9})
    past_fairs_only = market(media.table, holidays=holidays | {"Fair": holidays["Fair"][:3]})
    bump = fit.predict(future)["mean"] - replace(fit, media=past_fairs_only).predict(future)["mean"]
    assert bump.tolist() == approx([0, fit.summary().loc["gamma[Fair]", "mean"], 0])


def test_effects_that_multiply_are_recovered_under_log_sales(weeks, market):
    def expected_sales(tv, search):
        effects = 0.9 * mmm.hill(mmm.adstock(tv, 4, 0.4), 80) + 0.5 * mmm.hill(mmm.adstock(search, 4, 0.4), 80)
        price = np.append(weeks["price"], np.full(3, weeks["price"].mean()))
        return np.exp(8 - 0.1 * price + effects)

    tv, search = (np.append(weeks[name], np.zeros(3)) for name in ("tv", "search"))
    whole = expected_sales(tv, search)
    lost = np.array([whole - expected_sales(0 * tv, search), whole - expected_sales(tv, 0 * search)])
    sales = whole[:104] * np.random.default_rng(0).lognormal(-(0.02**2) / 2, 0.02, 104)

    media = market(weeks.assign(y=sales), earlier_spend="zero")
    fit = mmm.MMM(lags=4, shape="reach", log_sales=True, yearly_terms=0).fit(media, seed=1)
    assert_recovered(fit.roas(), lost.sum(axis=1) / [tv.sum(), search.sum()], 0.1)
    assert_recovered(fit.summary().loc[["gamma[price]", "sigma"]], [-0.1, 0.02], 0.1)
    assert_recovered(fit.media_share(), 1 - expected_sales(0 * tv, 0 * search)[:104].sum() / whole[:104].sum(), 0.1)


def test_the_benchmark_market_is_recovered(data_file):
    table, truth = mb.read_table(data_file("media_benchmark.csv")), [1.73, 1.64, 1.12, 1.95]
    channels = [name for name in table if name.startswith("x")]
    controls = [name for name in table if name not in ("date", "y", *channels)]
    media = mmm.MediaData(table, date="date", sales="y", channels=channels, controls=controls, earlier_spend="zero")
    fit = mmm.MMM().fit(media, seed=1)
    roas = fit.roas(level=0.99)
    assert ((roas["lower"] < truth) & (truth < roas["upper"])).all()
    # The prior's intervals would hold the truth too.
    assert mmm.check(fit).loc["learning", "passed"]


def test_seeds_units_and_order_change_nothing(weeks, market, fit):
    assert fit.roas().equals(fit.model.fit(market(weeks.sample(frac=1, random_state=0)), seed=1).roas())
    cents = fit.model.fit(
        market(weeks.assign(**{name: weeks[name] * 100 for name in ("tv", "search", "y", "price")})), seed=1
    )
    assert cents.roas().to_numpy() == approx(fit.roas().to_numpy(), rel=0.03)
    # The data would swamp a prior that depended on the units. Its own draws have no sampling error to hide in.
    in_cents, in_dollars = (fit.model.prior(one.media, draws=40, seed=1) for one in (cents, fit))
    assert in_cents.roas().to_numpy() == approx(in_dollars.roas().to_numpy(), rel=1e-9)
    assert in_cents.fitted().to_numpy() == approx(100 * in_dollars.fitted().to_numpy(), rel=1e-9)
    assert not in_dollars.roas().equals(fit.model.prior(fit.media, draws=40, seed=2).roas())


def test_exposure_at_a_steady_price_changes_nothing(weeks, market, fit):
    other = fit.model.fit(market(weeks.assign(views=weeks["tv"] * 250), exposure={"tv": "views"}), seed=1)
    assert other.roas().to_numpy() == approx(fit.roas().to_numpy(), rel=0.03)
    # ROAS alone would be the same if the exposure were ignored.
    assert other.params["K[tv]"] == approx(250 * fit.params["K[tv]"], rel=0.1)
    by_views, by_spend = (fit.model.prior(one.media, draws=40, seed=1) for one in (other, fit))
    assert by_views.response_curve("tv").to_numpy() == approx(by_spend.response_curve("tv").to_numpy(), rel=1e-9)


def test_unknown_sales_leave_the_likelihood(weeks, market, fit):
    other = fit.model.fit(market(weeks.assign(y=weeks["y"].mask(weeks.index % 10 == 5))), seed=1)
    assert other.roas()["mean"].to_numpy() == approx(fit.roas()["mean"].to_numpy(), rel=0.1)
    assert other.params["sigma"] == approx(15, rel=0.25)
    assert other.params["sigma"] == approx(fit.params["sigma"], rel=0.1)
    assert set(fit.dates) - set(mmm.pointwise_log_likelihood(other).index) == set(weeks["week"][5::10])
    # Their spend still carries over, so the hidden sales are predicted about as well as the noise allows.
    misses = other.fitted()["mean"][weeks["week"][5::10]].to_numpy() - weeks["y"][5::10].to_numpy()
    assert np.sqrt(np.mean(misses**2)) < 1.75 * 15


def test_collinear_channels_get_a_joint_roas(weeks, market):
    media = market(weeks.assign(radio=2 * weeks["tv"]), channels=["tv", "radio", "search"])
    assert "'tv', 'radio' move together" in repr(media)
    roas = mmm.MMM(lags=4, shape="reach").fit(media, seed=1).roas()
    width = roas["upper"] - roas["lower"]
    assert width["tv + radio"] < width["tv"] / 3
    assert roas.loc["tv + radio", "mean"] == approx((roas.loc["tv", "mean"] + 2 * roas.loc["radio", "mean"]) / 3)
    assert_recovered(roas.loc["tv + radio"], true_roas(weeks)[0] / 3, 0.1)


@pytest.mark.parametrize(("periods", "frequency"), [(36, "MS"), (104, "D")])
def test_other_calendars(weeks, market, tmp_path, periods, frequency):
    table = weeks[:periods].assign(week=pd.date_range("2021-01-01", periods=periods, freq=frequency))
    fit = mmm.MMM(lags=3).fit(market(table), seed=1)
    assert ("Sunday" in fit.baseline.names) == (frequency == "D")
    assert_recovered(fit.roas().loc["tv"], true_roas(table, first=2)[0], 0.2)
    fit.save(tmp_path / "fit.nc")
    plans = [one.optimize(300, 3) for one in (fit, mb.load(tmp_path / "fit.nc"))]
    assert plans[0].schedule.equals(plans[1].schedule)
    assert list(plans[0].schedule.index) == list(pd.date_range("2021-01-01", periods=periods + 3, freq=frequency)[-3:])


def test_greedy_priors_are_pointed_out(weeks, market):
    rng = np.random.default_rng(0)
    spend = pd.DataFrame(rng.gamma(4, 0.05 * weeks["y"].mean() / 4, (104, 20))).add_prefix("c")
    media = market(weeks.join(spend), channels=list(spend))
    assert mmm.MMM().prior(media, seed=0).media_share()["upper"] < 0.5
    greedy = mmm.MMM(priors=mmm.Priors(roi=priors.gamma(4, 4 / 1.8)))
    with pytest.raises(UserWarning, match=r"about 1[78]\d% of sales"), warnings.catch_warnings(action="error"):
        greedy.fit(media, seed=1)


def test_what_would_give_nonsense_is_refused(weeks, market, known):
    with pytest.raises(mb.DataError, match="Rename the column"):
        market(weeks.rename(columns={"tv": "baseline"}), channels=["baseline"])
    with pytest.raises(mb.DataError, match="`rho`"):
        mmm.MMM().with_params(market(), alpha=0.5, K=4, S=1, beta=10, rho=3)
    with pytest.raises(mb.DataError, match="needs a posterior"):
        mmm.prior_and_posterior(known([1, 2, 3]))
    with pytest.raises(mb.DataError, match="dict by name"):
        mmm.compare({})


def test_a_lift_test_moves_and_narrows_the_answer(weeks, fit):
    test = mmm.LiftTest("search", dict.fromkeys(weeks["week"][40:48], 0), lift=0, se=1)
    before = fit.lift(test)
    # A test as precise as the fit pulls it halfway, and halves its variance.
    sd = sd_of(before)
    measured = replace(test, lift=before["mean"] + 2 * sd, se=sd)
    after = replace(fit.model, lift_tests=[measured]).fit(fit.media, seed=1).lift(test)
    assert after["mean"] == approx(before["mean"] + sd, abs=0.2 * sd)
    assert sd_of(after) == approx(sd / np.sqrt(2), rel=0.2)
