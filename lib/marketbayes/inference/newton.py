"""The maximum of a smooth log density with a handful of parameters."""

from collections import deque
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from marketbayes.arrays import Array

Objective = Callable[[Array], tuple[float, Array, Array]]
"""A log density at one point, its gradient, and a positive semidefinite guess at its curvature."""


class Peak(NamedTuple):
    """Where a climb ended, and whether that is a true interior maximum."""

    point: Array
    value: float
    curvature: Array
    interior: bool


class _Secant(NamedTuple):
    """A step that was taken, and how much the gradient fell along it."""

    step: Array
    fall: Array


def maximize(objective: Objective, start: Array, far: float = 12) -> Peak:
    """Climb to the nearest maximum, or give up once a coordinate has gone `far` from the start.

    Newton's method, on the objective's guess at its curvature as corrected by the last few steps (BFGS). With a
    statistical model's information as the guess, it takes far fewer steps than SciPy's general methods.
    """
    point, radius = start, 2.0
    value, gradient, information = objective(start)
    secants: deque[_Secant] = deque(maxlen=2)
    for _ in range(1000):
        # The damping keeps a step within the radius, and fades with the gradient.
        damping = np.linalg.norm(gradient) / radius + 1e-12 * information.trace() + 1e-30
        curvature = _bfgs_updated(information + damping * np.eye(len(start)), secants)
        step = np.linalg.solve(curvature, gradient)
        longest = np.abs(step).max()
        if longest < 1e-4 or np.abs(point - start).max() > far:
            break
        step /= max(1, longest)
        new_value, new_gradient, new_information = objective(point + step)
        if not new_value > value:
            radius = min(radius, longest, 1) / 2
            secants.clear()
            continue
        if step @ (gradient - new_gradient) > 1e-3 * step @ curvature @ step > 1e-20:
            secants.append(_Secant(step, gradient - new_gradient))
        point, value, gradient, information = point + step, new_value, new_gradient, new_information
        radius = min(2 * radius, 2 if longest > 1 else 1e6)

    differences = [gradient - objective(point + step)[1] for step in 1e-4 * np.eye(len(start))]
    curvature = np.array(differences) / 1e-4
    curvature = (curvature + curvature.T) / 2
    # On a ridge that climbs forever the curvature fades with the gradient, and Newton's step stays long.
    # Far along it, rounding can fake a curvature, but not the information.
    if np.linalg.eigvalsh(curvature)[0] > 1e-3 and np.linalg.eigvalsh(information)[0] > 1e-5:
        step = np.linalg.solve(curvature, gradient)
        if np.abs(step).max() < 0.01:
            return Peak(point + step, float(value + gradient @ step / 2), curvature, True)
    return Peak(point, value, curvature, False)


def _bfgs_updated(curvature: Array, secants: Iterable[_Secant]) -> Array:
    for step, fall in secants:
        predicted = curvature @ step
        curvature += np.outer(fall, fall / (step @ fall)) - np.outer(predicted, predicted / (step @ predicted))
    return curvature
