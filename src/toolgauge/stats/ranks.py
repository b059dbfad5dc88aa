"""How well two sets of scores agree on the order of the same things."""

from collections.abc import Sequence

FEWEST_RANKED = 3


def rank_correlations(a: Sequence[float], b: Sequence[float]) -> tuple[float | None, float | None]:
    """Kendall's tau-b and Spearman's rho. None where there are too few things, or one side ties them all."""
    from scipy.stats import kendalltau, spearmanr

    a, b = ([round(value, 12) for value in values] for values in (a, b))
    if len(a) < FEWEST_RANKED or len(set(a)) == 1 or len(set(b)) == 1:
        return None, None
    return float(kendalltau(a, b).statistic), float(spearmanr(a, b).statistic)
