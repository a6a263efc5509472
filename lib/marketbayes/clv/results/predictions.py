"""What customers will do, under each family of models."""

from functools import partial
from typing import Any

import numpy as np

from marketbayes.arrays import Array
from marketbayes.clv.data.histories import Histories
from marketbayes.clv.data.rows import Rows
from marketbayes.clv.data.scorer import Options
from marketbayes.clv.models.gamma_gamma import SpendFormulas
from marketbayes.clv.models.population import Population
from marketbayes.clv.models.purchasing import PurchaseFormulas
from marketbayes.clv.models.sbg import RenewalFormulas
from marketbayes.clv.results.fits import purchase_rows
from marketbayes.clv.results.renewals import predict_renewals
from marketbayes.clv.results.scoring import Scoring
from marketbayes.io.arguments import within


def predict(population: Population[Any], customers: object, horizon: float | None, options: Options) -> Any:
    """Return the table of predictions that the model's family makes."""
    match population.model:
        case PurchaseFormulas():
            return _purchases(population, horizon, options).of(customers)
        case SpendFormulas():
            return _spend(population, options).of(customers)
        case RenewalFormulas():
            return predict_renewals(population, customers, horizon, options)
    raise NotImplementedError(f"{population.model.title} belongs to no family that makes predictions.")


def _purchases(population: Population[PurchaseFormulas], horizon: float | None, options: Options) -> Scoring:
    within("horizon", horizon, 0, 1e9)
    model, length = population.model, float(horizon or 0)
    rng = np.random.default_rng(options.seed)

    def quantities(rows: Rows) -> dict[str, Array]:
        params = population.individual(rows)
        p_alive = model.p_alive(params, rows)
        found = {
            "p_alive": p_alive,
            "p_buy": p_alive * model.p_buy(params, rows, length),
            "purchases": p_alive * model.purchases(params, rows, length, 0.0),
        }
        if options.actual:
            found["actual"] = model.draw_future(params, rows, length, rng)
        return found

    return Scoring(
        rows_of=partial(purchase_rows, population),
        quantities=quantities,
        draws=population.draws,
        unit=population.unit,
        options=options,
        covariates=population.covariates,
        has_intervals=population.draws > 1,
    )


def _spend(population: Population[SpendFormulas], options: Options) -> Scoring:
    model, params = population.model, population.params
    rng = np.random.default_rng(options.seed)

    def quantities(rows: Rows) -> dict[str, Array]:
        found = {"spend": model.mean_spend(params, rows)}
        if options.actual:
            found["actual"] = rng.gamma(model.amount_shape(params), model.draw_scale(params, rows, rng))
        return found

    return Scoring(
        rows_of=Histories.spend_rows,
        quantities=quantities,
        draws=population.draws,
        unit=population.unit,
        options=options,
        uses_spend=True,
        has_intervals=population.draws > 1,
    )
