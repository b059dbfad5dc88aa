"""`improve`: rewrites the descriptions that confuse models, and tests the gain."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

from toolgauge.benchmarks.catalogues import ToolSource, load_tools, source_name
from toolgauge.benchmarks.registry import open_suite
from toolgauge.core.errors import InputError, refuse_unknown
from toolgauge.core.options import RunOptions
from toolgauge.core.scores import ModeName, Style
from toolgauge.engine.session import ModelOptions, open_session
from toolgauge.improvement.examiner import Examiner
from toolgauge.improvement.improver import Improver
from toolgauge.improvement.outcome import Improvement
from toolgauge.models.baseline import Baseline
from toolgauge.runs.runner import ModelChoice
from toolgauge.runs.selection import Selection

MOST_ROUNDS = 20


def improve(
    suite: str | Path,
    models: ModelChoice | Sequence[ModelChoice],
    *,
    writer: ModelChoice,
    out: str | Path,
    world: str | Path | None = None,
    tools: ToolSource | None = None,
    rounds: int = 1,
    metric: str | None = None,
    mode: ModeName | None = None,
    style: Style | None = None,
    trials: int = 1,
    limit: int | None = None,
    seed: int = 0,
    judge: str | None = None,
    checks: str | Path | None = None,
    max_turns: int | None = None,
    **options: Unpack[ModelOptions],
) -> Improvement:
    """Rewrite descriptions from the failures on some tasks, and test the gain on the others.

    Args:
        suite: A built-in name, a suite's folder or a task file.
        models: The models under test. None of them may get worse.
        writer: The model that writes the new descriptions.
        out: The folder for the split, the replies and the results. The same call resumes in it.
        world: A world file, in which the calls really run. Its descriptions are the ones to improve.
        tools: The catalogue to improve, in place of the suite's.
        rounds: How often each tool may be rewritten.
        metric: What must improve. By default, the suite's main metric.
        mode: As in `run`.
        style: As in `run`.
        trials: How often each task is asked.
        limit: Use only a sample of this many tasks.
        seed: Decides the sample, and the sides of tasks that have none yet.
        judge: The model that decides a task file's judge statements, and unclear answers.
        checks: The module of a task file's checks, in place of the world's.
        max_turns: An agent's steps in each user turn.
        **options: How the models and the writer are called, as in `run`. `max_cost` is for all of them.

    Raises:
        InputError: For bad input, and for other settings in a folder whose test side has been judged.
        RunStopped: If it has to be resumed.
    """
    refuse_unknown("argument", options, ModelOptions.__optional_keys__)
    if not 1 <= rounds <= MOST_ROUNDS:
        raise InputError(f"--rounds must be from 1 to {MOST_ROUNDS}.")
    whole, session, folder = open_suite(suite), open_session(options), Path(out).expanduser()
    # Tasks are often chosen because a run failed them. Replayed, those replies would make chance look like a gain.
    session.use_own_replies(folder)
    author = session.caller(writer)
    if isinstance(author.model, Baseline):
        raise InputError(f"{author.label} writes no text, so it cannot be the --writer.")
    asked = RunOptions(
        mode=mode,
        style=style,
        trials=trials,
        world=Path(world) if world else None,
        judge=judge,
        checks=Path(checks) if checks else None,
        max_turns=max_turns,
    )
    source = str(whole.about.get("source", ""))
    if tools is not None:
        source = source_name(tools)
        asked = dataclasses.replace(asked, tools=load_tools(tools), tools_name=source)
    tested = [models] if isinstance(models, str) or callable(models) else models
    examiner = Examiner(whole, tested, session, asked, Selection(limit=limit, seed=seed), folder / "runs")
    return Improver(
        examiner, author, session, folder, rounds=rounds, metric=metric, seed=seed, source=source
    ).perform()
