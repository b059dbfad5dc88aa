"""The figures that TaskBench's and GTA's authors published, and each way in which a run departs from theirs.

The figures in `leaderboards/` are the authors'. `suites.json` holds the hashes that identify their suites.
"""

import csv
import hashlib
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import msgspec

from toolgauge.analysis.wording import count
from toolgauge.core.errors import InputError
from toolgauge.core.scores import Scorecard
from toolgauge.core.signature import digest
from toolgauge.core.suite import Suite
from toolgauge.formats.files import read_bytes

_FOLDER = Path(__file__).parent / "leaderboards"
_CREDITS = {
    "taskbench": "Shen et al., “TaskBench”, arXiv 2311.18760; microsoft/JARVIS, MIT licence",
    "gta": "Wang et al., “GTA”, arXiv 2407.08713; open-compass/GTA, Apache-2.0 licence",
}
_PAPER_DECODING = "Temperature 0.2, top-p 0.1, 2000 tokens"
_UNKNOWN = "Not known: another harness wrote these predictions"


class Known(msgspec.Struct, frozen=True):
    """A published suite. `release` and `later_release` are git blob ids of its file of tasks."""

    name: str
    title: str
    benchmark: str
    tasks: int
    tool_names: str
    descriptions: str
    release: str
    later_release: str = ""
    requests: str = ""


class Departure(NamedTuple):
    """`ours` pairs each way of ours with the models that it holds for."""

    aspect: str
    theirs: str
    ours: list[tuple[str, list[str]]]


class Published(NamedTuple):
    """`rows` holds each published model's figures as fractions, by metric."""

    title: str
    credit: str
    metrics: list[str]
    rows: dict[str, dict[str, float]]
    departures: list[Departure]


def published_beside(cards: Sequence[Scorecard], labels: Sequence[str]) -> Published | None:
    """None unless the tasks are those of a published suite."""
    known = next(filter(None, (recognise(card.suite) for card in cards)), None)
    if known is None:
        return None
    with (_FOLDER / f"{known.benchmark}.csv").open(encoding="utf-8", newline="") as stream:
        listed = [row for row in csv.DictReader(stream) if row.get("suite", known.name) == known.name]
    metrics = [metric for metric in listed[0] if any(metric in card.metrics for card in cards)]
    if not metrics:
        return None
    rows = {row["model"]: {metric: float(row[metric]) / 100 for metric in metrics} for row in listed}
    departures = []
    for aspect, theirs, describe in _aspects(known, cards[0]):
        ways: dict[str, list[str]] = {}
        for card, label in zip(cards, labels, strict=True):
            if way := describe(card):
                ways.setdefault(way, []).append(label)
        if ways:
            departures.append(Departure(aspect, theirs, list(ways.items())))
    return Published(known.title, _CREDITS[known.benchmark], metrics, rows, departures)


def recognise(suite: Suite) -> Known | None:
    """By content. A suite that only borrows a published catalogue, or only its requests, is another suite."""
    if suite.kind == "agent":
        known = next(each for each in _known() if each.benchmark == "gta")
        return known if 2 * _own_requests(known, suite) < len(suite.tasks) else None
    # TaskBench's rows name the subgraph that they were written for, and ours say where they came from.
    if suite.about or not all("sampled_nodes" in task.extra for task in suite.tasks):
        return None
    names = digest(sorted(tool.name for tool in suite.tools))
    return next((each for each in _known() if each.tool_names == names), None)


@cache
def _known() -> list[Known]:
    return msgspec.json.decode((_FOLDER / "suites.json").read_bytes(), type=list[Known])


def _own_requests(known: Known, suite: Suite) -> int:
    published = set(known.requests.split())
    return sum(digest(task.request.strip(), 6) not in published for task in suite.tasks)


def _aspects(known: Known, first: Scorecard) -> Iterator[tuple[str, str, Callable[[Scorecard], str | None]]]:
    """Each aspect, the leaderboard's way, and what says how a scorecard differs from it, if it does."""
    yield "Protocol", "The original scorer's rules", _protocol
    yield "Subset", f"All {count(known.tasks)}", lambda card: _subset(known, card)
    release = _release(known, first.suite)
    yield "Release", "The release that the paper used", lambda _: release
    yield "Catalogue", "The suite's own tools", lambda card: _catalogue(known, card.suite)
    if known.benchmark == "taskbench":
        yield "Prompt", "The authors' wording, asking for one JSON plan", _prompt
        yield "Shots", "Any demonstrations are tasks that are also scored", _shots
        yield "Decoding", f"{_PAPER_DECODING}, unconstrained", _departing_decoding
        return
    yield "Prompt", "The authors' ReAct prompt and parser; the model sees text only", _prompt
    yield "Shots", "See the paper", _shots
    yield "Decoding", "See the paper", _decoding
    if first.mode == "agent":
        theirs = "EasyOCR, LLaVA 7B, GLIP, Serper, Mathpix, SDXL and InstructPix2Pix"
        yield "Tool back ends", f"{theirs}. Scores with other back ends are not comparable", _backends


def _protocol(card: Scorecard) -> str | None:
    if card.protocol == "strict":
        return "strict, whose scores are not comparable with these. Use --protocol paper"
    dropped = sum(tally.dropped for tally in card.tallies)
    drops = f"It drops {dropped:,} of {count(len(card.tallies), 'attempt')}" if dropped else None
    if card.mode != "plan":
        return drops
    repeatable = (
        "paper, made repeatable: ROUGE is a mean, and an argument that cannot be resolved adds nothing"
    )
    return f"{repeatable}. {drops}" if drops else repeatable


def _subset(known: Known, card: Scorecard) -> str | None:
    tasks, chosen = card.suite.tasks, card.signature.get("selection", "all")
    if chosen == "all" and len(tasks) >= known.tasks - 3:  # A release repeats up to three ids.
        return None
    shapes = {task.shape for task in tasks}
    alike = f", all of shape {min(shapes)}" if card.mode == "plan" and len(shapes) == 1 < len(tasks) else ""
    return count(len(tasks)) + alike + ("" if chosen == "all" else f" ({chosen})")


def _release(known: Known, suite: Suite) -> str | None:
    name = "dataset.json" if suite.kind == "agent" else "data.json"
    try:
        data = read_bytes(suite.root / name) if suite.root else b""
    except InputError:
        data = b""
    blob = hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()
    if blob == known.release:
        return None
    if blob == known.later_release:
        return "The September 2024 release, whose texts were rewritten after the figures were published"
    return "The file of tasks is not that release byte for byte: it may be a part, a later release or edited"


def _catalogue(known: Known, suite: Suite) -> str | None:
    same = digest(sorted((tool.name, tool.description) for tool in suite.tools)) == known.descriptions
    return None if same else "The tools' names or descriptions differ"


def _prompt(card: Scorecard) -> str:
    if "prompt" not in card.signature:
        return _UNKNOWN
    if card.signature["prompt"] == "own":
        return "The agent's own prompt and loop"
    parts = (f"{key} {card.signature[key]}" for key in ("style", "preset", "images") if key in card.signature)
    return f"Not the authors' wording ({', '.join([*parts, 'hash ' + card.signature['prompt']])})"


def _shots(card: Scorecard) -> str:
    shots = card.signature.get("shots")
    return _UNKNOWN if shots is None else "None" if shots == "0" else f"{shots}, which are not scored"


def _decoding(card: Scorecard) -> str:
    signature = card.signature
    if "decoding" not in signature:
        return _UNKNOWN
    patterns = {"temperature": "temperature {}", "top_p": "top-p {}", "max_tokens": "{} tokens"}
    parts = [pattern.format(signature[key]) for key, pattern in patterns.items() if key in signature]
    if len(parts) < len(patterns):
        parts.append("otherwise toolgauge's defaults" if parts else "the defaults, with temperature 0")
    if signature["decoding"] == "constrained":
        parts.append("constrained to the reply's format")
    if "adjusted" in signature:
        parts.append(f"changed by the server ({signature['adjusted']})")
    if "extra_body" in signature:
        parts.append("further fields in the request")
    text = ", ".join(parts)
    return text[0].upper() + text[1:]


def _departing_decoding(card: Scorecard) -> str | None:
    ours = _decoding(card)
    return None if ours == _PAPER_DECODING else ours


def _backends(card: Scorecard) -> str:
    return card.signature.get("backends", _UNKNOWN).replace(",", "; ").replace("+", ", ").replace("=", ": ")
