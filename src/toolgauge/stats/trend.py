"""Whether a series of measurements lies off zero, and whether it moves as it goes on."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

from toolgauge.stats.ratios import NOISE, Floats


class Effect(NamedTuple):
    """`p` is two-sided, by Student's t."""

    size: float
    p: float


def level(series: Floats) -> Effect:
    """The mean of two or more values."""
    return _effect(float(series.mean()), float(series.var(ddof=1)) / len(series), len(series) - 1)


def change(series: Floats) -> Effect:
    """How far a line fitted to three or more values rises from the first to the last."""
    places = np.linspace(-0.5, 0.5, len(series))
    rise = float(places @ series / (places @ places))
    left = series - series.mean() - rise * places
    return _effect(rise, float(left @ left / (places @ places)) / (len(series) - 2), len(series) - 2)


def _effect(size: float, variance: float, freedom: int) -> Effect:
    return Effect(size, float(2 * stdtr(freedom, -abs(size) / math.sqrt(max(variance, NOISE)))))
