"""Which tools a model calls in place of which, and so which descriptions are worth rewriting first."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

from toolgauge.core.scores import Attempt, Scorecard, Tally
from toolgauge.core.suite import Task
from toolgauge.core.tool import ToolNames


class Confusion(NamedTuple):
    """`called` stood where the gold has `wanted`. `counts` has one entry for each scorecard."""

    wanted: str
    called: str
    invented: bool
    counts: tuple[int, ...]
    trials: tuple[tuple[str, int, int], ...]
    """Each trial in which it happened: the task, the scorecard's index, and the trial's number."""

    @property
    def total(self) -> int:
        return sum(self.counts)


class ToolTrouble(NamedTuple):
    """One tool's calls, over all scorecards. `gold` counts those in the gold, once for each task.

    `replaced`: another tool was called in its place. `intruded`: it was called in another's place.
    `omitted` and `added` are the misses and the extra calls that have no such counterpart.
    `rivals` are the catalogue's tools that it is confused with, the commonest first.
    """

    tool: str
    gold: int
    replaced: int
    intruded: int
    omitted: int
    added: int
    rivals: tuple[str, ...]


class Confusions(NamedTuple):
    """Both lists have the worst first."""

    pairs: tuple[Confusion, ...]
    tools: tuple[ToolTrouble, ...]


class _Slip(NamedTuple):
    card: int
    task: str
    trial: int
    missed: dict[str, int]
    extra: dict[str, int]


def find_confusions(cards: Sequence[Scorecard]) -> Confusions:
    """Only failed trials count, and only `ok` ones: an unreadable reply says nothing about a description."""
    slips: list[_Slip] = []
    detours: list[_Slip] = []
    in_gold: dict[tuple[str, str], int] = {}
    known = {tool.name for card in cards for tool in card.suite.tools}
    for number, card in enumerate(cards):
        names, tasks = ToolNames(card.suite.tools), {task.id: task for task in card.suite.tasks}
        for attempt, tally in zip(card.attempts, card.tallies, strict=True):
            in_gold |= {(attempt.task, tool): wanted for tool, (_, _, wanted) in tally.tools.items()}
            if attempt.outcome != "ok" or tally.dropped:
                continue
            differences = _differences(attempt, tally, tasks[attempt.task], names)
            if tally.passed is not None and any(differences):
                (detours if tally.passed else slips).append(
                    _Slip(number, attempt.task, attempt.trial, *differences)
                )
    gold: Counter[str] = Counter()
    for (_, tool), wanted in in_gold.items():
        gold[tool] += wanted
    _forgive(slips, detours)
    found = defaultdict(list)
    for wanted_tool, called, slip in _swaps(slips):
        found[wanted_tool, called].append(slip)
    pairs = [
        Confusion(
            wanted_tool,
            called,
            invented=called not in known,
            counts=tuple(sum(slip.card == number for slip in cases) for number in range(len(cards))),
            trials=tuple(dict.fromkeys((slip.task, slip.card, slip.trial) for slip in cases)),
        )
        for (wanted_tool, called), cases in found.items()
    ]
    pairs.sort(key=lambda pair: (-pair.total, pair.wanted, pair.called))
    return Confusions(tuple(pairs), _troubles(known, gold, slips, pairs))


def _differences(
    attempt: Attempt, tally: Tally, task: Task, names: ToolNames
) -> tuple[dict[str, int], dict[str, int]]:
    """The calls that are missed, and the extra ones."""
    missed = {tool: gold - hits for tool, (hits, _, gold) in tally.tools.items() if gold > hits}
    extra = {tool: made - hits for tool, (hits, made, _) in tally.tools.items() if made > hits}
    if tally.errors.get("invented_tool") and attempt.plan:
        # Tallies count only the catalogue's tools, and a gold plan may name others too.
        in_gold = {names.resolve(node.tool) for node in task.plan.nodes}
        called = ((node.tool, names.resolve(node.tool)) for node in attempt.plan.nodes)
        extra |= Counter(written for written, tool in called if tool not in names and tool not in in_gold)
    return missed, extra


def _forgive(slips: list[_Slip], detours: list[_Slip]) -> None:
    """Takes out of the failed trials each swap that solves tasks at least as often: it is another route."""
    solving = Counter((wanted, called) for wanted, called, _ in _swaps(detours))
    for (wanted, called), times in solving.most_common():
        failing = [
            (slip, min(slip.missed[wanted], slip.extra[called]))
            for slip in slips
            if wanted in slip.missed and called in slip.extra
        ]
        if sum(count for _, count in failing) <= times:
            for slip, count in failing:
                for calls, tool in ((slip.missed, wanted), (slip.extra, called)):
                    calls[tool] -= count
                    if not calls[tool]:
                        del calls[tool]


def _swaps(slips: list[_Slip]) -> Iterator[tuple[str, str, _Slip]]:
    """Pairs each missed call with at most one extra call of its attempt.

    Where there is a choice, the tools that go wrong together most often in all the attempts pair first.
    """
    together: defaultdict[tuple[str, str], float] = defaultdict(float)
    for slip in slips:
        for wanted in slip.missed:
            for called in slip.extra:
                together[wanted, called] += 1 / (len(slip.missed) * len(slip.extra))
    ranked = sorted(together, key=lambda pair: (-round(together[pair], 9), pair))
    rank = {pair: place for place, pair in enumerate(ranked)}
    for slip in slips:
        if not (slip.missed and slip.extra):
            continue
        missed, extra = dict(slip.missed), dict(slip.extra)
        for wanted, called in sorted(product(missed, extra), key=rank.__getitem__):
            if missed[wanted] and extra[called]:
                times = min(missed[wanted], extra[called])
                missed[wanted] -= times
                extra[called] -= times
                yield from [(wanted, called, slip)] * times


def _troubles(
    known: set[str], gold: Counter[str], slips: list[_Slip], pairs: list[Confusion]
) -> tuple[ToolTrouble, ...]:
    missed, extra, replaced, intruded = (Counter[str]() for _ in range(4))
    rivals: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for slip in slips:
        missed.update(slip.missed)
        extra.update(slip.extra)
    for pair in pairs:
        replaced[pair.wanted] += pair.total
        intruded[pair.called] += pair.total
        if not pair.invented:
            rivals[pair.wanted][pair.called] += pair.total
            rivals[pair.called][pair.wanted] += pair.total
    troubles = [
        ToolTrouble(
            tool,
            gold[tool],
            replaced[tool],
            intruded[tool],
            omitted=missed[tool] - replaced[tool],
            added=extra[tool] - intruded[tool],
            rivals=tuple(rival for rival, _ in rivals[tool].most_common()),
        )
        for tool in known
        if missed[tool] or extra[tool]
    ]
    return tuple(sorted(troubles, key=lambda t: (-t.replaced - t.intruded, -t.omitted - t.added, t.tool)))
