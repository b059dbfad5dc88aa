"""Related tasks share a side, and count once in the verdict."""

import pytest

from toolgauge import InputError, Parameter, Tool
from toolgauge.benchmarks.registry import open_suite
from toolgauge.core.plan import Argument, Node, Plan
from toolgauge.core.suite import Task
from toolgauge.improvement.copying import CopyCheck
from toolgauge.improvement.split import Sides, extended, families, read_sides
from toolgauge.improvement.verdict import outlook, templates


def task(id, request, *tools, value=None):
    arguments = (Argument("value", value),) if value else ()
    return Task.of(id, request, Plan(nodes=tuple(Node(tool, arguments) for tool in tools)))


def test_families_are_joined_by_template_or_subgraph():
    tasks = [
        task("a", "Weather in New York?", "sky", value="New York"),
        task("b", "weather in Oslo", "sky", value={"$like": "Oslo"}),
        task("c", "Is it cold out?", "sky"),
        task("d", "Find and mail it.", "find", "mail"),
        task("e", "Mail what you find.", "mail", "find"),
        task("f", 'Say "hello there" 3 times.'),
        task("g", 'Say "bye" 12 times.'),
        task("h", "Thank you."),
        task("i", "Look for it.", "find"),
        task("j", "Where is it?", "find"),
    ]
    assert ["".join(family) for family in families(tasks)] == ["ab", "c", "de", "fg", "h", "ij"]
    assert ["".join(unit) for unit in templates(tasks) if len(unit) > 1] == ["ab", "fg"]
    assert outlook(tasks[:2]).startswith("2 test tasks from 1 template: too few")


def test_a_greeting_makes_no_new_template():
    jobs = {"sky": "is it cold in Oslo?", "map": "where is Oslo?"}
    tasks = [
        task(f"{tool}{number}", form.format(request), tool, value="Oslo")
        for tool, request in jobs.items()
        for number, form in enumerate(("Hello, {}", "Quick one: {} Thanks a lot!"))
    ]
    tasks += [task("both", "Say if it is cold, and show a map.", "sky", "map")]
    tasks += [task("wind", "Say if it is windy, and show a map.", "wind", "map")]
    tasks += [task("cold", "Say if it is cold.", "sky")]
    assert [unit for unit in templates(tasks) if len(unit) > 1] == [["map0", "map1"], ["sky0", "sky1"]]
    assert families(tasks)[:2] == [["sky0", "sky1"], ["map0", "map1"]]


def test_a_word_of_courtesy_makes_no_new_template():
    forms = (
        "Cut back the fig",
        "Please cut back the fig",
        "Could you cut back the fig for me",
        "Trim the fig",
    )
    tasks = [task(str(number), form, "prune", value="fig") for number, form in enumerate(forms)]
    assert families(tasks) == [["0", "1", "2"], ["3"]]


def test_a_real_suite_keeps_its_sides_as_it_grows(shared):
    tasks = open_suite(shared / "data/taskbench/multimedia").tasks
    first = extended(Sides(), tasks[:200], 0)
    grown = extended(first, tasks[::-1], 1)
    assert len(first.dev) == pytest.approx(80, abs=8) and len(grown.dev) == pytest.approx(200, abs=20)
    assert set(first.dev) < set(grown.dev) and set(first.test) < set(grown.test)
    assert sorted(grown.dev + grown.test) == sorted(task.id for task in tasks)
    dev, test = ({frozenset(t.gold_tools()) for t in tasks if t.id in ids} for ids in (grown.dev, grown.test))
    assert dev.isdisjoint(test)


def test_a_split_of_the_users_own_is_read_and_checked(tmp_path):
    path = tmp_path / "split.json"
    path.write_text('{"dev": [1, "b"], "test": [2]}')
    assert read_sides(path) == Sides(("1", "b"), ("2",))
    path.write_text('{"dev": [1], "test": ["1"]}')
    with pytest.raises(InputError, match="on both sides: 1"):
        read_sides(path)


@pytest.mark.parametrize(
    ("description", "copied"),
    [
        ("Lists open tickets in the category, 5 a page.", []),
        ("For a date such as 2027/03/05.", ["2027-03-05"]),
        ("Lists cats.", ["cats"]),
        ("For films by sofia coppola.", ["Sofia Coppola"]),
        ("Use it to show me all that were filed on a day.", ["show me all that were filed on"]),
    ],
)
def test_what_counts_as_copying(description, copied):
    tasks = [
        task("a", "Show me all that were filed on March 5.", "list", value=["open", "cat", 5, "2027-03-05"]),
        task("b", "Which did Sofia Coppola file?", "list"),
    ]
    tools = [Tool("list", "Lists.", (Parameter("state", schema={"enum": ["open", "closed"]}),))]
    assert CopyCheck(tasks, tools).copied(Tool("list", description)) == copied
