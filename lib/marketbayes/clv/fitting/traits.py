"""Each customer's own λ and μ under Pareto/NBD, sampled by the Stan program."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from marketbayes.clv.data.rows import Rows
from marketbayes.clv.models.formulas import Params
from marketbayes.clv.models.pareto import draw_alive
from marketbayes.clv.models.poisson import Traits
from marketbayes.inference import stan
from marketbayes.inference.draws import MAX_DIVERGENT, MAX_R_HAT, diagnostics

if TYPE_CHECKING:
    from cmdstanpy import CmdStanMCMC


def sample_in_stan(
    params: Params, rows: Rows, warmup: int, draws: int, rng: np.random.Generator
) -> tuple[Traits, CmdStanMCMC]:
    """Return the traits by chain, draw and customer, given one value of each parameter, and the run itself."""
    x, t_x, age = rows.x[:, 0], rows.t_x[:, 0], rows.T[:, 0]
    data = {"N": len(rows), "x": x, "t_x": t_x, "T": age} | {name: value.item() for name, value in params.items()}
    run = stan.sample("pareto_nbd", data, rng, iter_warmup=warmup, iter_sampling=draws, save_warmup=True, sig_figs=6)
    rate, dropout = stan.by_chain(run, "lambda"), stan.by_chain(run, "mu")
    return Traits(rate, dropout, draw_alive(rate, dropout, age - t_x, rng)), run


def stan_failure(traits: Traits, run: CmdStanMCMC) -> str:
    """Say why a run cannot be trusted, or nothing. Among thousands of R-hats, a few pass the limit by chance."""
    by_scalar = np.moveaxis(np.concatenate([traits.rate, traits.dropout], axis=2), 2, 0)
    _, r_hat = diagnostics(by_scalar)
    divergent = stan.divergent(run)
    if divergent <= MAX_DIVERGENT and np.quantile(r_hat, 0.95) <= MAX_R_HAT and r_hat.max() <= 1.1:
        return ""
    return (
        f"Stan did not converge: {(r_hat > MAX_R_HAT).mean():.0%} of the R-hats are above {MAX_R_HAT} and "
        f"{divergent:.1%} of the transitions diverged. Use more `draws`, or `draw_customers`."
    )
