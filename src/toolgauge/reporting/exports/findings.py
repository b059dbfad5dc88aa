"""What an export holds."""

from typing import NamedTuple

from toolgauge.analysis.comparison import Comparison
from toolgauge.analysis.gates import GateResult
from toolgauge.analysis.sequential import Decision
from toolgauge.core.scores import Scorecard


class Findings(NamedTuple):
    """One suite's scorecards, and what was concluded from them."""

    cards: tuple[Scorecard, ...]
    comparison: Comparison
    gates: tuple[GateResult, ...]
    decision: Decision | None

    @property
    def verdict(self) -> str:
        """A run that could stop early is judged by the test that allows for it."""
        return self.decision.sentence if self.decision else self.comparison.verdict

    @property
    def notes(self) -> list[str]:
        return list(dict.fromkeys([*self.comparison.notes, *(n for gate in self.gates for n in gate.notes)]))
