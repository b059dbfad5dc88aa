"""Figures and caveats as verdicts word them."""

from collections.abc import Sequence

from toolgauge.analysis.pairing import Lineup


def points(fraction: float | None, signed: bool = False) -> str:
    """A fraction times 100, with the decimals it takes not to pass for 0."""
    if fraction is None:
        return "-"
    decimals = 1 if fraction == 0 or abs(fraction) >= 0.0005 else 3
    return f"{100 * fraction + 0.0:{'+' if signed and fraction else ''}.{decimals}f}"


def interval(value: float | None, low: float | None, high: float | None) -> str:
    return "-" if value is None else f"{points(value)} ({points(low)} to {points(high)})"


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}" if p < 0.1 else f"{p:.2f}"


def p_clause(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p_value(p)}"


def count(number: int, noun: str = "task") -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listing(names: Sequence[str]) -> str:
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else "".join(names)


def coverage(whole: Lineup) -> str:
    """The tasks that a verdict rests on, and what is amiss with them."""
    scored = whole.scored_by_all()
    text = count(len(whole.tasks))
    if len(scored.tasks) < len(whole.tasks):
        text = f"the {len(scored.tasks):,} of {text} that the paper protocol keeps"
        text += " for every model" if len(whole.labels) > 1 else ""
    if unanswered := int(scored.unanswered.any(axis=0).sum()):
        text += f", {unanswered:,} of them incomplete"
    return text


def caveats(whole: Lineup) -> tuple[str, ...]:
    """A sentence for each run that lacks replies, or that the protocol dropped tasks from."""
    notes = []
    total = count(len(whole.tasks))
    for label, unanswered, dropped in zip(whole.labels, whole.unanswered, whole.dropped, strict=True):
        if lacking := int((unanswered & ~dropped).sum()):
            notes.append(
                f"{label} is incomplete: {lacking:,} of {total} met an error or have no reply, "
                "and score as wrong."
            )
        if dropped.any():
            notes.append(
                f"The paper protocol drops {int(dropped.sum()):,} of {total} for {label}, "
                "whose replies to them are absent or unreadable."
            )
    return tuple(notes)
