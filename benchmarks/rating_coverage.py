"""How often the 95% intervals of ratings hold the truth, in simulated studies of two methods.

python benchmarks/rating_coverage.py
"""

import numpy as np

from toolgauge.stats.crossed import Ratings

STUDIES, TASKS, TRUE_MEAN = 2000, 50, 3
TASK_SD, RATER_SD, RATER_BY_METHOD_SD, NOISE_SD = 0.7, 0.4, 0.2, 0.6


def simulated(rng: np.random.Generator, harshness: np.ndarray, missing: float) -> np.ndarray:
    raters = len(harshness)
    effects = rng.normal(0, TASK_SD, (TASKS, 1)) + harshness + rng.normal(0, RATER_BY_METHOD_SD, raters)
    table = np.clip(np.round(TRUE_MEAN + effects + rng.normal(0, NOISE_SD, (TASKS, raters))), 1, 5)
    return np.where(rng.random(table.shape) < missing, np.nan, table)


def main() -> None:
    rng = np.random.default_rng(0)
    print("raters  missing  mean held  difference held  mean held if raters are ignored")
    for raters in (2, 3, 5, 10):
        for missing in (0.0, 0.3):
            held = np.zeros(3)
            for _ in range(STUDIES):
                harshness = rng.normal(0, RATER_SD, raters)
                a, b = (Ratings(simulated(rng, harshness, missing)) for _ in range(2))
                mean, difference = a.estimate(), a.minus(b)
                tasks_only = mean._replace(parts=mean.parts[:1])
                cases = ((mean, TRUE_MEAN), (difference, 0), (tasks_only, TRUE_MEAN))
                held += [abs(found.value - truth) <= (found.half_width() or 0) for found, truth in cases]
            print("{:6}  {:7.0%}  {:9.1%}  {:15.1%}  {:9.1%}".format(raters, missing, *held / STUDIES))


if __name__ == "__main__":
    main()
