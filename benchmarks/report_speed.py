"""How long the report of 5,650 tasks and three models takes to write, and to open in Chromium.

python benchmarks/report_speed.py "$TOOLGAUGE_TEST_DATA/data/taskbench/multimedia" [--tasks N] [--models K]

The tasks are the suite's, repeated under new ids. The first model has Llama's real plans, and the others
lose a seeded share of those plans' last calls. Each attempt carries the prompt of a run, and a raw reply.
"""

import argparse
import json
import random
import shutil
import statistics
import tempfile
import time
from itertools import cycle
from pathlib import Path

from msgspec.structs import replace
from playwright.sync_api import sync_playwright

from toolgauge.analysis.comparison import compare_cards
from toolgauge.analysis.summary import summarise
from toolgauge.benchmarks.registry import open_suite
from toolgauge.benchmarks.taskbench.mode import PlanMode
from toolgauge.benchmarks.taskbench.predictions import read_predictions
from toolgauge.benchmarks.taskbench.prompts import PlanPrompt
from toolgauge.core.chat import Exchange, Reply, Usage
from toolgauge.core.scores import Attempt
from toolgauge.formats.plans import plan_json
from toolgauge.reporting.html import write_report
from toolgauge.runs.scoring import Answers

TARGET_SECONDS = 3.0
OPENINGS = 5


def answers_of(folder, tasks, models):
    original = open_suite(folder)
    plans = {a.task: a.plan for a in read_predictions(folder / "predictions/llama-3.3-70b.json", original)}
    sources = dict(
        zip(map(str, range(tasks)), cycle(t for t in original.tasks if plans.get(t.id)), strict=False)
    )
    suite = replace(original, tasks=tuple(replace(task, id=id) for id, task in sources.items()))
    prompt = PlanPrompt(suite)
    for model in range(models):
        chance, attempts = random.Random(model), []
        for task in suite.tasks:
            plan = plans[sources[task.id].id]
            if chance.random() < 0.25 * model:
                plan = replace(plan, nodes=plan.nodes[:-1], links=(), packed=b"")
            reply = Reply(json.dumps(plan_json(plan)), usage=Usage(1800, 200, 0.001 / (model + 1)))
            exchange = Exchange(prompt.request(task).messages, reply)
            attempts.append(Attempt(task.id, "ok", plan=plan, exchanges=(exchange,)))
        yield Answers(suite, PlanMode(), f"model-{model}", tuple(attempts), {}, folder)


def timed(work):
    start = time.process_time()
    return work(), time.process_time() - start


def opening_times(path, last):
    """Seconds until the first task is drawn, and then from the End key until the last one is."""
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        for _ in range(OPENINGS):
            page = browser.new_page()
            start = time.perf_counter()
            page.goto(path.as_uri())
            page.locator("#detail .diagram").first.wait_for()
            opened = time.perf_counter()
            page.locator("#list").press("End")
            page.get_by_role("heading", name=f"Task {last}", exact=True).wait_for()
            yield opened - start, time.perf_counter() - opened
            page.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", type=Path)
    parser.add_argument("--tasks", type=int, default=5650)
    parser.add_argument("--models", type=int, default=3)
    options = parser.parse_args()
    answers = list(answers_of(options.suite, options.tasks, options.models))
    cards, scoring = timed(lambda: [each.scorecard() for each in answers])
    (results, comparison), summing = timed(lambda: ([summarise(c) for c in cards], compare_cards(cards)))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "report.html")
        _, writing = timed(lambda: write_report(path, cards, results=results, comparison=comparison))
        print(
            f"{options.tasks:,} tasks, {options.models} models: a page of {path.stat().st_size / 1e6:.1f} MB"
        )
        print(f"CPU seconds: scoring {scoring:.2f}, statistics {summing:.2f}, page {writing:.2f}")
        print(f"The page costs {writing / (scoring + summing):.2f} times the scoring and statistics.")
        opening, jumping = zip(*opening_times(path, options.tasks - 1), strict=True)
    print(
        f"Opens in {statistics.median(opening):.2f} s (median of {OPENINGS}; slowest {max(opening):.2f} s)."
    )
    print(f"Goes to the last task in {statistics.median(jumping):.2f} s.")
    raise SystemExit(max(opening) > TARGET_SECONDS)


if __name__ == "__main__":
    main()
