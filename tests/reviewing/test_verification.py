import json
from pathlib import Path

import pytest
from msgspec.structs import replace
from support.reviews import rewrite, rows_of, starter_part

from toolgauge.api.review import export_reviewed, open_study, review
from toolgauge.benchmarks.registry import open_suite
from toolgauge.core.errors import InputError
from toolgauge.reviewing.actions import Assignment, Check, Key, RaterActions, Ruling
from toolgauge.reviewing.edits import DraftArgument, draft_of, edited
from toolgauge.reviewing.verification import Overtaken, verified_suites
from toolgauge.reviewing.views import pictures_of
from toolgauge.stats.proportions import share_limits


class Reviewer:
    def __init__(self, suite):
        self.study = open_study([suite], None)
        self.desk = RaterActions(self.study)
        self.items = {item.task.id: item for item in self.study.items.values()}

    def next(self, queue, rater="rater-1", skipped=()):
        key = self.desk.next_case(rater, Assignment(queue, {self.items[task].key for task in skipped}))["key"]
        return self.study.by_key[key].task.id

    def rule(self, task, decision, queue="suspect", rater="rater-1", seen=0, reason="syntax", **edits):
        item = self.items[task]
        draft = replace(draft_of(item.task), **edits)
        self.desk.rule(rater, Ruling(item.key, decision, queue, seen, reason, "", draft))


@pytest.fixture
def suite(tmp_path):
    """The starter suite, with two findings in task 30, one in task 5, and fields that toolgauge does not know."""
    folder = starter_part(tmp_path / "suite")
    rows = [row | {"seed": 7, "origin": {"by": ["x"]}} for row in rows_of(folder)]
    rows[29]["task_nodes"][2] |= {"arguments": ["<node-0>", "<node-9>"], "comment": "kept"}
    rows[29]["task_links"][0]["type"] = "audio"
    rows[29]["task_steps"].pop()
    rows[4]["task_steps"].append({"step": "One too many."})
    rewrite(folder, rows)
    return folder


def with_arguments(task, node, *texts):
    arguments = list(draft_of(task).arguments)
    arguments[node] = tuple(DraftArgument(None, text) for text in texts)
    return tuple(arguments)


def test_the_most_suspect_come_first_and_raters_get_different_tasks(suite):
    reviewer = Reviewer(suite)
    assert [reviewer.next("suspect", rater) for rater in ("rater-1", "rater-2", "rater-1")] == [
        "30",
        "05",
        "30",
    ]
    assert "broken_reference" in dict(
        reviewer.desk.case("rater-1", Key(reviewer.items["30"].key))["findings"]
    )


def test_only_the_random_order_gives_an_error_rate(suite):
    reviewer = Reviewer(suite)
    for _ in range(2):
        reviewer.rule(reviewer.next("suspect"), "discard")
    assert verified_suites(reviewer.study)[0].error_rate is None
    for decision in ("keep", "discard", "keep", "keep"):
        reviewer.rule(reviewer.next("random"), decision, "random")
    skipped = [reviewer.next("random")]
    reviewer.rule(reviewer.next("random", skipped=skipped), "keep", "random")
    (verified,) = verified_suites(reviewer.study)
    assert (verified.kept, verified.discarded, verified.reasons) == (4, 3, {"syntax": 3})
    assert (verified.sampled, verified.error_rate) == (4, 0.25)
    assert (verified.low, verified.high) == share_limits(1, 4, 40)
    for _ in range(33):
        reviewer.rule(reviewer.next("suspect"), "keep")
    (whole,) = verified_suites(reviewer.study)
    assert whole.low == whole.error_rate == whole.high == 3 / 40


@pytest.mark.parametrize("queue", ["suspect", "random"])
def test_a_task_left_open_on_another_screen_does_not_blank_the_error_rate(tmp_path, queue):
    reviewer = Reviewer(starter_part(tmp_path / "clean"))
    held = reviewer.next(queue, "onlooker")
    for decision in ("keep", "discard", "keep", "keep"):
        reviewer.rule(reviewer.next("random"), decision, "random")
    assert [(v.sampled, v.error_rate) for v in verified_suites(reviewer.study)] == [(4, 0.25)]
    reviewer.rule(held, "discard", queue, "onlooker")
    assert [(v.sampled, v.error_rate) for v in verified_suites(reviewer.study)] == [(5, 0.4)]


def test_the_random_order_never_goes_past_a_task_for_being_suspect(suite):
    reviewer = Reviewer(suite)
    held = reviewer.next("suspect", "onlooker")
    assert reviewer.next("random", skipped=reviewer.items.keys() - {held}) == held


def test_an_export_takes_the_suites_other_files_and_nothing_stale_or_secret(suite, tmp_path):
    wanted = ["README.md", "notes/how.txt", "fixture/.keep"]
    others = [".env", "notes/.env", "data.jsonl", ".git/HEAD", "runs/a/model/run.json"]
    for name in wanted + others:
        (suite / name).parent.mkdir(exist_ok=True, parents=True)
        (suite / name).write_text(name)
    (suite / "outside").symlink_to(starter_part(tmp_path / "other") / "data.json")
    open_study([suite], suite / "study.db").store.close()
    export_reviewed(suite, out=suite / "new", study=suite / "study.db")
    found = {str(path.relative_to(suite / "new")) for path in (suite / "new").rglob("*") if path.is_file()}
    assert found == {*wanted, "data.json", "suite.json", "tool_desc.json", "review_history.json"}


def test_an_exported_task_file_runs_in_its_own_world(shared, cli):
    reviewer = Reviewer(tasks := shared / "cases/tickets/tasks.yaml")
    reviewer.rule("who", "keep")
    export_reviewed(tasks, out="new", verified_only=True)
    done = cli("run", "new/tasks.yaml", "--world", "new/world.toml", "-m", "baseline:gold", "--json")
    assert (done.json["tasks"], done.json["metrics"]["success"]["value"]) == (1, 1)


def test_a_removed_rater_is_not_brought_back_by_the_same_command(suite, monkeypatch):
    monkeypatch.setattr("toolgauge.reviewing.server.serve", lambda *_: None)
    review(suite, raters=["ann", "bob"])
    with open_study([suite], None) as study:
        study.remove_rater("bob", keep_ratings=False)
        with pytest.raises(InputError, match="cannot be removed"):
            study.remove_rater("organiser", keep_ratings=True)
        review(suite, raters=["ann", "bob"])
        assert list(study.store.tokens()) == ["organiser", "ann"]


def test_a_study_of_the_first_release_keeps_its_organiser_and_links(suite, monkeypatch):
    monkeypatch.setattr("toolgauge.reviewing.server.serve", lambda *_: None)
    with open_study([suite], None) as study:
        study.add_raters(["ann", "bob"])
        before = list(study.store.tokens().items())
        review(suite, raters=["ann", "bob"])
        assert list(study.store.tokens().items()) == before


def test_a_verdict_overrules_another_raters_only_knowingly(suite):
    reviewer = Reviewer(suite)
    reviewer.rule("01", "discard")
    with pytest.raises(Overtaken, match="rater-1"):
        reviewer.rule("01", "keep", rater="rater-2")
    reviewer.rule("01", "keep", rater="rater-2", seen=1)
    assert [verdict.decision for verdict in reviewer.study.verdicts().values()] == ["keep"]


@pytest.mark.parametrize(
    ("edits", "message"),
    [
        ({"request": " "}, "request is empty"),
        ({"edges": ((0, 2), (2, 0))}, "circle"),
        ({"edges": ((2, 0),)}, "circle"),
        ({"edges": ((1, 1),)}, "circle"),
        ({"edges": ((0, 2), (0, 2))}, "twice"),
        ({"edges": ((0, 3),)}, "does not exist"),
        ({"edges": ((0, "Elsewhere"),)}, "no call"),
        ({"arguments": ((), ())}, "add or remove"),
        ({"arguments": ((DraftArgument(None, "<node-0>"),), (), ())}, "itself"),
        ({"arguments": ((DraftArgument(None, "{", json=True),), (), ())}, "JSON"),
        ({"arguments": ((DraftArgument(" ", "x"),), (), ())}, "no name"),
    ],
)
def test_a_broken_fix_is_shown_and_refused(suite, edits, message):
    reviewer = Reviewer(suite)
    item = reviewer.items["31"]
    checked = reviewer.desk.check("rater-1", Check(item.key, replace(draft_of(item.task), **edits)))
    assert message in " ".join(checked["faults"])
    with pytest.raises(InputError, match=message):
        reviewer.rule("31", "fix", **edits)
    assert reviewer.study.verdicts() == {}


def test_a_fix_needs_a_change_and_a_reason(suite):
    reviewer = Reviewer(suite)
    with pytest.raises(InputError, match="changes nothing"):
        reviewer.rule("31", "fix")
    with pytest.raises(InputError, match="reason"):
        reviewer.rule("31", "discard", reason=None)


def test_an_export_changes_only_what_was_edited_and_adds_to_the_history(suite, tmp_path):
    reviewer, expected = Reviewer(suite), rows_of(suite)
    reviewer.rule("01", "discard")
    reviewer.rule("02", "discard")
    reviewer.rule("02", "keep")
    reviewer.rule("30", "fix", arguments=with_arguments(reviewer.items["30"].task, 2, "<node-0>", "<node-1>"))
    (report,) = export_reviewed(suite, out="second")
    assert (report.tasks, report.kept, report.fixed, report.discarded, report.unverified) == (39, 1, 1, 1, 37)
    expected[29]["task_nodes"][2]["arguments"][1] = "<node-1>"
    assert rows_of(tmp_path / "second") == expected[1:]

    Reviewer("second").rule("03", "fix", request="A new wording.")
    export_reviewed("second", out="third", verified_only=True)
    assert [row["user_request"] for row in rows_of(tmp_path / "third")] == ["A new wording."]
    earlier, later = json.loads(Path("third/review_history.json").read_text())["reviews"]
    assert [(v["task"], v["stands"]) for v in earlier["verdicts"]] == [
        ("01", True),
        ("02", False),
        ("02", True),
        ("30", True),
    ]
    assert earlier["verdicts"][0]["before"]["user_request"] == expected[0]["user_request"]
    assert later["verdicts"][0]["after"] == {"user_request": "A new wording."}


def test_an_export_is_not_pooled_with_its_source(tmp_path):
    source = starter_part(tmp_path / "raw", method="no-edges")
    Reviewer(source).rule("01", "keep")
    export_reviewed(source, out="new")
    with open_study([source, "new"], None) as study:
        assert study.methods == {"new": "no-edges (reviewed)", "raw": "no-edges"}


def test_an_export_overwrites_nothing_and_leaves_nothing_half_done(suite, tmp_path):
    Reviewer(suite).rule("01", "discard")
    with pytest.raises(InputError, match="not an empty folder"):
        export_reviewed(suite, out=suite)
    before = set(tmp_path.iterdir())
    with pytest.raises(InputError, match="No task"):
        export_reviewed(suite, out="new", verified_only=True)
    assert set(tmp_path.iterdir()) == before


def test_a_task_with_executed_calls_keeps_them(suite, tmp_path):
    rows = rows_of(suite)
    turns = [{"call": {"name": "Transcribe", "arguments": {"a": 1}}, "result": {"text": "done"}}]
    rewrite(suite, [rows[0] | {"turns": turns, "answer_key": {"whitelist": [["done"]]}}])
    reviewer = Reviewer(suite)
    with pytest.raises(InputError, match="only its wording"):
        reviewer.rule("01", "fix", arguments=with_arguments(reviewer.items["01"].task, 0, "other"))
    reviewer.rule("01", "fix", request="A new wording.")
    export_reviewed(suite, out="new")
    assert rows_of(tmp_path / "new") == [rows_of(suite)[0] | {"user_request": "A new wording."}]


@pytest.mark.parametrize(
    "name", ["multimedia", "huggingface", "dailylifeapis", "tmdb", "multimedia-2024", "huggingface-2024"]
)
def test_real_tasks_pass_through_the_editor_and_an_export_unchanged(shared, name):
    source = shared / "data" / "taskbench" / name
    tasks = open_suite(source).tasks
    assert all(edited(task, draft_of(task)) == task for task in tasks)
    Reviewer(source).rule(tasks[0].id, "discard")
    export_reviewed(source, out="new")
    for before, after in zip(tasks[1:], open_suite("new").tasks, strict=True):
        assert after == before.revised(before.plan.read_from(after.plan.written))
        assert before.plan.written.items() <= after.plan.written.items()


def test_an_agent_suite_is_shown_fixed_and_exported_with_its_pictures(shared):
    source = shared / "data" / "gta"
    reviewer = Reviewer(source)
    case = reviewer.desk.case("rater-1", Key(reviewer.items["0"].key))
    assert (case["pictures"], case["view"].answer, case["view"].calls[2].result) == (2, "12", "2")
    reviewer.rule("0", "fix", request="A new wording.")
    export_reviewed(source, out="new", verified_only=True)
    exported = open_suite("new")
    assert exported.tasks == (reviewer.items["0"].task.revised(request="A new wording."),)
    assert len(pictures_of(exported.tasks[0], exported)) == 2


def test_a_file_whose_tasks_are_all_left_out_does_not_come_back_as_another_file(shared, tmp_path):
    (source := tmp_path / "bfcl").mkdir()
    for name in ("BFCL_v4_irrelevance.json", "BFCL_v4_live_relevance.json"):
        (source / name).write_text((shared / "data/bfcl/data" / name).read_text().splitlines()[0] + "\n")
    Reviewer(source).rule("irrelevance_0", "discard")
    export_reviewed(source, out="new")
    assert [task.extra["category"] for task in open_suite("new").tasks] == ["live_relevance"]
