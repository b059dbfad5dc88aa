"""Checks the error rates of `compare`, `--until-decided` and the gates on simulated systems.

    python benchmarks/decision_coverage.py [--repeats 1000]

The truth is a population of tasks, and each repeat draws a suite from it. Exits with 1 if a rate misses
its target by more than three standard errors of the simulation: with sixty rates, two would be chance.
"""

import argparse
import math
import sys

import numpy as np

from toolgauge.analysis.sequential import look, next_look
from toolgauge.stats.bounds import one_sided_limits
from toolgauge.stats.paired import ALPHA, holm, paired_differences
from toolgauge.stats.ratios import Counts
from toolgauge.stats.sequences import always_valid_interval

METRICS = ("micro F1", "accuracy", "mean similarity", "F1, whole replies lost")
POPULATION = 400_000
HORIZON = 2_000


def population(rng: np.random.Generator) -> list[Counts]:
    """Three equal systems and a weaker one, on tasks that vary in size and difficulty."""
    size = rng.choice(np.arange(1, 9), POPULATION, p=[0.2, 0.15, 0.2, 0.2, 0.1, 0.08, 0.04, 0.03])
    ease = rng.normal(1.8, 1.2, POPULATION) - 0.1 * size
    steady = rng.binomial(size, 1 / (1 + np.exp(-ease)))
    ones = np.ones(POPULATION)
    systems = []
    for handicap, lost in ((0, 0.1), (0, 0.1), (0, 0.1), (0.6, 0.2)):
        skill = 1 / (1 + np.exp(handicap - ease))
        hits, wrong = rng.binomial(size, skill), rng.poisson(0.7 * size * (1 - skill))
        kept = rng.random(POPULATION) > lost
        numerators = [2 * hits, (hits == size) & (wrong == 0), rng.beta(6 * skill, 4), 2 * steady * kept]
        denominators = [size + hits + wrong, ones, ones, size + steady * kept]
        systems.append(Counts(*(np.column_stack(part).astype(float) for part in (numerators, denominators))))
    return systems


def suite(systems: list[Counts], tasks: int, rng: np.random.Generator) -> list[Counts]:
    rows = rng.integers(POPULATION, size=tasks)
    return [system.take(rows) for system in systems]


def column(systems: list[Counts], metric: int) -> list[Counts]:
    return [system.take((slice(None), metric)) for system in systems]


def fixed_size(drawn: list[Counts], truth: np.ndarray, seed: int) -> list[np.ndarray]:
    found = {(d.a, d.b): d for d in paired_differences(drawn, seed)}
    equal = np.array([found[pair].p for pair in ((0, 1), (0, 2), (1, 2))])
    covered = (found[0, 3].low <= truth) & (truth <= found[0, 3].high)
    return [covered, equal[0] < ALPHA, np.array([holm(family).min() < ALPHA for family in equal.T])]


def sequential(drawn: list[Counts], truth: float) -> list[bool]:
    """Looks after every batch and never stops, which is the hardest use."""
    covered, two, three, done = True, False, False, 0
    while done < HORIZON:
        done = next_look(done, HORIZON)
        seen = [system.take(slice(done)) for system in drawn]
        bounds = always_valid_interval(seen[0], seen[3])
        covered &= bounds.low <= truth <= bounds.high
        two |= look(seen[:2], margin=0).outcome == "winner"
        three |= look(seen[:3], margin=0).outcome == "winner"
    return [covered, two, three]


def gate(drawn: list[Counts], truth: float) -> list[bool]:
    """With the margin at the true drop, both a pass and a failure are mistakes."""
    limits = one_sided_limits(drawn[3], drawn[0])
    return [limits.low > -truth, limits.high < -truth]


def show(title: str, hits: np.ndarray, lowest: float, highest: float) -> bool:
    """Prints a rate for each metric from a repeats × metrics array, and says whether all are on target."""
    rates, error = hits.mean(axis=0), 3 * math.sqrt(ALPHA * (1 - ALPHA) / len(hits))
    met = bool(((lowest - error <= rates) & (rates <= highest + error)).all())
    cells = " | ".join(f"{100 * rate:.1f}" for rate in rates)
    print(
        f"| {title} | {100 * lowest:.0f} to {100 * highest:.0f} | {cells} |{'' if met else ' MISSED'}",
        flush=True,
    )
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=1000)
    repeats, rng = parser.parse_args().repeats, np.random.default_rng(0)
    systems = population(rng)
    truth = systems[0].score() - systems[3].score()
    print(f"{repeats} repeats; true gaps in points: {np.round(100 * truth, 1)}")
    print(f"| Rate, % | Target | {' | '.join(METRICS)} |\n{'|---' * (2 + len(METRICS))}|")
    met = []
    for tasks in (40, 100, 400):
        hits = np.array([fixed_size(suite(systems, tasks, rng), truth, seed) for seed in range(repeats)])
        met.append(show(f"compare covers the truth, {tasks} tasks", hits[:, 0], 0.93, 0.97))
        met.append(show(f"compare separates 2 equal systems, {tasks} tasks", hits[:, 1], 0, ALPHA))
        met.append(show(f"compare separates any of 3 equal systems, {tasks} tasks", hits[:, 2], 0, ALPHA))

    def each_metric(trial, tasks):
        suites = (suite(systems, tasks, rng) for _ in range(repeats))
        return np.array([[trial(column(drawn, m), gap) for m, gap in enumerate(truth)] for drawn in suites])

    hits = each_metric(sequential, HORIZON)
    met.append(show(f"--until-decided covers the truth at every look to {HORIZON:,}", hits[..., 0], 0.93, 1))
    met.append(show("--until-decided ever has a winner among 2 equal systems", hits[..., 1], 0, ALPHA))
    met.append(show("--until-decided ever has a winner among 3 equal systems", hits[..., 2], 0, ALPHA))
    hits = each_metric(gate, 40)
    met.append(show("gate passes at the margin, 40 tasks", hits[..., 0], 0, ALPHA))
    met.append(show("gate fails at the margin, 40 tasks", hits[..., 1], 0, ALPHA))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
