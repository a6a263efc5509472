"""The search for an efficient design. A version is an array of level numbers by task, option and attribute."""

import math

import numpy as np

from marketbayes.arrays import Array
from marketbayes.choice.data.profiles import Levels, Prohibitions, all_codes
from marketbayes.errors import DataError
from marketbayes.io.arguments import listed

_MOST_PROFILES = 2_000_000
_MOST_PASSES = 6
_RIDGE = 0.05
"""Keeps the information of a version invertible, though it has too few tasks to estimate everything."""
_BALANCE_WEIGHT = 0.02


def level_codes(size: int) -> Array:
    """Return level codes whose mean square is the identity, when the levels are shown equally."""
    from scipy.linalg import helmert

    return helmert(size).T * np.sqrt(size)


def information(coded: Array) -> Array:
    """Return the logit's information at zero part-worths, for coded options on the last two axes."""
    centered = coded - coded.mean(axis=-2, keepdims=True)
    return centered.swapaxes(-1, -2) @ centered / coded.shape[-2]


class RandomTasks:
    """Draws tasks of different, allowed profiles, once it has checked that the prohibitions leave enough."""

    def __init__(self, levels: Levels, prohibitions: Prohibitions, options: int, rng: np.random.Generator) -> None:
        self.options, self.rng = options, rng
        self.sizes = np.array([len(values) for values in levels.values()])
        self.is_free = np.ones(len(levels), dtype=bool)
        for rule in prohibitions.rules:
            self.is_free[list(rule)] = False
        # Only the attributes that some rule names need their combinations listed. The rest are drawn freely.
        combinations = all_codes(np.where(self.is_free, 1, self.sizes).tolist(), _MOST_PROFILES)
        self.allowed = combinations[~prohibitions.broken(combinations)]

        count = len(self.allowed) * math.prod(self.sizes[self.is_free].tolist())
        if count < options:
            raise DataError(f"Only {count} profiles are allowed, too few for {options} different options in a task.")
        for k, (name, values) in enumerate(levels.items()):
            if self.is_free[k]:
                continue
            never = [values[level] for level in np.setdiff1d(np.arange(len(values)), self.allowed[:, k])]
            if never:
                raise DataError(f"`prohibit` rules out every profile with {name!r} at {listed(never)}.")

    def draw(self, tasks: int) -> Array:
        """Draw a version."""
        return np.array([self._task() for _ in range(tasks)])

    def _task(self) -> list[tuple[int, ...]]:
        profiles: list[tuple[int, ...]] = []
        while len(profiles) < self.options:
            constrained = self.allowed[self.rng.integers(len(self.allowed))]
            profile = tuple(np.where(self.is_free, self.rng.integers(self.sizes), constrained))
            if profile not in profiles:
                profiles.append(profile)
        return profiles


class CoordinateExchange:
    """Improves one version after another, remembering the information and level counts so far.

    The levels of all attributes are also numbered in one run, in which each attribute starts at its `offset`.
    """

    def __init__(self, sizes: list[int], prohibitions: Prohibitions, rng: np.random.Generator) -> None:
        from scipy.linalg import block_diag

        self.prohibitions, self.rng = prohibitions, rng
        self.offset = np.cumsum([0, *sizes[:-1]])
        self.attribute_of = np.repeat(range(len(sizes)), sizes)
        self.coding = block_diag(*map(level_codes, sizes))
        effects = self.coding.shape[1]
        self.earlier_information = np.zeros((effects, effects))
        self.counts = np.zeros(sum(sizes))

    def _coded(self, profiles: Array) -> Array:
        return self.coding[profiles + self.offset].sum(axis=-2)

    def improve(self, version: Array) -> Array:
        """Improve a version, and return it with its tasks and options shuffled."""
        tasks, options, _ = version.shape
        identity = np.eye(len(self.earlier_information))
        # What the earlier versions have too much of counts against this one, so the whole evens out.
        surplus = self.earlier_information - np.linalg.eigvalsh(self.earlier_information)[0] * identity
        surplus_in_versions = np.trace(surplus) / len(surplus) / tasks
        total = information(self._coded(version)).sum(axis=0) + surplus / max(1, surplus_in_versions)
        total += _RIDGE * identity
        self.counts += np.bincount((version + self.offset).ravel(), minlength=len(self.counts))
        for _ in range(_MOST_PASSES):
            made = [self._revise(version[task], total, _BALANCE_WEIGHT / tasks) for task in self.rng.permutation(tasks)]
            if not any(made):
                break
        self.earlier_information += information(self._coded(version)).sum(axis=0)
        return self.rng.permutation(version)[:, self.rng.permutation(options)]

    def _revise(self, task: Array, total: Array, balance: float) -> int:
        """Make the best single change or swap within a task until none helps. Return how many were made.

        The task and the `total` information are updated in place.
        """
        options, attributes = task.shape
        # A change gives one option any level of any attribute.
        option, new_level = np.indices((options, len(self.counts))).reshape(2, -1)
        changed = self.attribute_of[new_level]
        changes = np.arange(len(option))
        # A swap trades one attribute's levels between two options.
        one, other = (np.repeat(pair, attributes) for pair in np.triu_indices(options, 1))
        swapped = np.arange(len(one)) % attributes
        swaps = len(changes) + np.arange(len(one))

        for made in range(task.size):
            candidates = np.repeat(task[None], len(changes) + len(swaps), axis=0)
            candidates[changes, option, changed] = new_level - self.offset[changed]
            candidates[swaps, one, swapped] = task[other, swapped]
            candidates[swaps, other, swapped] = task[one, swapped]

            other_tasks = total - information(self._coded(task))
            score = self._log_determinant_gain(candidates, other_tasks)
            old_level = self.offset[changed] + task[option, changed]
            added_imbalance = self.counts[new_level] - self.counts[old_level] + 1
            score[changes] -= np.where(new_level != old_level, 2 * balance * added_imbalance, 0)
            score[self._is_ruled_out(candidates)] = -np.inf

            best = int(score.argmax())
            unchanged = task[0, 0]  # This change gives the first option the level that it has.
            if score[best] <= score[unchanged] + 1e-6:
                return made
            np.subtract.at(self.counts, task + self.offset, 1)
            task[:] = candidates[best]
            np.add.at(self.counts, task + self.offset, 1)
            total[:] = other_tasks + information(self._coded(task))
        return task.size

    def _log_determinant_gain(self, candidates: Array, other_tasks: Array) -> Array:
        """Return what each candidate task adds to the log determinant of the other tasks' information."""
        options = candidates.shape[1]
        coded = self._coded(candidates)
        coded -= coded.mean(axis=1, keepdims=True)
        # The determinant lemma leaves one small determinant, of options by options, for each candidate.
        leverage = coded @ np.linalg.inv(other_tasks) @ coded.swapaxes(1, 2) / options
        return np.linalg.slogdet(np.eye(options) + leverage)[1]

    def _is_ruled_out(self, candidates: Array) -> Array:
        """Mark the candidate tasks that show a profile twice, or a prohibited one."""
        equal_pairs = (candidates[:, :, None] == candidates[:, None]).all(axis=3).sum(axis=(1, 2))
        return (equal_pairs > candidates.shape[1]) | self.prohibitions.broken(candidates).any(axis=1)
