"""One table of models across several suites, with a paragraph that says how it was made."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from toolgauge import __version__
from toolgauge.analysis.comparison import Comparison, compare_cards
from toolgauge.analysis.pairing import UNANSWERED, choose_metric, direction
from toolgauge.analysis.summary import Result, summarise
from toolgauge.analysis.wording import count, listing
from toolgauge.core.scores import Scorecard
from toolgauge.core.suite import Suite
from toolgauge.stats.bootstrap import RESAMPLES
from toolgauge.stats.paired import ALPHA

HEADLINE_METRICS = {
    "plan": ("node_f1", "edge_f1", "param_name_f1", "param_value_f1"),
    "step": ("inst_acc", "tool_acc", "arg_acc", "summ_acc"),
    "agent": ("ans_acc", "ans_img_acc"),
}
_PROTOCOLS = {
    "strict": "Under the strict protocol every task counts, and a missing or unreadable reply is wrong.",
    "paper": "The paper protocol follows the benchmark's original scorer.",
}


class Cell(Struct, frozen=True):
    """A score and its 95% interval. It is `best` if it cannot be told apart from the column's leader.

    `incomplete` counts the tasks that met an error or have no reply.
    """

    value: float
    low: float | None
    high: float | None
    best: bool
    incomplete: int


class Column(Struct, frozen=True):
    """`cells` and `signatures` are by model. A model with nothing to measure has no cell."""

    suite: str
    metric: str
    tasks: int
    cells: dict[str, Cell]
    signatures: dict[str, str]


class ScoreTable(Struct, frozen=True):
    """Models as rows; a column for each suite and metric. `method` is a paragraph for a paper."""

    models: tuple[str, ...]
    columns: tuple[Column, ...]
    method: str


def score_table(cards: Sequence[Scorecard], metrics: Sequence[str] = ()) -> ScoreTable:
    """Without `metrics`, each suite gets its main one, and a lone suite its headline ones."""
    suites = _by_suite(cards)
    results = {title: [summarise(card) for card in group] for title, group in suites.items()}
    known = list(dict.fromkeys(name for group in results.values() for r in group for name in r.metrics))
    wanted = list(dict.fromkeys(choose_metric(name, cards[0].primary, known) for name in metrics))
    columns, remarks, models = [], [], []
    for title, group in suites.items():
        comparison = compare_cards(group)
        headline = HEADLINE_METRICS[group[0].mode] if len(suites) == 1 else ()
        for choice in (wanted or headline, [group[0].primary]):
            found = [
                c for name in choice if (c := _column(title, name, group, results[title], comparison)).cells
            ]
            if found:
                break
        columns += found
        models += comparison.models
        remarks += _remarks(title, group, comparison)
    return ScoreTable(tuple(dict.fromkeys(models)), tuple(columns), _method(suites, remarks))


def _by_suite(cards: Sequence[Scorecard]) -> dict[str, list[Scorecard]]:
    """The scorecards under their suite's name, with the mode for an agent suite. A path gives only its end."""
    titles = {card.suite.name: _short_name(card.suite) for card in cards}
    if len(set(titles.values())) < len(titles):
        titles = {name: name for name in titles}
    suites = defaultdict(list)
    for card in cards:
        suites[titles[card.suite.name] + ("" if card.mode == "plan" else f", {card.mode} mode")].append(card)
    return suites


def _short_name(suite: Suite) -> str:
    is_path = suite.root is not None and Path(suite.name).expanduser().resolve() == suite.root.resolve()
    return Path(suite.name).resolve().name if is_path else suite.name


def _column(
    suite: str, metric: str, cards: list[Scorecard], results: list[Result], comparison: Comparison
) -> Column:
    scored = {
        model: (estimate.value, estimate.low, estimate.high, _incomplete(card))
        for model, card, result in zip(comparison.models, cards, results, strict=True)
        if (estimate := result.metrics.get(metric)) and estimate.value is not None
    }
    leader = max(scored, key=lambda model: direction(metric) * scored[model][0], default="")
    apart = [{pair.a, pair.b} for pair in comparison.pairs if pair.metric == metric and pair.p < ALPHA]
    cells = {
        model: Cell(value, low, high, len(scored) > 1 and {leader, model} not in apart, incomplete)
        for model, (value, low, high, incomplete) in scored.items()
    }
    signatures = {model: result.signature for model, result in zip(comparison.models, results, strict=True)}
    return Column(suite, metric, max(result.tasks for result in results), cells, signatures)


def _incomplete(card: Scorecard) -> int:
    return len({attempt.task for attempt in card.attempts if attempt.outcome in UNANSWERED})


def _remarks(suite: str, cards: list[Scorecard], comparison: Comparison) -> Iterator[str]:
    """What a reader must know about single rows."""
    for card, model in zip(cards, comparison.models, strict=True):
        facts = [f"ran {card.trials} trials of each task, which are pooled"] if card.trials > 1 else []
        if incomplete := _incomplete(card):
            facts.append(f"lacks a reply to {count(incomplete)} (†)")
        pairs = zip(card.attempts, card.tallies, strict=True)
        if dropped := {attempt.task for attempt, tally in pairs if tally.dropped}:
            facts.append(f"has {count(len(dropped))} left out for an absent or unreadable reply")
        if "until" in card.signature:
            facts.append("was stopped once a comparison was decided")
        if facts:
            yield f"On {suite}, {model} {listing(facts)}."


def _method(suites: dict[str, list[Scorecard]], remarks: list[str]) -> str:
    sizes = [
        f"{title} ({count(len(cards[0].suite.tasks))}, {cards[0].protocol} protocol)"
        for title, cards in suites.items()
    ]
    sentences = [
        f"Models were scored with toolgauge {__version__} on {listing(sizes)}.",
        *(_PROTOCOLS[protocol] for protocol in dict.fromkeys(cards[0].protocol for cards in suites.values())),
        "Scores are ratios of counts summed over tasks, times 100.",
        f"Beside each is its 95% percentile interval from {RESAMPLES:,} bootstrap resamples of the tasks.",
    ]
    if any(len(cards) > 1 for cards in suites.values()):
        sentences.append(
            "Each column's best score is highlighted, with those that a paired two-sided permutation test "
            "does not tell apart from it at the 5% level, with Holm's correction over the column's "
            "pairs of models."
        )
    return " ".join([*sentences, *remarks])
