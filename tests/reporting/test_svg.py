from itertools import combinations
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolgauge.api.graph import graph
from toolgauge.core.graph import Link, ToolGraph
from toolgauge.core.plan import Argument, Node, Plan
from toolgauge.core.tool import Tool
from toolgauge.reporting.svg import graph_svg, plan_svg

HOSTILE = '"><script>alert(1)</script>&\x00\ud800'


def parts(svg, kind):
    return [
        group for group in ElementTree.fromstring(svg).findall("{*}g") if kind in group.get("class").split()
    ]


def plan_of(count, links):
    return Plan((), tuple(Node(f"tool {'x' * n}") for n in range(count)), tuple(links))


@given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 6)), max_size=15))
def test_any_plan_is_drawn_whole_and_no_boxes_overlap(links):
    svg = plan_svg(plan_of(7, links))
    assert len(parts(svg, "edge")) == len({(a, b) for a, b in links if a != b})
    boxes = [
        [float(node.find("{*}rect").get(key)) for key in ("x", "y", "width", "height")]
        for node in parts(svg, "node")
    ]
    left, top, width, height = map(float, ElementTree.fromstring(svg).get("viewBox").split())
    assert len(boxes) == 7
    assert all(
        left <= x and x + w <= left + width and top <= y and y + h <= top + height for x, y, w, h in boxes
    )
    for (x, y, w, _), (x2, y2, w2, _) in combinations(boxes, 2):
        assert y != y2 or x + w < x2 or x2 + w2 < x


def test_a_call_stands_below_what_it_depends_on():
    rows = [
        float(node.find("{*}rect").get("y"))
        for node in parts(plan_svg(plan_of(3, [(2, 0), (0, 1), (2, 1)])), "node")
    ]
    assert rows[2] < rows[0] < rows[1]


def test_marks_can_be_read_without_colour():
    marks = {(0, 1): "extra", (1, 2): "reversed", (0, 2): "missing"}
    svg = plan_svg(plan_of(3, [(0, 1), (1, 2)]), {2: "missing"}, marks)
    edges = parts(svg, "edge")
    assert [edge.find("{*}text").text for edge in edges] == ["extra", "reversed", "missing"]
    assert len({edge.find("{*}path").get("stroke-dasharray") for edge in edges}) == 3
    assert parts(svg, "node")[2].find("{*}text").text == "tool xx (missing)"
    assert "#" not in svg and " id=" not in svg


@pytest.mark.parametrize("others", [0, 40], ids=["arrows", "matrix"])
def test_text_stays_text(others):
    tools = (Tool(HOSTILE, HOSTILE), Tool("b"), *(Tool(f"t{n}") for n in range(others)))
    plan = Plan((), (Node(HOSTILE, (Argument(HOSTILE, HOSTILE),)),))
    for svg in (
        graph_svg(ToolGraph(tools, (Link(HOSTILE, "b", HOSTILE, HOSTILE),))),
        plan_svg(plan, title=HOSTILE),
    ):
        root = ElementTree.fromstring(svg)
        assert root.find(".//{*}script") is None and "<script>" in "".join(root.itertext())


def test_an_empty_and_an_endless_plan_say_so():
    assert "no tools" in plan_svg(Plan())
    assert "Shown: 60 of 500 nodes, 59 of 499 edges" in plan_svg(
        plan_of(500, [(n, n + 1) for n in range(499)])
    )


def test_a_dense_graph_has_a_cell_for_each_link(shared):
    graph(shared / "data/taskbench/huggingface", out="graph.svg")
    svg = Path("graph.svg").read_text(encoding="utf-8")
    assert (len(parts(svg, "node")), len(parts(svg, "edge"))) == (23, 225)
    assert "prefers-color-scheme" in svg
