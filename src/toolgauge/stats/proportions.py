"""The share of a finite set that has some property, from a random sample of it."""

from bisect import bisect_left

from toolgauge.stats.paired import ALPHA


def share_limits(found: int, sampled: int, population: int) -> tuple[float, float]:
    """An exact 95% interval. It closes to a point as the sample grows to the whole population."""
    from scipy.stats import hypergeom

    possible = range(found, population - (sampled - found) + 1)
    first = bisect_left(
        possible, True, key=lambda n: hypergeom.sf(found - 1, population, n, sampled) > ALPHA / 2
    )
    past = bisect_left(
        possible, True, key=lambda n: hypergeom.cdf(found, population, n, sampled) <= ALPHA / 2
    )
    share = found / sampled
    return min(possible[first] / population, share), max(possible[past - 1] / population, share)
