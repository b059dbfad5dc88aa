"""The new descriptions as an OpenAPI Overlay 1.0, which other tools apply to the user's document."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from toolgauge.catalogue.keywords import as_dict, as_list
from toolgauge.catalogue.openapi import Operation, operations_in
from toolgauge.catalogue.references import Place
from toolgauge.core.errors import log
from toolgauge.core.tool import Parameter, Tool

Action = dict[str, Any]

_SENTENCE_END = re.compile(r"(?<!\be\.g)(?<!\bi\.e)\.(?:\s+(?![a-z\s])|$)|\n")
_LONGEST_SUMMARY = 200


def overlay_of(
    changes: Sequence[tuple[Tool, Tool]], document: Any, path: Path | None
) -> dict[str, Any] | None:
    """None unless an operation changed. Without its `document`, parameters are sought where they usually are."""
    operations = {each.tool.operation: each for each in operations_in(document, path)} if document else {}
    actions = []
    for old, new in changes:
        if not new.operation:
            continue
        method, _, route = new.operation.partition(" ")
        target = f"$.paths[{_quoted(route)}].{method.lower()}"
        if new.description != old.description:
            # Models are shown the summary too, unless the description opens with it.
            update = {"summary": _summary(new.description), "description": new.description}
            actions.append({"target": target, "update": update})
        for parameter in (p for p, was in zip(new.parameters, old.parameters, strict=True) if p != was):
            found = [] if document else _usual_places(target, parameter)
            if (operation := operations.get(new.operation)) and parameter.name in operation.slots:
                found = _exact_place(Place.of(document, path), operation, target, parameter)
            if not found:
                log.warning(
                    f"The overlay lacks {parameter.name} of {new.operation}. Copy it from changes.md."
                )
            actions += found
    info = {"title": "Descriptions rewritten by toolgauge improve", "version": "1"}
    return {"overlay": "1.0.0", "info": info, "actions": actions} if actions else None


def _summary(description: str) -> str:
    """Its first sentence, which "e.g. a" does not end."""
    return _SENTENCE_END.split(description.strip(), maxsplit=1)[0][:_LONGEST_SUMMARY]


def _usual_places(target: str, parameter: Parameter) -> list[Action]:
    """A target that matches nothing changes nothing."""
    name, update = _quoted(parameter.name), {"description": parameter.description}
    places = (f".parameters[?(@.name == {name})]", f".requestBody.content.*.schema.properties[{name}]")
    return [{"target": target + place, "update": update} for place in places]


def _exact_place(root: Place, operation: Operation, target: str, parameter: Parameter) -> list[Action]:
    """What other operations share is copied into this one, since only this one's rewrite was tested."""
    item = as_dict(as_dict(root.document.get("paths")).get(operation.route))
    written, slot = as_dict(item.get(operation.method.lower())), operation.slots[parameter.name]
    update = {"description": parameter.description}
    if slot.where in ("field", "body"):
        content = as_dict(as_dict(as_dict(written.get("requestBody")).get("content")).get(operation.media))
        if not (schema := as_dict(content.get("schema"))):
            return []
        if slot.where == "body":
            return [{"target": f"{target}.requestBody", "update": update}]
        found = f"{target}.requestBody.content[{_quoted(operation.media)}].schema"
        # OpenAPI 3.0 ignores what stands beside a reference.
        moved = (
            _in_place_of_reference(found, {"allOf": [{"$ref": schema["$ref"]}]}) if "$ref" in schema else []
        )
        return [*moved, {"target": found, "update": {"properties": {slot.name: update}}}]
    own = as_list(written.get("parameters"))
    for number, listed in enumerate([*own, *as_list(item.get("parameters"))]):
        entry, home = root.follow(listed)
        if (entry.get("name"), entry.get("in"), home.path) != (slot.name, slot.where, root.path):
            continue
        if number >= len(own):
            return [{"target": target, "update": {"parameters": [entry | update]}}]
        if "$ref" in listed:
            found = f"{target}.parameters[?(@['$ref'] == {_quoted(listed['$ref'])})]"
            return _in_place_of_reference(found, entry | update)
        found = f"{target}.parameters[?(@.name == {_quoted(slot.name)} && @['in'] == '{slot.where}')]"
        return [{"target": found, "update": update}]
    return []


def _in_place_of_reference(target: str, content: dict[str, Any]) -> list[Action]:
    return [{"target": target, "update": content}, {"target": f"{target}['$ref']", "remove": True}]


def _quoted(name: str) -> str:
    return "'" + json.dumps(name, ensure_ascii=False)[1:-1].replace('\\"', '"').replace("'", "\\'") + "'"
