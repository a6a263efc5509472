"""How media fits saved in older formats become today's."""

from dataclasses import replace

from marketbayes.inference import priors
from marketbayes.io.saved.registry import Fields, from_format_1


def _data(media: Fields) -> Fields:
    """Weeks started on their dates, and no period was screened out."""
    return media | {"week_dates": "start", "trust": (), "incomplete": (), "left_out": ()}


def _fit(fit: Fields) -> Fields:
    """Daily data had the weekly prior on retention."""
    model, media = fit["model"], fit["media"]
    if media.unit != "day":
        return fit
    weekly = priors.beta(3, 3) if model.adstock == "delayed" else priors.beta(1.5, 2.5)
    alpha = dict.fromkeys(media.channels, weekly) | model.priors.given("alpha", media.channels)
    return fit | {"model": replace(model, priors=replace(model.priors, alpha=alpha))}


from_format_1("MediaData", "mmm.data", _data)
from_format_1("Priors", "mmm.priors")
from_format_1("LiftTest", "mmm.lift_test")
from_format_1("MMM", "mmm.model")
from_format_1("MediaFit", "mmm.fit", _fit)
