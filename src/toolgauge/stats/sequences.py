"""An interval for a paired difference that may be looked at after every task.

It is the normal-mixture confidence sequence, used with an estimated variance as in Waudby-Smith and others,
"Time-uniform central limit theory and asymptotic confidence sequences". The delta method gives the variance
of a difference of ratios. Being asymptotic, it starts at FIRST_LOOK tasks and pads the variance.
"""

import math
from typing import NamedTuple

from toolgauge.stats.paired import ALPHA
from toolgauge.stats.ratios import Counts, counted, variance_of_difference

FIRST_LOOK = 20
_TIGHTEST_AT = 100


class Bounds(NamedTuple):
    value: float
    low: float
    high: float


def always_valid_interval(a: Counts, b: Counts, alpha: float = ALPHA) -> Bounds | None:
    """Bounds on a − b for one metric, or None while either side has nothing to measure."""
    value = float(a.score() - b.score())
    if math.isnan(value):
        return None
    tasks = int(counted(a, b).sum())
    if tasks < FIRST_LOOK:
        return Bounds(value, min(value, -1.0), max(value, 1.0))
    variance, critical = float(variance_of_difference(a, b)), _critical_value(tasks, alpha)
    # The padding is that of tasks which one side gets wholly right and the other wholly wrong. A sample
    # short of such tasks understates the gap and its variance at once, so the side away from 0 gets more.
    near, far = (critical * math.sqrt(variance + imagined / tasks**2) for imagined in (1, 3))
    low = value - (near if value > near else far)
    high = value + (near if value < -near else far)
    return Bounds(value, max(low, min(value, -1.0)), min(high, max(value, 1.0)))


def _critical_value(tasks: int, alpha: float) -> float:
    """What stands for 1.96: about 3.0 at 100 tasks, and 3.5 at 5,000."""
    evidence = -2 * math.log(alpha)
    scaled = tasks * (evidence + math.log(evidence + 1)) / _TIGHTEST_AT
    return math.sqrt((scaled + 1) / scaled * (math.log(scaled + 1) + evidence))
