"""The rounds on the dev side: rewrite the worst description, try it, and keep it only if dev improves."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Literal

from toolgauge.analysis.pairing import direction
from toolgauge.analysis.wording import points
from toolgauge.core.errors import log
from toolgauge.core.scores import Scorecard
from toolgauge.core.tool import Tool
from toolgauge.improvement.evidence import Case, find_cases
from toolgauge.improvement.examiner import counts_by_model, pooled
from toolgauge.improvement.writer import Commission, Rewrite
from toolgauge.stats.ratios import NOISE

TOOLS_A_ROUND = 10

Examine = Callable[[tuple[Tool, ...], Sequence[str], str], Awaitable[list[Scorecard]]]
Write = Callable[[Commission], Awaitable[Rewrite]]
Fate = Literal["kept", "no_gain", "refused", "unreadable", "unchanged"]


@dataclass
class Proposal:
    """One rewrite, and what became of it. `detail` says why, for the user."""

    case: Case
    tool: Tool
    fate: Fate
    detail: str = ""
    helps_its_own: bool = False
    """Whether the tasks that it was written for gained, whatever the others did."""


class RewriteSearch:
    """Its course depends only on the replies, so that it resumes by running again. It is given no test task."""

    def __init__(
        self, tools: tuple[Tool, ...], dev: Sequence[str], metric: str, examine: Examine, write: Write
    ) -> None:
        self.tools = tools
        self.proposals: list[Proposal] = []
        self._dev, self._metric, self._examine, self._write = dev, metric, examine, write
        self._cards: list[Scorecard] = []

    async def perform(self, rounds: int) -> None:
        self._cards = await self._examine(self.tools, self._dev, "dev")
        for _ in range(rounds):
            made: dict[str, Proposal] = {}
            while len(made) < TOOLS_A_ROUND:
                # Found anew each time, since a kept rewrite also clears the tools that were called in its place.
                cases = (case for case in find_cases(self._cards, self._metric) if case.tool not in made)
                if (case := next(cases, None)) is None:
                    break
                made[case.tool] = await self._propose(case)
            for group in _groups(list(made.values())):
                if len(group) > 1 and all(each.fate == "no_gain" for each in group):
                    await self._try(*group)
                    log.info(f"{group[0].fate.replace('_', ' ').capitalize()}. {group[0].detail}")
            if not made:
                return

    async def _propose(self, case: Case) -> Proposal:
        earlier = [each for each in self.proposals if each.case.tool == case.tool]
        dropped = [each.tool.description for each in earlier if each.fate == "no_gain"]
        tools = {tool.name: tool for tool in self.tools}
        draft = await self._write(Commission(case, tools, dropped, len(earlier)))
        proposal = Proposal(case, draft.tool, draft.problem or "no_gain", draft.detail)
        self.proposals.append(proposal)
        if draft.problem is None:
            await self._try(proposal)
        log.info(f"{case.tool}: {proposal.fate.replace('_', ' ')}. {proposal.detail}".strip())
        return proposal

    async def _try(self, *proposals: Proposal) -> None:
        new = {proposal.tool.name: proposal.tool for proposal in proposals}
        tools = tuple(new.get(tool.name, tool) for tool in self.tools)
        # The tasks that it was written for go first. If they gain nothing, the others are not paid for.
        failed = [task for proposal in proposals for task in proposal.case.tasks()]
        cards = await self._examine(tools, failed, "dev")
        helps, detail = self._weigh(cards, failed, "Its failed dev tasks")
        for proposal in proposals:
            proposal.helps_its_own = helps
        if helps:
            cards = cards + await self._examine(
                tools, [task for task in self._dev if task not in failed], "dev"
            )
            helps, detail = self._weigh(cards, self._dev, "All dev tasks")
        if helps:
            self.tools, self._cards = tools, cards
        together = f" Tried together: {' and '.join(new)}." if len(new) > 1 else ""
        for proposal in proposals:
            proposal.fate, proposal.detail = "kept" if helps else "no_gain", detail + together

    def _weigh(self, cards: list[Scorecard], ids: Sequence[str], subject: str) -> tuple[bool, str]:
        """Whether the models gain together while none loses, and a sentence with the figures."""
        old, new = (counts_by_model(each, self._metric, [ids]) for each in (self._cards, cards))
        before, after = (float(pooled(each.values()).score()) for each in (old, new))
        sign = direction(self._metric)
        losers = [model for model in old if sign * (new[model].score() - old[model].score()) < -NOISE]
        gains = sign * (after - before) > NOISE
        harm = f", but {', '.join(losers)} got worse" if gains and losers else ""
        return (
            gains and not losers,
            f"{subject} went from {points(before)} to {points(after)} in {self._metric}{harm}.",
        )


def _groups(proposals: list[Proposal]) -> Iterator[Sequence[Proposal]]:
    """Rewrites that gained nothing alone, and may do so together."""
    # A mended description also draws the calls that a vague neighbour had won by luck, until that is mended too.
    yield [each for each in proposals if each.fate == "no_gain" and each.helps_its_own]
    # Two descriptions may each claim the other's job.
    for a, b in combinations(proposals, 2):
        if a.case.rivals[:1] + b.case.rivals[:1] == (b.case.tool, a.case.tool):
            yield a, b
