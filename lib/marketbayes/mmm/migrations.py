"""How media fits saved in older formats become today's."""

from dataclasses import replace

from marketbayes.inference import priors
from marketbayes.io.saved.registry import Fields, from_format_1
from marketbayes.mmm.data.media import MediaData
from marketbayes.mmm.model import MMM
from marketbayes.mmm.models.baseline import Baseline, Harmonic, Regressor, Term, Trend, Weekday


def _data(media: Fields) -> Fields:
    """Weeks started on their dates, and no period was screened out."""
    return media | {"week_dates": "start", "trust": (), "incomplete": (), "left_out": ()}


def _fit(fit: Fields) -> Fields:
    model, media = fit["model"], fit["media"]
    return fit | {"model": _with_old_retention(model, media), "baseline": _old_baseline(model, media)}


def _with_old_retention(model: MMM, media: MediaData) -> MMM:
    """Daily data had the weekly prior on retention."""
    if media.unit != "day":
        return model
    weekly = priors.beta(3, 3) if model.adstock == "delayed" else priors.beta(1.5, 2.5)
    alpha = dict.fromkeys(media.channels, weekly) | model.priors.given("alpha", media.channels)
    return replace(model, priors=replace(model.priors, alpha=alpha))


def _old_baseline(model: MMM, media: MediaData) -> Baseline:
    """The terms were not stored. This is the rule that chose them, which must not follow `choose_baseline`."""
    terms: list[Term] = [Regressor(name) for name in (*media.controls, *media.holidays)]
    if model.trend:
        terms.append(Trend("trend", media.table.index[0], 365.25))
    for k in range(1, model.yearly_terms + 1):
        terms += [Harmonic(f"sin_{k}", "sin", k, 365.25), Harmonic(f"cos_{k}", "cos", k, 365.25)]
    if media.unit == "day":
        names = ("Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
        terms += [Weekday(name, number) for number, name in enumerate(names, 1)]
    return Baseline(tuple(terms))


from_format_1("MediaData", "mmm.data", _data)
from_format_1("Priors", "mmm.priors")
from_format_1("LiftTest", "mmm.lift_test")
from_format_1("MMM", "mmm.model")
from_format_1("MediaFit", "mmm.fit", _fit)
