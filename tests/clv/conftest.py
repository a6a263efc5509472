import pytest
from marketbayes import clv


@pytest.fixture(scope="session")
def simulated():
    """Simulate two years of a cohort, and summarize it with exact times."""

    def simulate(population, size, seed, spend=None):
        cohort = clv.simulate_cohort(population, size, start="2020-01-01", end="2021-12-31", spend=spend, seed=seed)
        options = {"amount": "amount"} if spend else {}
        roles = {"customer": "customer", "date": "date", "end": "2021-12-31", "unit": "week", "exact_times": True}
        return cohort, clv.summarize(cohort.orders, **roles, **options)

    return simulate
