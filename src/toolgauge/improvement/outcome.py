"""What `improve` found, and its account for a pull request."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from toolgauge.analysis.wording import count, listing, points
from toolgauge.core.errors import some
from toolgauge.core.tool import Tool
from toolgauge.improvement.evidence import MistakeKind
from toolgauge.improvement.search import Proposal
from toolgauge.improvement.verdict import Gain
from toolgauge.reporting.exports.escaping import markdown

_EVIDENCE: dict[MistakeKind, str] = {
    "missed": "Needed but not called",
    "misused": "Called but not needed",
    "arguments": "Called wrongly",
}
_FATES = {
    "no_gain": "no gain",
    "refused": "copies from a task:",
    "unreadable": "unreadable reply:",
    "unchanged": "the writer changed nothing",
}


class Improvement(Gain, frozen=True):
    """What `improve` found on the test side, for all the models together.

    Attributes:
        metric: What had to improve.
        changed: The tools that differ in the folder's `tools.json`.
        test_tasks: How many tasks judged the gain.
        dev_tasks: How many the rewrites were made from.
        models: Each model's own figures.
        writer: The model that wrote the descriptions.
        added_tokens: What the changes add to each request, at four characters a token.
        rewrites: How many were asked for.
        unreadable: How many of them could not be read.
        refused: How many copied from a task.
        alpha: What `p` must be below.
        folder: Where the results are.
    """

    metric: str
    changed: tuple[str, ...]
    test_tasks: int
    dev_tasks: int
    models: dict[str, Gain]
    writer: str
    added_tokens: int
    rewrites: int
    unreadable: int
    refused: int
    alpha: float
    folder: Path

    def sentence(self) -> str:
        """The verdict, as the command prints it."""
        tasks = count(self.test_tasks, "test task")
        if not self.changed:
            stays = f"On {tasks}, {self.metric} stays at {points(self.before)}."
            why = (
                "no rewrite improved the dev side" if self.rewrites else "no dev task failed by a tool's use"
            )
            return f"No evidence of a gain: {why}. {stays}"
        opening = {"better": "Better", "worse": "Worse", "no_evidence": "No evidence of a gain"}[self.verdict]
        text = f"{opening}: on {tasks}, {self.metric} goes from {self.figures()}."
        fallen = [model for model, gain in self.models.items() if gain.difference * self.difference < 0]
        return f"{text} {listing(fallen)} went the other way." if fallen else text


def added_tokens(old: Tool, new: Tool) -> int:
    before, after = (len(t.description) + sum(len(p.description) for p in t.parameters) for t in (old, new))
    return round((after - before) / 4)


def shared_wording(tasks: Sequence[str]) -> str:
    return f"These test tasks are worded as dev tasks are, so a gain may hold for that wording alone: {some(tasks)}."


def changes_text(
    found: Improvement,
    changes: Sequence[tuple[Tool, Tool]],
    proposals: Sequence[Proposal],
    worded_as_dev: Sequence[str],
) -> str:
    lines = ["# Tool descriptions", "", f"**{markdown(found.sentence())}**", ""]
    if changes and worded_as_dev:
        lines += [markdown(shared_wording(worded_as_dev)), ""]
    if changes and found.verdict != "better":
        lines += ["These changes helped on the dev side, but are not proven.", ""]
    lines += [f"- {markdown(model)}: {gain.figures()}" for model, gain in found.models.items()]
    lines += [
        "",
        f"The new text is model-written, by {markdown(found.writer, False)}, from failures on "
        f"{count(found.dev_tasks, 'dev task')}. It saw no test task. Check that what it says of each tool is true. "
        f"Each request changes by about {found.added_tokens:+,} tokens.",
    ]
    for old, new in changes:
        kept = [each for each in proposals if each.fate == "kept" and each.tool.name == new.name]
        lines += ["", f"## {markdown(new.name)}", "", *_table(old, new), ""]
        lines += [
            f"- About {added_tokens(old, new):+,} tokens.",
            *(line for each in kept for line in _evidence(each)),
        ]
    if others := [each for each in proposals if each.fate != "kept"]:
        lines += ["", "## Rewrites that were not kept", "", "| Tool | Why | Description |", "|---|---|---|"]
        for each in others:
            why = f"{_FATES[each.fate]}{'.' * (each.fate == 'no_gain')} {each.detail}"
            written = each.tool.description if each.fate in ("no_gain", "refused") else ""
            lines.append(_row(each.tool.name, why, written))
    return "\n".join(lines) + "\n"


def _table(old: Tool, new: Tool) -> Iterator[str]:
    yield from ("| Description of | Before | After |", "|---|---|---|")
    if old.description != new.description:
        yield _row("the tool", old.description, new.description)
    for was, now in zip(old.parameters, new.parameters, strict=True):
        if was != now:
            yield _row(now.name, was.description, now.description)


def _evidence(proposal: Proposal) -> Iterator[str]:
    for kind, label in _EVIDENCE.items():
        if tasks := proposal.case.tasks(kind):
            first = next(each.task for each in proposal.case.mistakes if each.kind == kind)
            example = markdown(
                f'{first.id}: "{first.request[:200]}{"…" * (len(first.request) > 200)}"', False
            )
            yield f"- {label} in {count(len(tasks), 'dev task')}, such as {example}"
    if proposal.case.rivals:
        yield f"- Confused with {markdown(listing(proposal.case.rivals[:5]), False)}."
    yield f"- {markdown(proposal.detail)}"


def _row(*cells: str) -> str:
    return f"| {' | '.join(markdown(cell, False) for cell in cells)} |"
