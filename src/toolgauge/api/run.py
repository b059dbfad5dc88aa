"""`run`: puts a suite's tasks to models, stores their replies, and scores them."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, Unpack, cast

from toolgauge.api.entrants import Entrant, Setup
from toolgauge.api.estimate import estimate
from toolgauge.api.modes.base import Asking
from toolgauge.api.modes.choice import benchmark_for
from toolgauge.api.results import Incomplete, Results, Verdicts, unanswered
from toolgauge.api.scoring import ScoreOptions
from toolgauge.api.selection import Selection, describe
from toolgauge.api.sessions import ModelOptions, Session, open_session, resume_hint
from toolgauge.api.setup import new_folder, tasks_and_shots, with_catalogue
from toolgauge.api.suites import open_suite
from toolgauge.core.errors import InputError, refuse_unknown, unknown_name
from toolgauge.core.scores import Floors, Mode, Protocol, Style
from toolgauge.core.selection import shuffled
from toolgauge.engine.folder import locked
from toolgauge.formats.run_folder import manifests_in
from toolgauge.models.registry import DEFAULT_MODEL

if TYPE_CHECKING:
    from toolgauge.analysis.sequential import Decision
    from toolgauge.api.catalogue import ToolSource

ModelChoice: TypeAlias = str | Callable[..., Any]

PRESETS = {"paper": {"temperature": 0.2, "top_p": 0.1, "max_tokens": 2000, "constrained": False}}


class RunOptions(Selection, ModelOptions, total=False):
    """The choice of tasks, and how the models are called."""


def run(
    suite: str | Path,
    models: ModelChoice | Sequence[ModelChoice] = DEFAULT_MODEL,
    *,
    out: str | Path | None = None,
    mode: Mode | None = None,
    style: Style | None = None,
    shots: int = 0,
    trials: int = 1,
    prompt: str | Path | None = None,
    preset: Literal["paper"] | None = None,
    tools: "ToolSource | None" = None,
    see_images: bool = False,
    recorded_tools: bool = False,
    unsafe_no_sandbox: bool = False,
    world: str | Path | None = None,
    protocol: Protocol = "strict",
    bertscore: bool = False,
    until_decided: bool = False,
    fail_under: Floors = (),
    no_worse_than: str | Path | None = None,
    metric: str | None = None,
    margin: float | None = None,
    export: str | Path | Iterable[str | Path] = (),
    dry_run: bool = False,
    **options: Unpack[RunOptions],
) -> Results:
    """Run `models` on `suite`, and give a Result for each. The same call with the same `out` resumes.

    Raises InputError for bad input, and RunStopped for a run that has to be resumed. If the run got far
    enough to be scored, that error is an Incomplete, which holds the results so far.
    """
    refuse_unknown("argument", options, RunOptions.__optional_keys__)
    if preset is not None and preset not in PRESETS:
        raise unknown_name("preset", preset, PRESETS)
    if trials < 1:
        raise InputError("--trials must be at least 1.")
    selection = cast(Selection, {k: v for k, v in options.items() if k in Selection.__optional_keys__})
    whole = open_suite(suite)
    benchmark = benchmark_for(whole, mode or ("agent" if world else None))
    if style not in (None, *benchmark.styles):
        raise InputError(
            f"--mode {benchmark.mode} takes --style {' or '.join(benchmark.styles)}, not {style}."
        )
    scored, shown, given_up = tasks_and_shots(whole, selection, shots)
    if world and tools is None and benchmark.mode == "agent":
        from toolgauge.api.modes.world import live_tools

        tools = live_tools(whole, world)
    scored = scored if tools is None else with_catalogue(scored, tools)
    scoring = ScoreOptions(
        protocol, benchmark.mode, False, bertscore, Selection(ids=[t.id for t in scored.tasks])
    )
    verdicts = Verdicts(whole, scoring, fail_under, no_worse_than, metric, margin, export)
    seed = selection.get("seed", 0)
    setup = Setup(
        suite=scored,
        order=shuffled(scored.tasks, f"order {seed}") if until_decided else scored.tasks,
        benchmark=benchmark,
        asking=Asking(
            style=style or benchmark.styles[0],
            demonstrations=shown,
            prompt=Path(prompt) if prompt else None,
            preset=preset,
            see_images=see_images,
            recorded_tools=recorded_tools,
            unsafe_no_sandbox=unsafe_no_sandbox,
            world=Path(world) if world else None,
            cache=options.get("cache", True),
        ),
        trials=trials,
        selection={"selection": describe(selection)}
        | ({"until": f"decided,seed={seed}"} if until_decided else {}),
        unselected={"demonstration": given_up} if given_up else {},
        folder=Path(out).expanduser() if out else new_folder(scored),
    )
    session = open_session(options, PRESETS.get(preset or ""))
    entrants = _entrants(setup, models, session)
    if until_decided and (len(entrants) < 2 or no_worse_than):
        raise InputError("--until-decided needs at least two models, and cannot go with --no-worse-than.")
    verdicts.check(entrant.answers() for entrant in entrants)
    if dry_run:
        results = Results()
        results.estimates = tuple(estimate(entrant, scored.tasks, trials) for entrant in entrants)
        return results
    return _Run(setup, entrants, session, verdicts).perform((metric, margin) if until_decided else None)


def _entrants(setup: Setup, models: ModelChoice | Sequence[ModelChoice], session: Session) -> list[Entrant]:
    callers = [
        session.caller(model)
        for model in ([models] if isinstance(models, str) or callable(models) else models)
    ]
    labels = [caller.label for caller in callers]
    if not labels:
        raise InputError("Name at least one model.")
    if twice := [label for label in labels if labels.count(label) > 1]:
        raise InputError(
            f"{twice[0]} is named twice. For several samples use --trials; for one model under two sets of "
            "settings, give each a name in a --settings file."
        )
    return [Entrant(setup, caller, session) for caller in callers]


class _Run:
    def __init__(self, setup: Setup, entrants: list[Entrant], session: Session, verdicts: Verdicts) -> None:
        self._folder, self._entrants, self._session, self._verdicts = (
            setup.folder,
            entrants,
            session,
            verdicts,
        )
        self._total = self._asked = len(setup.order)
        self._decision: Decision | None = None

    def perform(self, deciding_by: tuple[str | None, float | None] | None) -> Results:
        is_new = not self._folder.exists()
        try:
            with locked(self._folder):
                with ExitStack() as stack:
                    for entrant in self._entrants:
                        entrant.resume(manifests_in(self._folder))
                    for entrant in self._entrants:
                        stack.enter_context(entrant.writing(manifests_in(self._folder)))
                    self._session.run(lambda: self._ask(deciding_by))
                return self._conclude()
        finally:
            if is_new and not manifests_in(self._folder):
                with suppress(OSError):
                    (self._folder / ".lock").unlink(missing_ok=True)
                    self._folder.rmdir()

    async def _ask(self, deciding_by: tuple[str | None, float | None] | None) -> None:
        try:
            for entrant in self._entrants:
                await entrant.harness.start()
            # The last model's wrong key should show before the first has been paid for in full.
            for entrant in self._entrants[1:]:
                if not entrant.caller.model.free:
                    await entrant.work_through(1, most=1)
            if deciding_by:
                await self._until_decided(*deciding_by)
                return
            for entrant in self._entrants:
                await entrant.work_through(self._total)
                await entrant.caller.model.close()
        finally:
            for entrant in self._entrants:
                await entrant.harness.close()

    async def _until_decided(self, metric: str | None, margin: float | None) -> None:
        from toolgauge.analysis.sequential import decide, next_look

        self._asked = 0
        while self._asked < self._total and not (self._decision and self._decision.decided):
            self._asked = next_look(self._asked, self._total)
            for entrant in self._entrants:
                await entrant.work_through(self._asked)
            if self._session.halt.reason:
                self._decision = None
                return
            cards = self._verdicts.scorecards(entrant.answers(self._asked) for entrant in self._entrants)
            self._decision = decide(cards, metric, margin, self._total)
        for entrant in self._entrants:
            entrant.decided_after(self._asked)

    def _conclude(self) -> Results:
        paid = any(entrant.journal.has_progress() for entrant in self._entrants)
        stop = self._session.stop_error(self._folder if paid else None)
        if stop and not any(entrant.journal.jobs for entrant in self._entrants):
            raise stop
        answers = [entrant.answers(self._asked) for entrant in self._entrants]
        for entrant, own in zip(self._entrants, answers, strict=True):
            entrant.export(own)
        results = self._verdicts.results(answers, self._decision, self._folder / "report.html")
        results.folder = self._folder
        failures = [entrant.journal.failure for entrant in self._entrants]
        failures += [a.detail for each in answers for a in each.attempts if a.outcome in ("error", "missing")]
        if any(failures):
            cause = (self._session.halt.reason or next(filter(None, failures))).rstrip(".")
            problem = unanswered(results) or "not every reply may be stored"
            raise Incomplete(f"{problem}. The cause: {cause}. {resume_hint(self._folder)}", results)
        return results
