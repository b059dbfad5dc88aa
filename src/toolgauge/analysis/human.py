"""Whether each metric ranks the models as people's scores do."""

import math
from collections.abc import Mapping, Sequence

from msgspec import Struct

from toolgauge.analysis.pairing import direction, labels_of, line_up
from toolgauge.core.errors import InputError, log, some
from toolgauge.core.scores import Scorecard
from toolgauge.stats.ranks import FEWEST_RANKED, rank_correlations


class RankAgreement(Struct, frozen=True):
    """1 means the same order, for a lower-is-better metric too. None means that one side ties every model."""

    metric: str
    models: int
    kendall_tau: float | None
    spearman_rho: float | None


def rank_agreement(cards: Sequence[Scorecard], human: Mapping[str, float]) -> tuple[RankAgreement, ...]:
    """`human` holds a score for each model by name; higher is better."""
    rated = _matched(labels_of(cards), human)
    lineup = line_up(cards)
    results = []
    for metric in lineup.metrics:
        scores = [direction(metric) * float(counts.score()) for counts in lineup.column(metric)]
        known = [index for index in rated if not math.isnan(scores[index])]
        if known:
            tau, rho = rank_correlations([scores[i] for i in known], [rated[i] for i in known])
            results.append(RankAgreement(metric, len(known), tau, rho))
    return tuple(results)


def _matched(labels: Sequence[str], human: Mapping[str, float]) -> dict[int, float]:
    """Human scores by the place of their model in `labels`."""
    rated: dict[int, float] = {}
    strangers = []
    for name, score in human.items():
        index = _place(name, labels)
        if index is None:
            strangers.append(name)
        elif index in rated:
            raise InputError(f"The human scores give {labels[index]} under two names; one is {name!r}.")
        else:
            rated[index] = score
    if len(rated) < FEWEST_RANKED:
        raise InputError(
            f"Rank agreement needs human scores for at least {FEWEST_RANKED} of the models, "
            f"and has {len(rated)}. The models are {some(labels, 12)}; "
            f"the scores name {some(human, 12) or 'none'}."
        )
    if strangers:
        log.warning(f"Human scores for models that are not being compared are unused: {some(strangers)}.")
    if unrated := [label for index, label in enumerate(labels) if index not in rated]:
        log.warning(f"Rank agreement leaves out the models without a human score: {some(unrated)}.")
    return rated


def _place(name: str, labels: Sequence[str]) -> int | None:
    """A model may be named in any letter case, and without its back end: `GPT-4` for `openai:gpt-4`."""
    if name in labels:
        return labels.index(name)
    folded = name.casefold()
    found = [
        i
        for i, label in enumerate(labels)
        if folded in (label.casefold(), label.casefold().partition(":")[2])
    ]
    if len(found) > 1:
        raise InputError(f"The human score for {name!r} could be meant for {some(labels[i] for i in found)}.")
    return found[0] if found else None
