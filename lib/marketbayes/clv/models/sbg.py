"""The family of models of subscribers, and the shifted beta-geometric (Fader and Hardie 2007)."""

import numpy as np

from marketbayes.arrays import Array
from marketbayes.clv.data.rows import Rows
from marketbayes.clv.models.formulas import Formulas, Params
from marketbayes.clv.models.quadrature import periods_stayed
from marketbayes.inference.special import betaln


class RenewalFormulas(Formulas):
    """Subscribers renew or cancel at fixed dates.

    `renewed` is a column of how often each cohort has renewed so far. Results are by cohort and draw.
    """

    wanted = "`clv.SBG()`"

    def retention(self, params: Params, renewed: Array) -> Array:
        """Return the probability of renewing at the next date."""
        raise NotImplementedError

    def survival(self, params: Params, renewed: Array, periods: int) -> Array:
        """Return the probability of renewing at all of the next few dates."""
        raise NotImplementedError

    def renewals(self, params: Params, renewed: Array, periods: float, discount: float) -> Array:
        """Return a subscriber's expected renewals, the k-th of them weighted by `exp(-discount * k)`."""
        raise NotImplementedError

    def draw_cohorts(
        self, params: Params, renewed: Array, active: Array, periods: int, discount: float, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        """Simulate how many remain after some renewal dates, and their discounted renewals along the way."""
        remaining = np.broadcast_to(active, (len(active), params.draws))
        renewals = np.zeros(remaining.shape)
        for k in range(periods):
            remaining = rng.binomial(remaining, self.retention(params, renewed + k))
            renewals += remaining * np.exp(-discount * (k + 1))
        return remaining, renewals


class SBGFormulas(RenewalFormulas):
    """At each renewal date a subscriber cancels with her own θ ~ Beta(alpha, beta)."""

    title = "sBG"
    names = ("alpha", "beta")

    def log_likelihood(self, params: Params, rows: Rows) -> Array:
        """Return the log-likelihood of renewing on x of T dates."""
        alpha, beta = params.pick("alpha", "beta")
        canceled = rows.T - rows.x
        return betaln(alpha + canceled, beta + rows.x) - betaln(alpha, beta)

    def retention(self, params: Params, renewed: Array) -> Array:
        """Return the probability of renewing at the next date."""
        alpha, beta = _posterior(params, renewed)
        return beta / (alpha + beta)

    def survival(self, params: Params, renewed: Array, periods: int) -> Array:
        """Return the probability of renewing at all of the next few dates."""
        alpha, beta = _posterior(params, renewed)
        return np.exp(betaln(alpha, beta + periods) - betaln(alpha, beta))

    def renewals(self, params: Params, renewed: Array, periods: float, discount: float) -> Array:
        """Return a subscriber's expected renewals, the k-th of them weighted by `exp(-discount * k)`."""
        alpha, beta = _posterior(params, renewed)
        if_renews_next = np.array([periods_stayed(alpha[0], cohort + 1, periods, discount) for cohort in beta])
        return self.retention(params, renewed) * np.exp(-discount) * if_renews_next


def _posterior(params: Params, renewed: Array) -> tuple[Array, Array]:
    """Return the beta distribution of θ among those who have renewed so often."""
    return params["alpha"], params["beta"] + renewed
