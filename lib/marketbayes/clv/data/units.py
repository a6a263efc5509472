"""Units of time."""

from marketbayes.errors import DataError
from marketbayes.io.dates import DAYS

UNITS = (*DAYS, "period")
"""A period has no length, so it converts to no other unit."""


def length_in(fit_unit: str, unit: str) -> float:
    """Return the length of one `unit`, measured in a fit's unit."""
    if unit == fit_unit:
        return 1.0
    if unit not in DAYS or fit_unit not in DAYS:
        raise DataError(
            f"The fit's time is in {fit_unit}s, and {unit}s cannot be converted to those: a period has "
            f"no length. Give the customers a `unit` of day, week, month or year."
        )
    return DAYS[unit] / DAYS[fit_unit]
