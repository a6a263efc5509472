import itertools

import marketbayes as mb
import numpy as np
import pandas as pd
import pytest
from marketbayes import choice
from pytest import approx
from scipy import special

MARKET = pd.DataFrame({"brand": ["A", "B"], "size": ["S", "L"], "price": [2, 2]}, ["ours", "rival"])


@pytest.fixture(scope="module")
def given(design):
    """Make a fit for three people from part-worths, with zero for any not named."""
    zeros = {"brand": dict.fromkeys("ABC", 0), "size": dict.fromkeys("SL", 0), "price": 0, "None": 0}
    survey = choice.simulate_study(design.query("version == 1"), zeros, 1, 3, seed=0).survey
    return lambda worths: choice.with_part_worths(
        survey, pd.DataFrame(dict.fromkeys(survey.attributes.terms, 0) | worths, survey.ids)
    )


def test_some_levels_only(given):
    fit = given({"brand=A": 0.5, "brand=B": 0.2, "brand=C": -0.7})
    assert fit.shares(MARKET.assign(brand=["A", "C"]), none=False).loc["ours", "mean"] == approx(0.768525)
    with pytest.raises(mb.DataError, match="The levels are 'A', 'B', 'C'"):
        fit.shares(MARKET.assign(brand=["A", "D"]))


def test_none_is_measured_from_the_mean_price(given):
    assert given({"price": -1}).shares(MARKET[:1]).loc["None", "mean"] == approx(0.5)


def test_an_exploding_ratio(given):
    market = given({"size=L": 1, "price": [-1, -0.5, -0.0001]}).market(MARKET)
    found = market.willingness_to_pay("ours", {"size": "L"})
    assert found["respondent_median"] == approx(2)
    assert found["extrapolated"]
    repriced = market.changed("ours", {"size": "L", "price": 2 + found["median"]})
    assert repriced.shares().loc["ours", "mean"] == approx(market.shares().loc["ours", "mean"])


def test_a_plain_logit_has_its_textbook_properties(given):
    market = given({"price": -2, "brand=A": 1}).market(MARKET)
    share = market.shares().loc["ours", "mean"]
    assert market.elasticities("ours")["mean"].to_numpy() == approx([-4 * (1 - share), 4 * share, 4 * share], rel=1e-3)
    source = market.source_of_share("ours")
    assert source["mean"].to_numpy() == approx(source["fair_share"].to_numpy())
    best = market.best_price("ours", 1).products.iloc[0]
    assert best["price"] - 1 == approx(1 / (2 * (1 - best["share"])), rel=1e-3)


def test_rules_and_segments(given):
    fit = given({"brand=A": [2, -1, 0], "None": -9})
    assert fit.shares(MARKET, rule="first").loc["ours", "mean"] == approx(0.5)
    assert fit.shares(MARKET, segment=[1], none=False).loc["ours", "mean"] == approx(special.expit(2))


@pytest.mark.parametrize("size", [1, 2])
def test_the_best_line_equals_brute_force(fit, size):
    def cost(products):
        return 0.5 + 0.7 * (products["size"] == "L")

    def profit(line):
        offer = pd.DataFrame(line, columns=list(MARKET))
        return fit.shares(pd.concat([offer, MARKET[1:]]), draws=50)["mean"][:size].to_numpy() @ (
            offer["price"] - cost(offer)
        )

    best = max(map(profit, itertools.combinations(itertools.product("AC", "SL", [1, 2, 3]), size)))
    found = fit.market(MARKET[1:], draws=50).best_products({"brand": ["A", "C"]}, cost, size=size)
    assert found.profit()["mean"] == approx(best, rel=1e-5)


def test_shares_are_recovered(truth, fit):
    found = fit.shares(MARKET, level=0.999)
    assert truth.shares(MARKET)["mean"].between(found["lower"], found["upper"]).all()
    assert found["mean"].sum() == approx(1)


def test_a_best_price_at_either_end_is_pointed_out(fit):
    market = fit.market(MARKET, draws=50)
    assert "top of its range" in repr(market.best_price("ours", 2.9))
    cheap = market.best_products({"price": [2.9, 3]}, 0)
    assert cheap.products["price"].item() == 2.9
    assert "bottom of its range" in repr(cheap) and not cheap.at_edge


def test_the_best_price_counts_the_sales_that_your_other_products_lose(given):
    market = given({"price": [-3, -2, -1.5], "brand=A": 1}).market(MARKET)

    def profit(price):
        shares = market.changed("ours", {"price": price}).shares()["mean"]
        return shares["ours"] * (price - 0.5) + shares["rival"] * (2 - 0.2)

    found = market.best_price("ours", 0.5, own={"rival": 0.2})
    price = found.products["price"].item()
    assert found.profit()["mean"] == approx(profit(price))
    assert profit(price) >= max(map(profit, np.linspace(1, 3, 21)))
    assert price > market.best_price("ours", 0.5).products["price"].item() + 0.1
