"""The models of subscribers."""

from dataclasses import dataclass

from marketbayes.clv.data.subscribers import checked_subscribers
from marketbayes.clv.fitting.training import Training, on_renewals
from marketbayes.clv.model.base import Model
from marketbayes.clv.models.sbg import SBGFormulas
from marketbayes.io.saved.registry import storable


class RenewalModel(Model):
    """A model of subscribers who renew or cancel at fixed dates."""

    def _training(self, data: object) -> Training:
        return on_renewals(checked_subscribers(data))


@storable("clv.sbg", ["priors"])
@dataclass(frozen=True, kw_only=True)
class SBG(RenewalModel, SBGFormulas):
    """At each renewal date a subscriber cancels with her own θ ~ Beta(alpha, beta).

    It is fitted to `Subscribers`. For a whole number of periods ahead, `predict` gives each cohort's
    expected `renewals` and those `remaining`; `actual` bounds the number who will really remain.

    Parameters
    ----------
    priors : dict, optional
        Replacements for the default priors, by parameter name.
    """
