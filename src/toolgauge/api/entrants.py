"""One model's part in a run: its harness, its subfolder, and its way through the tasks."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from toolgauge.api.modes.base import Asking, Benchmark
from toolgauge.api.scoring import Answers, catalogue_hash, journal_answers, stored_attempt, tasks_hash
from toolgauge.api.sessions import Session
from toolgauge.core.errors import InputError, log
from toolgauge.core.scores import Attempt, Mode
from toolgauge.core.signature import Signature, digest
from toolgauge.core.suite import Suite, Task
from toolgauge.engine.caller import Caller
from toolgauge.engine.folder import refuse_changes
from toolgauge.engine.jobs import Conversation, Runner
from toolgauge.engine.journal import JobKey, Journal
from toolgauge.engine.progress import Progress
from toolgauge.formats import run_folder
from toolgauge.formats.run_folder import Manifest
from toolgauge.models.baseline import Baseline


@dataclass(frozen=True)
class Setup:
    """What all of a run's models share. `suite` holds the selected tasks, and `order` is how they are asked."""

    suite: Suite
    order: Sequence[Task]
    benchmark: Benchmark
    asking: Asking
    trials: int
    selection: Signature
    unselected: dict[str, int]
    folder: Path


class Entrant:
    def __init__(self, setup: Setup, caller: Caller, session: Session) -> None:
        self.caller, self._setup = caller, setup
        self._folder = run_folder.model_folder(setup.folder, caller.label)
        self._tasks = {task.id: task for task in setup.order}
        self.harness = setup.benchmark.harness(setup.suite, setup.asking, caller, session, self._folder)
        self.journal = Journal(self._folder / run_folder.JOURNAL, load=False)
        self._parsed: dict[JobKey, Attempt] = {}
        self._runner = Runner(self._job, caller, self.journal)
        self._manifest = Manifest(
            version=run_folder.RUN_VERSION,
            suite=setup.suite.name,
            model=caller.label,
            position=0,
            mode=setup.benchmark.mode,
            style=setup.asking.style,
            trials=setup.trials,
            settings=self._settings(),
            tasks={task.id: run_folder.request_hash(task) for task in setup.order},
            tools=setup.suite.tools,
            unselected=setup.unselected,
        )

    def resume(self, others: Sequence[tuple[Path, Manifest]]) -> None:
        """Read what the folder holds, and refuse it if it belongs to a different run."""
        self.journal.load()
        for folder, stored in others:
            if folder != self._folder:
                refuse_changes(_shared(stored), _shared(self._manifest), self._setup.folder)
            elif self.journal.has_progress():
                refuse_changes(
                    _shared(stored) | stored.settings,
                    _shared(self._manifest) | self._manifest.settings,
                    self._setup.folder,
                )
        if self.journal.has_progress() and self._folder not in dict(others):
            raise InputError(f"{self._folder} has lost its {run_folder.MANIFEST}. Give another --out.")
        for exchange in self.journal.exchanges():
            self.caller.count_earlier(exchange)
        if done := sum(job.finished for job in self.journal.jobs.values()):
            log.info(
                f"{self.caller.label}: resuming, with {done:,} of {len(self._tasks) * self._setup.trials:,} done."
            )

    @contextmanager
    def writing(self, stored: Sequence[tuple[Path, Manifest]]) -> Iterator[None]:
        earlier = dict(stored).get(self._folder)
        position = earlier.position if earlier else max((m.position + 1 for _, m in stored), default=0)
        self._store(replace(self._manifest, position=position), earlier)
        try:
            with self.journal:
                yield
        finally:
            # A start that failed, as with a mistyped model, must not stand in the way of the corrected command.
            if not self.journal.jobs and not self.journal.path.stat().st_size:
                shutil.rmtree(self._folder, ignore_errors=True)

    async def work_through(self, count: int, most: int | None = None) -> None:
        """Do what is left of the first `count` tasks, or only `most` jobs of that."""
        keys = [
            JobKey(task.id, trial)
            for task in self._setup.order[:count]
            for trial in range(self._setup.trials)
        ]
        if waiting := self._runner.unfinished(keys):
            with Progress(self.caller.label, len(keys), len(keys) - len(waiting)) as progress:
                await self._runner.perform_all(waiting[:most], partial(self._ended, progress))

    def decided_after(self, count: int) -> None:
        self._store(replace(self._manifest, decided_after=count), self._manifest)

    def answers(self, count: int | None = None) -> Answers:
        """What the journal holds for the first `count` tasks."""
        asked, suite = {task.id for task in self._setup.order[:count]}, self._setup.suite
        suite = replace(suite, tasks=tuple(task for task in suite.tasks if task.id in asked))
        return journal_answers(suite, self._setup.benchmark, self._manifest, self.journal, self._parsed)

    def export(self, answers: Answers) -> None:
        for trial in range(answers.trials if self.journal.jobs else 0):
            path = self._folder / (f"predictions-{trial + 1}.json" if trial else "predictions.json")
            attempts = [attempt for attempt in answers.attempts if attempt.trial == trial]
            try:
                answers.benchmark.write_predictions(path, answers.suite, attempts)
            except InputError as error:
                log.warning(f"The predictions were not exported: {error}")

    async def _job(self, conversation: Conversation) -> bool:
        await self.harness.perform(self._tasks[conversation.key.task], conversation)
        return True  # To the runner, None is a job that did not finish.

    def _ended(self, progress: Progress, key: JobKey, _finished: bool | None) -> None:
        """Parses and scores now, while the other requests are waiting anyway."""
        setup, task = self._setup, self._tasks[key.task]
        attempt = self._parsed[key] = stored_attempt(
            setup.suite, setup.benchmark, task, key.trial, self.journal, setup.asking.style
        )
        setup.benchmark.score_ahead(setup.suite, task, attempt, setup.asking.style)
        request = f"{task.request[:60]}{'…' * (len(task.request) > 60)}"
        progress.advance(f"{request} → {_in_brief(attempt, setup.benchmark.mode)}")

    def _store(self, manifest: Manifest, earlier: Manifest | None) -> None:
        self._manifest = manifest
        if manifest != earlier:
            run_folder.write_manifest(self._folder, manifest)

    def _settings(self) -> Signature:
        setup, model = self._setup, self.caller.model
        shots = len(setup.asking.demonstrations)
        return {
            **setup.selection,
            "catalogue": catalogue_hash(setup.suite),
            "style": setup.asking.style,
            **self.harness.signature,
            **({"preset": setup.asking.preset} if setup.asking.preset else {}),
            "shots": str(shots),
            "trials": str(setup.trials),
            **self.caller.signature,
            **(
                {"gold": tasks_hash(setup.suite)}
                if isinstance(model, Baseline) and model.id == "gold"
                else {}
            ),
        }


def _in_brief(attempt: Attempt, mode: Mode) -> str:
    if attempt.plan:
        return ", ".join(node.tool for node in attempt.plan.nodes) or "no tool"
    if mode == "plan" or attempt.outcome == "error":
        return attempt.outcome
    steps = (t.call.name if t.call else t.error or repr((t.answer or "")[:40]) for t in attempt.turns)
    return ", ".join(steps) or "nothing"


def _shared(manifest: Manifest) -> Signature:
    """What every model in a folder must agree on."""
    tasks = f"{len(manifest.tasks):,} with the hash {digest(manifest.tasks)}"
    return {"mode": manifest.mode, "selection": manifest.settings.get("selection", ""), "tasks": tasks}
