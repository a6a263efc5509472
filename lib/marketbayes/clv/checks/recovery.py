"""Whether draws for simulated customers recover their true traits."""

import pandas as pd

from marketbayes.clv.fit import CustomerFit
from marketbayes.io.labels import rows_for
from marketbayes.io.tables import numbers, require


def q_values(fit: CustomerFit, truth: pd.DataFrame) -> pd.DataFrame:
    """Return the share of each customer's draws that fall below her true rates.

    If the model and the sampler are right, these are uniform across customers.

    Parameters
    ----------
    fit
        Draws for simulated customers.
    truth
        Their true rates by customer id, as in `Cohort.truth`.
    """
    ids = fit.customers.table.index
    truth = require(rows_for(ids, truth, "table of true rates", "customer"), fit.rates, "table of true rates")
    below = {name: (fit.draws(name) < numbers(truth[name])).mean(axis=0) for name in fit.rates}
    return pd.DataFrame(below, index=ids)
