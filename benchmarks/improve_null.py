"""How often `improve` says `better` where no description matters.

    python benchmarks/improve_null.py [--runs 1000]

The suite has 4 tools, each with 10 templates of 3 tasks. The model is right on 60% of tasks whatever the descriptions
say, but any change to them draws its mistakes anew: for each task, or for each template. The split, the search, the
scoring and the verdict are the command's own; the replies stay in memory. For contrast, the same replies are also
tested as if every task were independent.
"""

import argparse
import asyncio
import random
from collections import Counter
from itertools import product
from pathlib import Path

from msgspec.structs import replace

from toolgauge import Tool
from toolgauge.benchmarks.registry import mode_for
from toolgauge.core.plan import Node, Plan
from toolgauge.core.scores import Attempt
from toolgauge.core.suite import Suite, Task
from toolgauge.improvement.examiner import counts_by_model
from toolgauge.improvement.search import RewriteSearch
from toolgauge.improvement.split import Sides, extended
from toolgauge.improvement.verdict import judge_gain
from toolgauge.improvement.writer import Rewrite
from toolgauge.runs.scoring import Answers
from toolgauge.stats.paired import ALPHA, paired_differences

METRIC = "node_f1"
TOOLS = ("copy", "move", "print", "share")
THINGS = ("memo", "invoice", "photo", "draft", "map", "slide", "receipt", "letter", "chart", "form")
TASKS = tuple(
    Task.of(f"{tool}-{thing}-{n}", f"Please {tool} {thing} {n}.", Plan(nodes=(Node(tool),)))
    for tool, thing, n in product(TOOLS, THINGS, range(3))
)
SUITE = Suite("null", "temporal", tuple(Tool(name, f"Can {name}.") for name in TOOLS), TASKS)


def always_calling(tool):
    attempts = tuple(Attempt(task.id, "ok", plan=Plan(nodes=(Node(tool),))) for task in TASKS)
    return Answers(SUITE, mode_for(SUITE, None), "noisy", attempts, {}, Path()).scorecard()


CARDS = {tool: always_calling(tool) for tool in TOOLS}


async def one_run(seed, by_template):
    def card_for(task, tools):
        unit = task.rpartition("-")[0] if by_template else task
        chance, right = random.Random(f"{seed} {unit} {tools}"), task.partition("-")[0]
        return CARDS[right if chance.random() < 0.6 else chance.choice([t for t in TOOLS if t != right])]

    async def examine(tools, ids, side):
        shown, ids = "".join(tool.description for tool in tools), set(ids)
        rows = {n: card_for(task.id, shown) for n, task in enumerate(TASKS) if task.id in ids}
        card = replace(
            CARDS["copy"],
            suite=replace(SUITE, tasks=tuple(TASKS[n] for n in rows)),
            attempts=tuple(card.attempts[n] for n, card in rows.items()),
            tallies=tuple(card.tallies[n] for n, card in rows.items()),
        )
        return [card]

    async def write(commission):
        return Rewrite(replace(commission.tool, description=f"Is able to {commission.tool.name}."))

    sides = extended(Sides(), TASKS, seed)
    search = RewriteSearch(SUITE.tools, sides.dev, METRIC, examine, write)
    await search.perform(rounds=1)
    if search.tools == SUITE.tools:
        return ["no_evidence"]
    before, after = [await examine(tools, sides.test, "test") for tools in (SUITE.tools, search.tools)]
    found = ["a rewrite kept on dev", judge_gain(before, after, METRIC)[0].verdict]
    counts = (counts_by_model(cards, METRIC, [[task] for task in sides.test]) for cards in (after, before))
    (naive,) = paired_differences([each["noisy"].take((slice(None), None)) for each in counts])
    return found + ["better if tasks were independent"] * bool(naive.value[0] > 0 and naive.p[0] < ALPHA)


async def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--runs", type=int, default=1000)
    runs = parser.parse_args().runs
    for noise in ("task", "template"):
        counts = Counter([name for seed in range(runs) for name in await one_run(seed, noise == "template")])
        print(
            f"Noise by {noise}: better in {counts.pop('better', 0) / runs:.1%} of {runs:,} runs (aim: at most 5%)"
        )
        for name, count in sorted(counts.items()):
            print(f"  {name}: {count / runs:.1%}", flush=True)


if __name__ == "__main__":
    asyncio.run(main())
