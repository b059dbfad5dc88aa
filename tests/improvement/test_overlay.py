"""An overlay, applied as its specification says, gives the very tools that were tested."""

import copy
import json

import jsonpath
import pytest
from msgspec.structs import replace

from toolgauge.benchmarks.catalogues import load_tools
from toolgauge.core.tool import Tool
from toolgauge.improvement.overlay import overlay_of

PAGE = {"$ref": "#/components/parameters/Page"}
BODY = {"content": {"application/json": {"schema": {"$ref": "#/components/schemas/Note"}}}}
NOTE = {"type": "object", "properties": {"text": {"type": "string", "description": "Old."}}}
DOCUMENT = {
    "openapi": "3.0.3",
    "paths": {
        "/it's/{id}": {
            "parameters": [{"name": "id", "in": "path", "schema": {"type": "integer"}}],
            "get": {"summary": "Read", "parameters": [PAGE, {"name": "q", "in": "query"}]},
            "put": {"description": "Write", "parameters": [PAGE], "requestBody": BODY},
            "patch": {"requestBody": BODY},
        },
        "/plain": {
            "post": {
                "parameters": [{"name": "q", "in": "query"}],
                "requestBody": {"content": {"application/json": {"schema": NOTE}}},
            }
        },
    },
    "components": {
        "parameters": {"Page": {"name": "page", "in": "query", "schema": {"type": "integer"}}},
        "schemas": {"Note": NOTE},
    },
}


def merge(target, update):
    for key, value in copy.deepcopy(update).items():
        if isinstance(value, dict) and key in target:
            merge(target[key], value)
        else:
            target[key] = target.get(key, []) + value if isinstance(value, list) else value


def assert_round_trip(document, chosen, tmp_path, at_hand=True):
    path = tmp_path / "api.json"
    path.write_text(json.dumps(document))
    document, old = json.loads(path.read_text()), load_tools(path)
    new = tuple(
        replace(
            tool,
            description="Does it well. Use it often.",
            parameters=tuple(replace(p, description=f"The {p.name}.") for p in tool.parameters),
        )
        if number in chosen
        else tool
        for number, tool in enumerate(old)
    )
    changes = [pair for pair in zip(old, new, strict=True) if pair[0] != pair[1]]
    for action in overlay_of(changes, document if at_hand else None, path)["actions"]:
        for match in list(jsonpath.finditer(action["target"], document, strict=True)):
            if action.get("remove"):
                del match.parent.obj[match.parts[-1]]
            else:
                merge(match.obj, action["update"])
    path.write_text(json.dumps(document))
    assert load_tools(path) == new


@pytest.mark.parametrize("chosen", range(4))
def test_only_the_rewritten_operation_changes(chosen, tmp_path):
    assert_round_trip(DOCUMENT, [chosen], tmp_path)


def test_an_abbreviation_does_not_end_the_summary():
    old = Tool("water", operation="POST /water")
    new = replace(old, description="Waters a bed, e.g. Bed 4. Use it daily.")
    (action,) = overlay_of([(old, new)], None, None)["actions"]
    assert action["update"]["summary"] == "Waters a bed, e.g. Bed 4"


def test_without_the_document_the_usual_places_are_reached(tmp_path):
    assert_round_trip(DOCUMENT, [3], tmp_path, at_hand=False)


def test_real_documents(shared, tmp_path):
    paths = list((shared / "data/openapi").glob("*[!s].json"))
    assert len(paths) == 2
    for path in paths:
        assert_round_trip(json.loads(path.read_text()), range(0, 60, 2), tmp_path)
