"""One `improve` folder from start to end: the split, the search, the one test, and the files."""

import json
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
import yaml
from msgspec.structs import asdict, replace

from toolgauge.analysis.comparison import compare_cards
from toolgauge.analysis.pairing import choose_metric
from toolgauge.analysis.wording import count
from toolgauge.catalogue.documents import read_document
from toolgauge.catalogue.keywords import as_dict
from toolgauge.catalogue.tool_desc import tool_entry
from toolgauge.core.errors import InputError, log, some
from toolgauge.core.keys import keys_of, task_key
from toolgauge.core.scores import Scorecard
from toolgauge.core.signature import Signature, differences, digest
from toolgauge.core.tool import Tool
from toolgauge.engine.caller import Caller
from toolgauge.engine.folder import locked
from toolgauge.engine.halt import Halted
from toolgauge.engine.jobs import Conversation, Runner
from toolgauge.engine.journal import JobKey, Journal
from toolgauge.engine.session import Session
from toolgauge.formats.files import write_atomically
from toolgauge.formats.records import read_versioned
from toolgauge.improvement.copying import CopyCheck
from toolgauge.improvement.examiner import Examiner
from toolgauge.improvement.outcome import Improvement, added_tokens, changes_text, shared_wording
from toolgauge.improvement.overlay import overlay_of
from toolgauge.improvement.search import TOOLS_A_ROUND, RewriteSearch
from toolgauge.improvement.split import Sides, extended, read_sides
from toolgauge.improvement.task_values import gold_calls, request_text, template_by_id, values_of
from toolgauge.improvement.verdict import judge_gain, outlook
from toolgauge.improvement.writer import Commission, Rewrite, ask_writer, rewrite_request
from toolgauge.reporting.html import write_report
from toolgauge.stats.paired import ALPHA

_VERSION = 1
_OUTPUTS = ("tools.json", "changes.md", "overlay.yaml", "report.html")


class _Judged(msgspec.Struct):
    """What the test side has been used for. `looks` counts the verdicts, and the rest describes the last."""

    version: int = _VERSION
    looks: int = 0
    test: dict[str, str] = {}
    """A hash of each task, by id."""
    settings: Signature = {}
    rewritten: str = ""
    shown: list[str] = []
    """Hashes of all requests that have been on the dev side since the writer was first asked."""


class Improver:
    """`source` names where the tools came from, which may be an OpenAPI file."""

    def __init__(
        self,
        examiner: Examiner,
        writer: Caller,
        session: Session,
        folder: Path,
        *,
        rounds: int,
        metric: str | None,
        seed: int,
        source: str,
    ) -> None:
        self._examiner, self._writer, self._session, self._folder = examiner, writer, session, folder
        self._suite, self._rounds, self._source = examiner.suite, rounds, source
        self._metric = choose_metric(metric, examiner.primary, examiner.metrics)
        self._record = folder / "improve.json"
        self._seed = seed
        self._journal = Journal(folder / "writer.jsonl", load=False)
        self._settings = {
            **{f"the settings or tools of {model}": own for model, own in examiner.settings.items()},
            "--writer": digest(writer.signature),
            "--rounds": str(rounds),
            "--metric": self._metric,
        }

    def perform(self) -> Improvement:
        with locked(self._folder):
            self._journal.load()
            judged = self._open()
            for exchange in self._journal.exchanges():
                self._writer.count_earlier(exchange)
            with self._journal:
                done = self._session.run(lambda: self._improve(judged))
            if done is None:
                paid = self._journal.has_progress() or any(self._folder.glob("runs/*/*/run.json"))
                stop = self._session.stop_error(
                    self._folder if paid and self._session.halt.resumable else None
                )
                assert stop
                raise stop
            return self._write_files(*done)

    def _open(self) -> _Judged:
        """Settles the sides, and says what they can show."""
        is_new = not self._record.exists()
        if is_new and (taken := [name for name in _OUTPUTS if (self._folder / name).exists()]):
            raise InputError(
                f"{self._folder} holds {some(taken)}, which would be overwritten. Give another --out."
            )
        judged = _Judged() if is_new else read_versioned(self._record, _Judged, _VERSION)
        path = self._folder / "split.json"
        stored = read_sides(path)
        sides = extended(stored, self._suite.tasks, self._seed)
        dev, test = set(sides.dev), set(sides.test)
        self._dev, self._test = (
            [task for task in self._suite.tasks if task.id in ids] for ids in (dev, test)
        )
        if not (self._dev and self._test):
            raise InputError(
                f"The {count(len(self._suite.tasks))} of {self._suite.name} leave one side of the split empty. "
                "Tasks with the same tools or wording share a side, so add others, as with `toolgauge generate`."
            )
        # New test tasks earn a new verdict. The levels halve, so that all of them together risk 5%.
        self._tested = {task.id: digest(task_key(task)) for task in self._test}
        if altered := [task for task, key in judged.test.items() if self._tested.get(task) != key]:
            raise InputError(
                f"The test side of {self._folder} has been judged, and since then these of its tasks were changed or "
                f"taken out: {some(altered)}. Choosing tasks by their results would prove nothing. Put them back, "
                "or give another --out."
            )
        self._look = judged.looks + (self._tested != judged.test)
        self._alpha = ALPHA / 2 ** (self._look - 1)
        if self._look == judged.looks and (changed := list(differences(judged.settings, self._settings))):
            raise self._used_up(some(changed))
        judged.shown = self._shown(judged.shown)
        _write_json(self._record, judged)
        if sides != stored:
            _write_json(path, sides)
        self._announce()
        self._warn_of(stored, path)
        return judged

    def _shown(self, earlier: list[str]) -> list[str]:
        """All that the writer may have seen after this run. None of it can test its rewrites."""
        dev, test = (
            {task.id: digest([request_text(task), values_of(task)]) for task in side}
            for side in (self._dev, self._test)
        )
        shown = {*dev.values(), *(earlier if self._journal.has_progress() else ())}
        if leaked := [task for task, request in test.items() if request in shown]:
            raise InputError(
                f"These test tasks are or were on the dev side, where the writer sees them: {some(leaked)}. "
                f"List them under dev in {self._folder / 'split.json'}, or give another --out."
            )
        return sorted(shown)

    def _announce(self) -> None:
        log.info(outlook(self._test, self._alpha))
        if self._look > 1:
            log.info(
                f"This is verdict {self._look} on a suite that has grown, so p must be below {self._alpha:g}."
            )
        tries = self._rounds * min(TOOLS_A_ROUND, len(self._suite.tools))
        log.info(
            f"Up to {count(tries, 'rewrite')} will each be tried on up to {count(len(self._dev), 'dev task')}."
        )
        dev, test = (
            {call.tool for task in side for call in gold_calls(task)} for side in (self._dev, self._test)
        )
        if one_sided := sorted(dev ^ test):
            log.warning(
                f"Only one side has tasks for {some(one_sided)}, so no gain can be proved for them. "
                "They need tasks in other words, or with other tools."
            )

    def _warn_of(self, stored: Sides, path: Path) -> None:
        """What is amiss in sides that the user chose, or that an edit of the suite has made so."""
        if unknown := sorted({*stored.dev, *stored.test}.difference(task.id for task in self._suite.tasks)):
            log.warning(f"{path} lists ids that are not among the tasks: {some(unknown)}.")
        if self._worded_as_dev:
            log.warning(f"{shared_wording(self._worded_as_dev)} List them under dev in {path}.")

    @cached_property
    def _worded_as_dev(self) -> list[str]:
        """The test tasks that share a template with a dev task."""
        template = template_by_id(self._suite.tasks)
        seen = {template[task.id] for task in self._dev}
        return [task.id for task in self._test if template[task.id] in seen]

    async def _improve(
        self, judged: _Judged
    ) -> tuple[RewriteSearch, list[Scorecard], list[Scorecard]] | None:
        original, examine = self._suite.tools, self._examiner.examine
        self._check = CopyCheck(self._dev, original)
        search = RewriteSearch(
            original, [task.id for task in self._dev], self._metric, examine, self._rewrite
        )
        test = [task.id for task in self._test]
        try:
            await search.perform(self._rounds)
            rewritten = digest(keys_of(search.tools))
            if self._look == judged.looks and rewritten != judged.rewritten:
                raise self._used_up("the rewrites")
            before, after = await examine(original, test, "test"), await examine(search.tools, test, "test")
        except Halted:
            return None
        if search.tools != original:
            used = _Judged(_VERSION, self._look, self._tested, self._settings, rewritten, judged.shown)
            _write_json(self._record, used)
        return search, before, after

    async def _rewrite(self, commission: Commission) -> Rewrite:
        async def job(conversation: Conversation) -> Rewrite:
            return await ask_writer(conversation, commission, self._check)

        key = JobKey(f"{commission.tool.name} {self._writer.question(rewrite_request(commission))}")
        if (draft := await Runner(job, self._writer, self._journal).perform(key)) is None:
            self._session.halt.set(f"the writer, {self._writer.label}: {self._journal.job(key).error}")
            raise Halted
        return draft

    def _used_up(self, changed: str) -> InputError:
        return InputError(
            f"The test side of {self._folder} has been judged, and since then there is a change in {changed}. Trying "
            "until one wins would prove nothing. Add tasks to the suite and run this again, or give another --out."
        )

    def _write_files(
        self, search: RewriteSearch, before: list[Scorecard], after: list[Scorecard]
    ) -> Improvement:
        changes = [(old, new) for old, new in zip(self._suite.tools, search.tools, strict=True) if old != new]
        whole, each = judge_gain(before, after, self._metric, self._alpha)
        fates = Counter(proposal.fate for proposal in search.proposals)
        found = Improvement(
            **asdict(whole),
            metric=self._metric,
            changed=tuple(new.name for _, new in changes),
            test_tasks=len(self._test),
            dev_tasks=len(self._dev),
            models=each,
            writer=self._writer.label,
            added_tokens=sum(added_tokens(old, new) for old, new in changes),
            rewrites=fates.total(),
            unreadable=fates["unreadable"],
            refused=fates["refused"],
            alpha=self._alpha,
            folder=self._folder,
        )
        tools, account, overlay, report = (self._folder / name for name in _OUTPUTS)
        _write_json(tools, {"nodes": [tool_entry(tool) for tool in search.tools]})
        write_atomically(account, changes_text(found, changes, search.proposals, self._worded_as_dev))
        overlay.unlink(missing_ok=True)
        if actions := overlay_of(changes, *self._openapi(changes)):
            plain = json.loads(json.dumps(actions))  # Shared parts would be written as YAML's aliases.
            write_atomically(overlay, yaml.safe_dump(plain, sort_keys=False, allow_unicode=True))
        stages = {"before": before, "after": after} if changes else {"before": before}
        cards = [
            replace(card, model=f"{card.model} ({stage})") for stage, own in stages.items() for card in own
        ]
        write_report(report, cards, comparison=compare_cards(cards, self._metric))
        return found

    def _openapi(self, changes: Sequence[tuple[Tool, Tool]]) -> tuple[Any, Path | None]:
        path = Path(self._source).expanduser()
        if any(new.operation for _, new in changes):
            with suppress(InputError):
                if "paths" in as_dict(document := read_document(path)):
                    return document, path
            if any(old.parameters != new.parameters for old, new in changes):
                log.warning(
                    "The overlay may miss parameters that operations share, since the OpenAPI file is not at "
                    "hand. Name it with --tools, or compare the result with changes.md."
                )
        return None, None


def _write_json(path: Path, value: Any) -> None:
    write_atomically(path, json.dumps(msgspec.to_builtins(value), indent=2, ensure_ascii=False) + "\n")
