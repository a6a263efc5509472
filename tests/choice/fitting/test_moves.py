"""Each of the sampler's moves, against a distribution that is known exactly."""

import numpy as np
import pandas as pd
import pytest
from marketbayes import choice
from marketbayes.choice.fitting.sampler import noncentering, population, respondents
from marketbayes.choice.fitting.sampler.chain import Chain, design_scale
from marketbayes.choice.fitting.sampler.likelihood import pack
from marketbayes.choice.models.coding import Coding
from marketbayes.choice.models.priors import Hyperparameters
from marketbayes.inference.draws import diagnostics
from pytest import approx
from scipy import special, stats

ROLES = {"respondent": "respondent", "task": "task", "chosen": "chosen"}


@pytest.mark.parametrize("mean_precision", [0.0, 0.3])
def test_a_joint_move_follows_the_density_that_scipy_gives(mean_precision):
    rng, group = np.random.default_rng(0), np.array([0, 0, 1])
    prior = Hyperparameters(
        rng.normal(size=(2, 3)), rng.uniform(1, 2, (2, 3)), mean_precision, 6.0, 4.0, np.array([1.0, 0.5]), group
    )
    free = np.vstack([np.ones((2, 3)), np.tri(3).T, [1, 1, 0]])
    information, fixed, tilt = np.cov(rng.normal(size=(3, 9))), rng.normal(size=(8, 5)), rng.normal(size=(3, 5))

    def ours(point):
        at = noncentering.approximate(information, *population.unpack(prior, point))
        of_rows, *slopes = noncentering.log_density(at, fixed @ fixed.T, 5, tilt @ fixed.T)
        value, slope = population.log_prior(prior, point, *slopes)
        assert noncentering.fixed_rows(at, fixed[:2], fixed[5:], at.mapping @ fixed) == approx(fixed)
        return value + of_rows + (tilt * (at.mapping @ fixed)).sum(), slope

    def theirs(point):
        means, unscaled, spread = point[:2], point[2:5].T, point[5, :2]
        root = spread[group, None] * unscaled
        mapping = noncentering.approximate(information, means, root).mapping
        people = stats.multivariate_normal(cov=root @ root.T).logpdf((mapping @ fixed - means.T @ fixed[:2]).T)
        value = people.sum() + 5 * np.linalg.slogdet(mapping[:, 2:5])[1] + (tilt * (mapping @ fixed)).sum()
        value += stats.invwishart(6, 4 * np.eye(3)).logpdf(unscaled @ unscaled.T) + [3, 2, 1] @ np.log(
            root.diagonal() / spread[group]
        )
        value += stats.norm(prior.center, prior.precision**-0.5).logpdf(means).sum()
        value += (
            stats.multivariate_normal(cov=unscaled @ unscaled.T / mean_precision).logpdf(means).sum()
            if mean_precision
            else 0
        )
        return value + stats.norm(0, prior.scale).logpdf(spread).sum()

    here, there = free * rng.uniform(0.5, 1.5, (2, 6, 3))
    assert ours(there)[0] - ours(here)[0] == approx(theirs(there) - theirs(here))
    nudges = 1e-6 * np.eye(18).reshape(18, 6, 3) * free
    assert ours(here)[1].ravel() == approx([(theirs(here + by) - theirs(here - by)) / 2e-6 for by in nudges], abs=1e-5)


def from_prior(prior, rng):
    """Draw means and a covariance as the docstring of `Hyperparameters` says, under one of its two kinds of prior."""
    spread = (prior.scale * rng.standard_normal(len(prior.scale)))[prior.group] if len(prior.scale) else np.ones(3)
    covariance = stats.invwishart.rvs(prior.df, np.diag(prior.nu * spread**2), random_state=rng)
    root, noise = np.linalg.cholesky(covariance), rng.standard_normal(prior.center.shape)
    if prior.mean_precision:
        return noise @ root.T / np.sqrt(prior.mean_precision), root
    return prior.center + noise / np.sqrt(prior.precision), root


def summaries(means, root):
    sd = np.linalg.norm(root, axis=1)
    correlation = root[0] @ root[2] / (sd[0] * sd[2])
    return [*np.arctan(means.ravel()), *np.arctan(np.abs(means.ravel())), *np.log(sd), correlation, abs(correlation)]


PRIORS = {
    "half-t": Hyperparameters(
        np.array([[0, 0, -0.7], [0, 0, 0]]),
        np.full((2, 3), 2.0),
        0.0,
        6.0,
        4.0,
        np.array([1, 0.5]),
        np.array([0, 0, 1]),
    ),
    "inverse Wishart": Hyperparameters(
        np.zeros((2, 3)), np.zeros((2, 3)), 0.5, 6.0, 3.0, np.empty(0), np.zeros(3, dtype=int)
    ),
}
COVARIATES = np.array([[1.0, 1, 1], [-1, 0.5, 2]])


@pytest.mark.parametrize("prior", PRIORS.values(), ids=PRIORS)
def test_the_conjugate_draw_leaves_the_prior_as_it_is(prior):
    rng, changes = np.random.default_rng(0), []
    for _ in range(4000):
        means, root = from_prior(prior, rng)
        theta = means.T @ COVARIATES + root @ rng.standard_normal((3, 3))
        drawn = population.unpack(prior, population.draw_population(prior, COVARIATES, theta, root, rng))
        changes.append(np.subtract(summaries(*drawn), summaries(means, root)))
    assert np.abs(np.mean(changes, axis=0) / stats.sem(changes)).max() < 4


@pytest.mark.parametrize("prior", PRIORS.values(), ids=PRIORS)
def test_a_chain_with_no_evidence_draws_from_the_prior(truth, prior):
    survey = truth.survey.split(respondents=[1, 2, 3])[1]
    choices = pack(survey, Coding(np.zeros((len(truth.attributes.terms), 3)), np.zeros(3), ("a", "b", "c")))
    rng = np.random.default_rng(0)
    chain, drawn = Chain(choices, COVARIATES, prior, design_scale(choices), rng), []
    for sweep in range(300):
        chain.sweep(respondents.tuning_rate(sweep))
    # What the warm-up learned may be wrong, at a cost in speed alone.
    chain.respondents.information, chain.respondents.evidence = np.eye(3), rng.normal(size=(3, 3))
    for _ in range(12_000):
        chain.sweep()
        drawn.append(summaries(chain.means, chain.root))
    drawn, exact = np.array(drawn), [summaries(*from_prior(prior, rng)) for _ in range(4000)]
    ess, _ = diagnostics(drawn.T.reshape(drawn.shape[1], 2, -1))
    error = np.sqrt(drawn.var(axis=0) / ess + stats.sem(exact) ** 2)
    assert ess.min() > 400
    assert np.abs((drawn.mean(axis=0) - np.mean(exact, axis=0)) / error).max() < 4


@pytest.mark.parametrize("sign", [0, -1])
def test_respondents_settle_on_the_posterior_that_quadrature_gives(sign):
    tasks = pd.DataFrame({"task": [1, 1, 2, 2, 3, 3], "price": [1, 3, 1, 2, 2, 1], "chosen": [1, 0] * 3})
    copies = pd.DataFrame({"respondent": range(5000)}).merge(tasks, how="cross")
    choices = pack(choice.Survey(copies, **ROLES, linear="price"), Coding(np.eye(1), np.array([sign]), ("price",)))
    people = respondents.Respondents(choices, np.zeros((1, 5000)), np.random.default_rng(0))
    people.step[:] = 0.9  # Steps this long are far from exact, unless the Metropolis test corrects them.
    for _ in range(60):
        people.move(np.full((1, 5000), 0.3), np.array([[1.5]]), 0)
    grid = np.linspace(-10, 10, 20_001)
    slope = sign * np.exp(grid) if sign else grid
    density = stats.norm(0.3, 1.5).pdf(grid) * special.expit(np.outer([-2, -1, 1], slope)).prod(axis=0)
    ranks = np.interp(people.current.theta[0], grid, density.cumsum() / density.sum())
    assert stats.kstest(ranks, "uniform").pvalue > 0.001
