"""`improve` from end to end, with models that go by the descriptions."""

import json
import re
from itertools import product
from pathlib import Path

import pytest
from support.service import Fail, Say

import toolgauge
from toolgauge import InputError, Parameter, RunStopped, Tool
from toolgauge.benchmarks.catalogues import load_tools
from toolgauge.benchmarks.taskbench.layout import write_taskbench
from toolgauge.core.plan import Argument, Node, Plan
from toolgauge.core.suite import Suite, Task

JOBS = {"atlas": "print", "bravo": "share", "cedar": "erase"}
THINGS = (
    "memo",
    "invoice",
    "photo",
    "draft",
    "map",
    "slide",
    "receipt",
    "letter",
    "chart",
    "form",
    "poster",
    "badge",
    "menu",
    "label",
    "sign",
)
VAGUE = {"atlas": "Runs.", "bravo": "Runs."}


def write_suite(folder, things=THINGS[:10], **descriptions):
    tools = tuple(
        Tool(
            name, descriptions.get(name, f"Can {job} a file."), (Parameter("file", description="The file."),)
        )
        for name, job in JOBS.items()
    )
    tasks = tuple(
        Task.of(
            f"{name}-{thing}",
            f"Please {job} the {thing} in {thing}{job}.pdf",
            Plan(nodes=(Node(name, (Argument("file", f"{thing}{job}.pdf"),)),)),
        )
        for (name, job), thing in product(JOBS.items(), things)
    )
    write_taskbench(Suite("desk", "temporal", tools, tasks), folder)
    return folder


@pytest.fixture
def suite(tmp_path):
    return write_suite(tmp_path / "suite", **VAGUE)


def plan_of(tool, file=""):
    return {"task_nodes": [{"task": tool, "arguments": [{"name": "file", "value": file}]}]}


def reader(task):
    """Calls the first tool that claims the job, or all jobs."""
    _, job, *_, file = task.request.split()
    claiming = (tool.name for tool in task.tools if job in tool.description or "anything" in tool.description)
    return plan_of(next(claiming, "cedar"), file)


def subject(prompt):
    return re.search(r"(?:new description of|needs the tool) (\w+)", prompt)[1]


def truthful(task):
    return {"description": f"Can {JOBS[subject(task.prompt)]} a file."}


def improve(suite, models=reader, writer=truthful, **options):
    return toolgauge.improve(suite, models, writer=writer, **{"out": "out", "metric": "node_f1"} | options)


def sides(tmp_path):
    return json.loads((tmp_path / "out/split.json").read_text())


def test_spoilt_descriptions_are_mended_and_the_gain_is_the_one_that_run_measures(suite, tmp_path):
    prompts = []
    found = improve(suite, writer=lambda task: prompts.append(task.prompt) or truthful(task))
    assert (found.verdict, found.changed, found.test_tasks) == ("better", ("atlas", "bravo"), 18)
    assert (found.before, found.after, found.added_tokens) == (pytest.approx(1 / 3), 1, 6)
    dev, test = sides(tmp_path).values()
    shown = {
        f"{name}-{thing}"
        for name, thing in product(JOBS, THINGS)
        if f"{thing}{JOBS[name]}" in "".join(prompts)
    }
    assert shown and shown <= set(dev)
    for out, tools in (("old", None), ("new", "out/tools.json")):
        toolgauge.run(suite, reader, ids=test, tools=tools, out=out)
    (pair,) = (p for p in toolgauge.compare(suite, "new", "old").pairs if p.metric == "node_f1")
    assert (found.difference, found.low, found.high, found.p) == pytest.approx(
        (pair.difference, pair.low, pair.high, pair.p)
    )
    assert load_tools("out/tools.json") == load_tools(write_suite(tmp_path / "intact"))
    account = (tmp_path / "out/changes.md").read_text()
    assert "| the tool | Runs. | Can print a file. |" in account and "Confused with cedar" in account
    assert (tmp_path / "out/report.html").exists() and not (tmp_path / "out/overlay.yaml").exists()


def test_the_writer_names_a_missed_tools_job_before_it_sees_the_description(suite):
    def parrot(task):
        """Rewords the present description, unless it has already said what the users want."""
        if "Runs." not in task.prompt:
            return {"job": f"Can {re.search(r'Please (.+?) the', task.prompt)[1]} a file."}
        named = re.search(r'"(Can .+?)"', task.prompt)
        return {"description": named[1] if named else "Runs well."}

    found = improve(suite, writer=parrot)
    assert (found.verdict, found.changed, found.after) == ("better", ("atlas", "bravo"), 1)


def test_a_rewrite_that_steals_calls_is_dropped(tmp_path):
    found = improve(
        write_suite(tmp_path / "s", atlas="Runs."), writer=lambda task: {"description": "Does anything."}
    )
    assert (found.verdict, found.changed, found.difference, found.p) == ("no_evidence", (), 0, 1)
    assert "All dev tasks went from 66.7 to 33.3" in (tmp_path / "out/changes.md").read_text()


def test_swapped_descriptions_that_help_only_together_are_kept(tmp_path):
    def strict(task):
        _, job, *_ = task.request.split()
        claiming = [tool.name for tool in task.tools if job in tool.description]
        swapped = {"print": "bravo", "share": "atlas"}
        return plan_of(claiming[0] if len(claiming) == 1 else swapped[job])

    found = improve(write_suite(tmp_path / "s", atlas="Can share.", bravo="Can print."), strict)
    assert (found.verdict, found.changed) == ("better", ("atlas", "bravo"))


def test_rewrites_that_each_take_a_vague_neighbours_lucky_calls_are_kept_together(suite):
    def guessing(task):
        _, job, thing = task.request.replace("the ", "").split()[:3]
        clear = [tool.name for tool in task.tools[:2] if tool.description != "Runs."]
        lucky = (
            task.id.partition("-")[0] if len(clear) == 2 or job == "erase" or thing in "memo map" else "cedar"
        )
        return plan_of(clear[0] if len(clear) == 1 and job != "erase" else lucky)

    Path("out").mkdir()
    ids = [[f"{name}-{thing}" for name in JOBS for thing in part] for part in (THINGS[:2], THINGS[2:10])]
    Path("out/split.json").write_text(json.dumps({"dev": ids[0], "test": ids[1]}))
    found = improve(suite, guessing)
    assert (found.verdict, found.changed) == ("better", ("atlas", "bravo"))
    assert "Tried together: atlas and bravo" in Path("out/changes.md").read_text()


def test_wrong_arguments_get_the_parameter_described(tmp_path):
    def careless(task):
        plan = reader(task)
        (tool,) = (tool for tool in task.tools if tool.name == plan["task_nodes"][0]["task"])
        return plan if "extension" in tool.parameters[0].description else plan_of(tool.name, "x")

    def writer(task):
        assert "called: " + subject(task.prompt) + '(file="x")' in task.prompt
        return {"name": "renamed", "parameters": {"File": "With its extension.", "invented": "New."}}

    found = improve(write_suite(tmp_path / "s"), careless, writer, metric="param_value_f1")
    assert (found.verdict, found.after) == ("better", 1)
    assert load_tools("out/tools.json")[0] == Tool(
        "atlas", "Can print a file.", (Parameter("file", description="With its extension."),)
    )


@pytest.mark.parametrize(
    "reply", ["Sure!", "", '{"description": "Can pri', {"description": 7}, {"description": "..."}]
)
def test_an_unreadable_reply_changes_nothing_and_is_counted(suite, reply):
    found = improve(suite, writer=lambda task: reply)
    assert (found.changed, found.rewrites, found.unreadable) == ((), 3, 3)
    assert load_tools("out/tools.json") == load_tools(suite)


@pytest.mark.parametrize("learns", [False, True])
def test_a_rewrite_that_copies_a_value_is_sent_back_once(suite, learns):
    def copying(task):
        if learns and "That copies" in task.prompt:
            return truthful(task)
        value = re.search(r"\w+\.pdf", task.prompt)[0].upper()
        return {"description": f"{truthful(task)['description']} Such as {value}."}

    found = improve(suite, writer=copying)
    assert (found.changed, found.refused) == ((("atlas", "bravo"), 0) if learns else ((), 3))


def test_no_model_may_get_worse(suite, tmp_path):
    def contrary(task):
        fooled = task.id in sides(tmp_path)["dev"][:1] and "print" in task.tools[0].description
        return plan_of("cedar" if fooled else task.id.partition("-")[0])

    found = improve(suite, [reader, contrary])
    assert found.changed == ("bravo",)
    assert [gain.difference for gain in found.models.values()] == [pytest.approx(1 / 3), 0]


@pytest.mark.parametrize(("harmed", "verdict"), [(1, "no_evidence"), (7, "worse")])
def test_harm_that_shows_only_on_the_test_side_is_not_better(suite, tmp_path, harmed, verdict):
    def contrary(task):
        fooled = task.id in sides(tmp_path)["test"][-harmed:] and "print" in task.tools[0].description
        return plan_of("nothing" if fooled else task.id.partition("-")[0])

    found = improve(suite, [reader, contrary])
    assert found.difference > 0 and found.verdict == verdict


def test_it_resumes_under_one_budget_and_pays_for_nothing_twice(suite):
    paid = []

    def priced(function):
        def call(task):
            paid.append(task.prompt)
            return function(task) | {"usage": {"cost_usd": 1.0}}

        return call

    model, writer = priced(reader), priced(truthful)
    for limit in (13, 13, 30):
        with pytest.raises(RunStopped, match=r"--max-cost.*--out out resumes"):
            improve(suite, model, writer, max_cost=limit)
        assert len(paid) == limit
    found = improve(suite, model, writer, max_cost=100)
    assert found.verdict == "better"
    assert improve(suite, model, writer) == found
    assert len(paid) == len(set(paid)) == 3 * 12 + 2 * 2 + 2 * 18


def test_the_test_side_is_judged_once_until_it_grows(suite, tmp_path):
    improve(suite)
    first = sides(tmp_path)
    with pytest.raises(InputError, match=r"has been judged.*--rounds"):
        improve(suite, rounds=2)
    found = improve(write_suite(suite, THINGS[::-1], **VAGUE))
    assert (found.verdict, found.alpha, found.test_tasks) == ("better", 0.025, 27)
    assert all(set(first[side]) < set(ids) for side, ids in sides(tmp_path).items())


def test_a_task_that_the_writer_may_have_seen_cannot_move_to_the_test_side(suite, tmp_path):
    improve(suite)
    (moved, *dev), test = sides(tmp_path).values()
    (tmp_path / "out/split.json").write_text(json.dumps({"dev": dev, "test": [*test, moved]}))
    with pytest.raises(InputError, match=f"were on the dev side.*{moved}"):
        improve(suite)


@pytest.mark.parametrize("edit", ["reworded", "dropped"])
def test_judged_tasks_cannot_be_chosen_by_their_results(suite, tmp_path, edit):
    improve(suite)
    chosen = sides(tmp_path)["test"][0]
    rows = write_suite(suite, THINGS[:10] if edit == "reworded" else THINGS, **VAGUE) / "data.json"
    lines = rows.read_text().splitlines(keepends=True)
    (line,) = (line for line in lines if f'"{chosen}"' in line)
    rows.write_text("".join(lines).replace(line, line.replace("Please", "Do") if edit == "reworded" else ""))
    with pytest.raises(InputError, match=f"changed or taken out: {chosen}"):
        improve(suite)


def test_a_services_fault_is_never_scored_and_the_command_resumes(suite, service, cli):
    def answer(received):
        if received.body["model"] == "writer":
            return Say(json.dumps({"description": f"Can {JOBS[subject(received.text)]} a file."}))
        claim = re.search(
            rf"- (\w+): Can {received.text.split()[1]}", received.body["messages"][0]["content"]
        )
        return Say(json.dumps(plan_of(claim[1] if claim else "cedar")))

    command = ["improve", suite, "-m", "openai:m", "--writer", "openai:writer", "--out", "out", "--json"]
    command += ["--base-url", service.url, "--retries", 0, "--metric", "node_f1"]
    for broken in ("m", "writer"):
        service.answer = lambda r, broken=broken: Fail(500) if r.body["model"] == broken else answer(r)
        stopped = cli(*command)
        assert (stopped.status, stopped.out) == (3, "")
        assert stopped.err.startswith("18 test tasks can show a gain of about")
    service.answer = answer
    found = cli(*command).json
    assert found.keys() >= {"metric", "before", "after", "difference", "low", "high", "p"}
    assert (found["verdict"], found["changed"], found["test_tasks"]) == ("better", ["atlas", "bravo"], 18)
    assert cli(*(part for part in command if part != "--json")).out.startswith("Better: on 18 test tasks")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rounds": 0}, "--rounds"),
        ({"metric": "node_f2"}, "node_f1"),
        ({"limit": 1}, "one side of the split empty"),
        ({"writer": "baseline:gold"}, "writes no text"),
    ],
)
def test_bad_input_is_refused_before_any_request(suite, options, message):
    with pytest.raises(InputError, match=message):
        improve(suite, lambda task: pytest.fail("asked"), **options)


def test_replies_that_an_earlier_run_cached_are_not_the_baseline(suite, service):
    """Else a suite of the tasks that a noisy model failed would gain from any rewrite."""
    options = {"base_url": service.url}
    service.answer = lambda received: Say(json.dumps(plan_of("nothing")))
    assert toolgauge.run(suite, "openai:m", out="unlucky", **options)[0].metrics["node_f1"].value == 0
    tool_for = {job: tool for tool, job in JOBS.items()}
    service.answer = lambda received: Say(json.dumps(plan_of(tool_for[received.text.split()[1]])))
    found = improve(suite, "openai:m", **options)
    assert (found.verdict, found.before, found.rewrites) == ("no_evidence", 1, 0)
    assert "no dev task failed" in found.sentence()


def test_a_split_of_the_users_that_cuts_a_template_is_named(suite, tmp_path, caplog):
    with (suite / "data.json").open("a") as rows:
        twin = {"id": "twin", "user_request": "print the memo in other.pdf, please"} | plan_of(
            "atlas", "other.pdf"
        )
        rows.write(json.dumps(twin) + "\n")
    (tmp_path / "out").mkdir()
    (tmp_path / "out/split.json").write_text('{"dev": ["atlas-memo", "typo"], "test": ["twin"]}')
    improve(suite)
    assert "not among the tasks: typo" in caplog.text and "that wording alone: twin" in caplog.text
    assert "that wording alone: twin" in (tmp_path / "out/changes.md").read_text()


def test_the_users_own_files_are_not_overwritten(suite, tmp_path):
    (tmp_path / "tools.json").write_text("mine")
    with pytest.raises(InputError, match="would be overwritten"):
        improve(suite, out=tmp_path)
    assert (tmp_path / "tools.json").read_text() == "mine"
