"""The move that updates every respondent's coefficients at once, each by a Hamiltonian trajectory of their own."""

import numpy as np

from marketbayes.arrays import Array
from marketbayes.choice.fitting.sampler.compiled import acceptance, cholesky, compiled, inverse, precision_of
from marketbayes.choice.fitting.sampler.likelihood import Evaluation, PackedChoices, evaluate

_LEAPFROG_STEPS = 4
_TARGET_ACCEPTANCE = 0.8
_MAX_STEP = 0.6
"""This keeps a trajectory short of half a turn, which would only mirror its start."""


def tuning_rate(sweep: int) -> float:
    """Return the rate of learning at a sweep of the warm-up."""
    return 1 / (2 + sweep / 20)


class Respondents:
    """The respondents' `current` state, and what their move has learned."""

    def __init__(self, choices: PackedChoices, theta: Array, rng: np.random.Generator) -> None:
        self.choices, self.rng = choices, rng
        self.current = evaluate(choices, theta)
        self.step = np.full(theta.shape[1], 0.2)
        self.information = np.eye(len(theta))
        """The typical respondent's negative Hessian, learned in the warm-up."""
        self.mean_theta = np.array(theta, order="C")
        self.mean_gradient = self.current.gradient.copy()
        self.evidence = np.zeros(theta.shape)
        """Each respondent's gradient at zero, if their likelihood were normal with the typical information."""

    def move(self, means: Array, root: Array, rate: float) -> None:
        """Take one trajectory each. `rate` is the rate of learning, and 0 after the warm-up."""
        chance = _move(self.choices, self.current, means, root, self.information, self.step, self.rng)
        if rate:
            self._learn(chance, rate)

    def _learn(self, chance: Array, rate: float) -> None:
        self.step = np.minimum(self.step * np.exp(rate * (chance - _TARGET_ACCEPTANCE)), _MAX_STEP)
        self.mean_theta += rate / 2 * (self.current.theta - self.mean_theta)
        self.mean_gradient += rate / 2 * (self.current.gradient - self.mean_gradient)
        if self.rng.random() < 0.1:  # The curvature costs an evaluation for each coefficient.
            self.information += min(4 * rate, 1) * (self._curvature() - self.information)
        self.evidence = self.information @ self.mean_theta + self.mean_gradient

    def _curvature(self) -> Array:
        """Return the respondents' mean negative Hessian, from differences of the gradient."""
        theta, _, gradient = self.current
        nudges = 0.01 * np.eye(len(theta))[:, :, None]
        changes = [gradient - evaluate(self.choices, theta + nudge).gradient for nudge in nudges]
        hessians = np.array(changes, dtype="f4") / 0.01
        # A few extreme respondents must not set everyone's metric.
        norms = np.sqrt(np.einsum("jkn,jkn->n", hessians, hessians, dtype=float)) + 1e-12
        weights = np.minimum(3 * np.median(norms) / norms, 1)
        mean = hessians @ weights / len(weights)
        values, vectors = np.linalg.eigh((mean + mean.T) / 2)
        return (vectors * np.maximum(values, 0)) @ vectors.T


@compiled
def _move(
    choices: PackedChoices,
    current: Evaluation,
    means: Array,
    root: Array,
    information: Array,
    step: Array,
    rng: np.random.Generator,
) -> Array:
    """Update `current` in place, and return each respondent's chance of acceptance."""
    size, count = current.theta.shape
    precision = precision_of(root)
    whiten = inverse(cholesky(precision + information))
    step = step * rng.uniform(0.7, 1.3)
    momentum = rng.standard_normal(current.theta.shape)

    proposed, deviation = current, current.theta - means
    shrinkage = precision @ deviation  # Minus the gradient of the population's log density.
    start_energy = _energy(current, deviation, shrinkage, momentum)
    _add(momentum, 0.5, step, whiten @ (current.gradient - shrinkage))
    for leap in range(_LEAPFROG_STEPS):
        _add(deviation, 1.0, step, whiten.T @ momentum)
        proposed = evaluate(choices, means + deviation)
        shrinkage = precision @ deviation
        kick = 1.0 if leap < _LEAPFROG_STEPS - 1 else 0.5
        _add(momentum, kick, step, whiten @ (proposed.gradient - shrinkage))
    end_energy = _energy(proposed, deviation, shrinkage, momentum)

    chance = np.empty(count)
    for i in range(count):
        chance[i] = acceptance(start_energy[i] - end_energy[i])
        if rng.random() < chance[i]:
            current.log_likelihood[i] = proposed.log_likelihood[i]
            for k in range(size):
                current.theta[k, i] = proposed.theta[k, i]
                current.gradient[k, i] = proposed.gradient[k, i]
    return chance


@compiled
def _add(total: Array, share: float, step: Array, change: Array) -> None:
    """Add a share of each respondent's step. Numba's own broadcasting would not vectorize."""
    for k in range(len(total)):
        for i in range(len(step)):
            total[k, i] += share * step[i] * change[k, i]


@compiled
def _energy(state: Evaluation, deviation: Array, shrinkage: Array, momentum: Array) -> Array:
    energy = -state.log_likelihood
    for k in range(len(deviation)):
        for i in range(len(energy)):
            energy[i] += (shrinkage[k, i] * deviation[k, i] + momentum[k, i] ** 2) / 2
    return energy
