"""A score as a ratio of sums over tasks, and each task's pull on a difference of two such scores."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

NOISE = 1e-12
"""Scores closer than this differ only by rounding."""


class Counts(NamedTuple):
    """One system's numerators and denominators: a row for each task, and perhaps a column for each metric."""

    numerators: Floats
    denominators: Floats

    def take(self, index: object) -> "Counts":
        return Counts(self.numerators[index], self.denominators[index])  # type: ignore[call-overload]

    def score(self) -> Floats:
        return ratio(self.numerators.sum(axis=0), self.denominators.sum(axis=0))


def ratio(numerators: Floats, denominators: Floats) -> Floats:
    """NaN where there is nothing to measure."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(denominators > NOISE, numerators / denominators, np.nan)


def counted(a: Counts, b: Counts) -> NDArray[np.bool_]:
    """Which tasks count towards either score."""
    return (a.denominators > 0) | (b.denominators > 0)


def differing(a: Counts, b: Counts) -> NDArray[np.bool_]:
    """Which tasks the two systems scored differently on."""
    scores = [np.nan_to_num(ratio(*counts), nan=-1.0) for counts in (a, b)]
    return np.asarray(np.abs(scores[0] - scores[1]) > NOISE)


def variance_of_difference(a: Counts, b: Counts) -> Floats:
    """The variance of a − b over samples of tasks, by the delta method."""
    pull_a, pull_b = (
        ratio(c.numerators - c.score() * c.denominators, c.denominators.sum(axis=0)) for c in (a, b)
    )
    return np.asarray(((pull_a - pull_b) ** 2).sum(axis=0))
