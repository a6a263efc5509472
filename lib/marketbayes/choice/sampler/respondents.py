"""The move that updates every respondent's coefficients at once, each by a Hamiltonian trajectory of their own."""

import numpy as np

from marketbayes.arrays import Array
from marketbayes.choice.sampler.compiled import acceptance, cholesky, compiled, inverse, precision_of
from marketbayes.choice.sampler.kernel import Answers, People, logit

_STEPS = 4


def tuning_rate(sweep: int) -> float:
    """Return the rate of learning at a sweep of the warm-up."""
    return 1 / (2 + sweep / 20)


class Respondents:
    """The respondents' state, as `people`, and what their move has learned."""

    def __init__(self, answers: Answers, theta: Array, rng: np.random.Generator) -> None:
        self.answers, self.people, self.rng = answers, logit(answers, theta), rng
        self.step = np.full(theta.shape[1], 0.2)
        self.information = np.eye(len(theta))
        """The typical respondent's negative Hessian, learned in the warm-up."""
        self.typical = np.array([theta, self.people.gradient])
        """Each respondent's mean coefficients and gradient in the warm-up."""
        self.evidence = np.zeros(theta.shape)
        """Each respondent's gradient at zero, if their likelihood were normal with the typical information."""

    def move(self, means: Array, root: Array, tuning: float) -> None:
        """Take one trajectory each. `tuning` is the rate of learning, and 0 after the warm-up."""
        people = self.people
        chance = _move(self.answers, people, means, root, self.information, self.step, self.rng)
        if tuning:
            # The cap keeps a trajectory short of half a turn, which would only mirror its start.
            self.step = np.minimum(self.step * np.exp(tuning * (chance - 0.8)), 0.6)
            self.typical += tuning / 2 * (np.array([people.theta, people.gradient]) - self.typical)
            if self.rng.random() < 0.1:
                self.information += min(4 * tuning, 1) * (self._curvature() - self.information)
            self.evidence = self.information @ self.typical[0] + self.typical[1]

    def _curvature(self) -> Array:
        """Return the respondents' mean negative Hessian, from differences of the gradient."""
        theta, _, gradient = self.people
        nudges = 0.01 * np.eye(len(theta))[:, :, None]
        each = np.array([gradient - logit(self.answers, theta + nudge).gradient for nudge in nudges], dtype="f4") / 0.01
        # A few extreme respondents must not set everyone's metric.
        size = np.sqrt(np.einsum("jkn,jkn->n", each, each, dtype=float)) + 1e-12
        mean = each @ np.minimum(3 * np.median(size) / size, 1) / len(size)
        values, vectors = np.linalg.eigh((mean + mean.T) / 2)
        return vectors * np.maximum(values, 0) @ vectors.T


@compiled
def _move(
    answers: Answers,
    people: People,
    means: Array,
    root: Array,
    information: Array,
    step: Array,
    rng: np.random.Generator,
) -> Array:
    """Update `people` in place, and return each one's chance of acceptance."""
    (size, count), precision = people.theta.shape, precision_of(root)
    whiten = inverse(cholesky(precision + information))
    step, momentum = step * rng.uniform(0.7, 1.3), rng.standard_normal(people.theta.shape)
    end, off = people, people.theta - means
    pull = precision @ off
    energy = _energy(people, off, pull, momentum)
    _add(momentum, 0.5, step, whiten @ (people.gradient - pull))
    for leap in range(_STEPS):
        _add(off, 1.0, step, whiten.T @ momentum)
        end, pull = logit(answers, means + off), precision @ off
        _add(momentum, 1.0 if leap < _STEPS - 1 else 0.5, step, whiten @ (end.gradient - pull))
    after, chance = _energy(end, off, pull, momentum), np.empty(count)
    for i in range(count):
        chance[i] = acceptance(energy[i] - after[i])
        if rng.random() < chance[i]:
            people.value[i] = end.value[i]
            for k in range(size):
                people.theta[k, i], people.gradient[k, i] = end.theta[k, i], end.gradient[k, i]
    return chance


@compiled
def _add(total: Array, share: float, step: Array, change: Array) -> None:
    """Add a share of each respondent's step. Numba's own broadcasting would not vectorize."""
    for k in range(len(total)):
        for i in range(len(step)):
            total[k, i] += share * step[i] * change[k, i]


@compiled
def _energy(people: People, off: Array, pull: Array, momentum: Array) -> Array:
    energy = -people.value
    for k in range(len(off)):
        for i in range(len(energy)):
            energy[i] += (pull[k, i] * off[k, i] + momentum[k, i] ** 2) / 2
    return energy
