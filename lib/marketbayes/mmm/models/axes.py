"""The axes of the arrays in a media mix model.

Data come by period and channel, as in the user's table. Whatever is computed from draws ends in period and draw, so
that a parameter by draw broadcasts against it. Code counts those two axes from the end, which leaves the front free
for others: the arms of a lift test, a grid of budgets, or markets.
"""

from collections.abc import Mapping
from typing import TypeAlias

from marketbayes.arrays import Array

CHANNEL = 0
"""Where totals and parameters by channel have that axis."""
PERIOD = -2
DRAW = -1

ByDraw: TypeAlias = Array
ByPeriod: TypeAlias = Array
ByChannel: TypeAlias = Array
ByPeriodAndDraw: TypeAlias = Array
ByPeriodAndChannel: TypeAlias = Array
ByChannelAndDraw: TypeAlias = Array

PARAMETER_AXES: Mapping[str, tuple[str, ...]] = {
    "alpha": ("channel",),
    "theta": ("channel",),
    "K": ("channel",),
    "S": ("channel",),
    "beta": ("channel",),
    "sigma": (),
    "tau": (),
    "gamma": ("term",),
    "rho": (),
}
"""The axes that each parameter has in a posterior, after chain and draw."""

Draws: TypeAlias = dict[str, Array]
"""Arrays of draws, by the name of their parameter."""
