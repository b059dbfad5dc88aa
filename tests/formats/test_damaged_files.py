"""Seeded fuzzing: a file with any one part replaced is read, or refused with a message. Nothing else."""

import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.plans import CAPTION, DRAW, SEARCH, node, plan, search_suite, write_lines

import toolgauge
from toolgauge.formats.files import read_text

WORDS = [
    "",
    "task",
    "name",
    "value",
    "source",
    "arguments",
    "<node-0>",
    "<node-9>",
    "<node-x>",
    "Draw",
    "[",
    "[{}]",
    "\ud800",
]
scalars = (
    st.none() | st.booleans() | st.integers(-2, 2) | st.floats() | st.just(10**30) | st.sampled_from(WORDS)
)
anything = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(WORDS), inner, max_size=3),
    max_leaves=6,
)
NAMED = {
    "id": "Draw",
    "desc": "d",
    "parameters": [{"name": "a", "type": "string", "schema": {"type": "array", "default": []}}],
}
PLAN = plan(node("Text Search", "owls"), node("Draw", "<node-0>", a="b"), links=[("Text Search", "Draw")])


@st.composite
def damaged(draw, value):
    if not isinstance(value, dict | list) or not value or draw(st.integers(0, 5)) == 0:
        return draw(anything)
    copy = value.copy()
    key = draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    copy[key] = draw(damaged(value[key]))
    return copy


@st.composite
def files(draw):
    tools = draw(st.sampled_from([[SEARCH, DRAW, CAPTION], [NAMED], [{"id": "Draw", "desc": ""}]]))
    whole = {
        "tools": {"nodes": tools},
        "gold": {"id": 0, "user_request": "r", **PLAN},
        "given": {"id": 0, "result": PLAN},
    }
    part = draw(st.sampled_from(list(whole)))
    return whole | {part: draw(damaged(whole[part]))}


@settings(max_examples=300)
@given(content=files(), protocol=st.sampled_from(["strict", "paper"]))
def test_scoring_never_crashes(tmp_path_factory, content, protocol):
    folder = tmp_path_factory.mktemp("suite")
    (folder / "tool_desc.json").write_text(json.dumps(content["tools"]))
    write_lines(folder / "data.json", [content["gold"]])
    with suppress(toolgauge.InputError):
        (result,) = toolgauge.score(
            folder, write_lines(folder / "p.json", [content["given"]]), protocol=protocol
        )
        json.dumps(result.to_dict(), allow_nan=False)
        assert all(
            0 <= score.low <= score.value <= score.high <= 1 for score in result.metrics.values() if score
        )


@settings(max_examples=40)
@given(content=files(), style=st.sampled_from(["json", "native"]))
def test_running_never_crashes(tmp_path_factory, content, style):
    folder = tmp_path_factory.mktemp("suite")
    (folder / "tool_desc.json").write_text(json.dumps(content["tools"]))
    write_lines(folder / "data.json", [content["gold"]])
    model = "baseline:gold" if style == "native" else lambda _: json.dumps(content["given"])
    with suppress(toolgauge.InputError):
        results = toolgauge.run(folder, model, style=style, out=folder / "run", cache=False)
        assert toolgauge.score(folder, folder / "run") == results


def test_deep_nesting_and_large_files_are_refused_by_name(tmp_path):
    deep = tmp_path / "deep.json"
    deep.write_text('{"id": 0, "result": ' + "[" * 100_000 + "]" * 100_000 + "}")
    with pytest.raises(toolgauge.InputError, match=r"line 1.*nested more than 100"):
        toolgauge.score(search_suite(1), deep)
    with pytest.raises(toolgauge.InputError, match="larger than the limit"):
        read_text(deep, limit=1000)
