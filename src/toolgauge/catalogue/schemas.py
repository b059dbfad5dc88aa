"""Makes a schema self-contained: references resolved, `allOf` merged, recursion cut, size bounded."""

from pathlib import PurePosixPath
from typing import Any

from toolgauge.catalogue.keywords import (
    JSON_TYPES,
    MAX_DESCRIPTION,
    Schema,
    as_dict,
    as_list,
    is_true,
    or_null,
    plain_keywords,
    text_of,
    types_of,
    with_types,
)
from toolgauge.catalogue.references import MAX_HOPS, Place, Unusable
from toolgauge.core.tool import Parameter

MAX_LEVELS = 8
MAX_PARTS = 600
MAX_PARTS_AT_ONE_LEVEL = 10_000
OUTPUT_DESCRIPTION = 160


class _TooLarge(Exception):
    pass


def input_schema(raw: Any, place: Place) -> Schema:
    return _bounded(raw, place, output=False)


def output_schema(raw: Any, place: Place) -> Schema | None:
    return _bounded(raw, place, output=True) or None


def parameter(name: str, schema: Schema, required: bool, description: Any = None) -> Parameter:
    """A parameter from a self-contained schema."""
    types = [kind for kind in types_of(schema) if kind != "null"]
    rest = {key: value for key, value in schema.items() if key != "description"}
    return Parameter(
        name,
        " or ".join(types) or "any",
        text_of(description) or schema.get("description", ""),
        required,
        rest or {"type": list(JSON_TYPES)},
    )


def parameters_of(schema: Schema) -> tuple[Parameter, ...]:
    """An object's properties as parameters."""
    schema = _flattened(schema)
    required = schema.get("required", ())
    return tuple(
        parameter(name, part, name in required) for name, part in schema.get("properties", {}).items()
    )


def _flattened(schema: Schema) -> Schema:
    """One object with the fields of all alternatives. Only what all of them require is required."""
    choices = [_flattened(choice) for choice in schema.get("anyOf", ()) if choice.get("type") != "null"]
    if not choices:
        return schema
    properties = dict(schema.get("properties", {}))
    for name in dict.fromkeys(name for choice in choices for name in choice.get("properties", ())):
        forms = [choice["properties"][name] for choice in choices if name in choice.get("properties", ())]
        if name not in properties or len(forms) == len(choices):
            properties[name] = _one_of(properties.get(name, {}), forms)
    always = [
        name for name in choices[0].get("required", ()) if all(name in c.get("required", ()) for c in choices)
    ]
    parts = {
        "properties": properties,
        "required": list(dict.fromkeys([*schema.get("required", ()), *always])),
    }
    return {
        key: value
        for key, value in (schema | parts).items()
        if key != "anyOf" and (value or key not in parts)
    }


def _bounded(raw: Any, place: Place, output: bool) -> Schema:
    """As many levels as fit in the limit, so that a large schema loses its depths and not its last fields."""
    try:
        return _Expansion(output, MAX_PARTS).expand(raw, place, MAX_LEVELS)
    except _TooLarge:
        pass
    schema = None
    try:
        for levels in range(1, MAX_LEVELS):
            limit = MAX_PARTS_AT_ONE_LEVEL if levels == 1 else MAX_PARTS
            schema = _Expansion(output, limit).expand(raw, place, levels)
    except _TooLarge:
        if schema is None:
            raise Unusable(f"a schema has more than {MAX_PARTS_AT_ONE_LEVEL:,} fields") from None
    return schema or {}


class _Expansion:
    def __init__(self, output: bool, parts: int) -> None:
        self._output, self._parts_left = output, parts

    def expand(
        self, raw: Any, place: Place, levels: int, within: tuple[int, ...] = (), same: tuple[int, ...] = ()
    ) -> Schema:
        """`within` holds the schemas that enclose `raw`, and `same` those of them that describe the same value."""
        raw = {"type": raw} if isinstance(raw, str) else as_dict(raw)
        self._parts_left -= 1
        if self._parts_left < 0:
            raise _TooLarge
        schema = plain_keywords(raw, OUTPUT_DESCRIPTION if self._output else MAX_DESCRIPTION)
        if within.count(id(raw)) > 1 or len(within) > MAX_HOPS:
            return schema
        levels, within = 0 if id(raw) in within else levels, (*within, id(raw))
        same = (*same, id(raw))
        if levels:
            schema |= self._children(raw, place, levels - 1, within)
        if isinstance(reference := raw.get("$ref"), str):
            target = self.expand(*place.lookup(reference), levels, within, same)
            name = PurePosixPath(reference.replace("#", "")).name.removesuffix(".json").removesuffix(".yaml")
            schema = _merge({"title": name, **target} if name else target, schema)
        for part in reversed(as_list(raw.get("allOf"))):
            schema = _merge(self.expand(part, place, levels, within, same), schema)
        # Alternatives that were cut short may overlap, so `oneOf` becomes `anyOf`.
        for choices in filter(None, (as_list(raw.get("anyOf")), as_list(raw.get("oneOf")))):
            schema = _one_of(schema, [self.expand(choice, place, levels, within, same) for choice in choices])
        if levels and raw.get("discriminator") and not (raw.get("anyOf") or raw.get("oneOf")):
            schema = self._with_subtypes(schema, raw, place, levels, within, same)
        if "object" not in types_of(schema):
            schema.pop("title", None)
        return or_null(schema) if is_true(raw.get("nullable")) else schema

    def _with_subtypes(
        self,
        schema: Schema,
        base: Schema,
        place: Place,
        levels: int,
        within: tuple[int, ...],
        same: tuple[int, ...],
    ) -> Schema:
        """A base with a discriminator stands for any of its subtypes, unless it is read as part of one."""
        field, subtypes = _subtypes(base, place)
        if not subtypes or any(id(subtype) in same[:-1] for subtype, _ in subtypes.values()):
            return schema
        choices = []
        for value, (subtype, home) in subtypes.items():
            own = {} if subtype is base else self.expand(subtype, home, levels, within, same)
            choices.append(
                _merge({"type": "object", "properties": {field: {"type": "string", "enum": [value]}}}, own)
            )
        return _one_of(schema, choices)

    def _children(self, raw: Schema, place: Place, levels: int, within: tuple[int, ...]) -> Schema:
        schema: Schema = {}
        written, home = place.follow(raw.get("properties"))
        parts = {name: self.expand(part, home, levels, within) for name, part in written.items()}
        hidden = {
            name for name, part in parts.items() if part.get("writeOnly" if self._output else "readOnly")
        }
        if parts:
            schema["properties"] = {name: part for name, part in parts.items() if name not in hidden}
        listed = raw.get("required")
        names = [name for name in as_list(listed) if isinstance(name, str)]
        names = names if isinstance(listed, list) else [name for name in names if name in parts]
        names += [name for name, part in written.items() if is_true(as_dict(part).get("required"))]
        if required := [name for name in dict.fromkeys(names) if name not in hidden]:
            schema["required"] = required
        if isinstance(raw.get("items"), dict | str):
            schema["items"] = self.expand(raw["items"], place, levels, within)
        if isinstance(fixed := raw.get("prefixItems", raw.get("items")), list) and fixed:
            schema["prefixItems"] = [self.expand(item, place, levels, within) for item in fixed]
        others = raw.get("additionalProperties")
        if isinstance(others, dict) and others:
            schema["additionalProperties"] = self.expand(others, place, levels, within)
        elif others is False and "patternProperties" not in raw:
            schema["additionalProperties"] = False
        return schema


def _subtypes(base: Schema, place: Place) -> tuple[str, dict[str, tuple[Any, Place]]]:
    """The discriminator's field, and the subtype for each value: as mapped, or else all that extend `base`."""
    written = base["discriminator"]
    field = text_of(as_dict(written).get("propertyName", written))
    document = as_dict(place.document)
    named = as_dict(as_dict(document.get("components")).get("schemas") or document.get("definitions"))
    found = {}
    for value, target in as_dict(as_dict(written).get("mapping")).items():
        if isinstance(target, str):
            found[value] = (named[target], place) if target in named else place.lookup(target)
    if not found:
        parents = [name for name, schema in named.items() if schema is base]
        for parent in parents:
            for name, schema in named.items():
                references = (
                    str(as_dict(part).get("$ref")) for part in as_list(as_dict(schema).get("allOf"))
                )
                if name not in parents and any(reference.endswith(f"/{parent}") for reference in references):
                    parents.append(name)
                    found[name] = schema, place
    return field, found if field else {}


def _merge(base: Schema, over: Schema) -> Schema:
    if "anyOf" in base and "anyOf" in over and base["anyOf"] != over["anyOf"]:
        base = _flattened(base)  # One list of alternatives cannot hold two choices, but must lose no field.
    merged = {**base, **over}
    if "properties" in base and "properties" in over:
        own = {
            name: _merge(base["properties"].get(name, {}), part) for name, part in over["properties"].items()
        }
        merged["properties"] = {**base["properties"], **own}
    if "items" in base and "items" in over:
        merged["items"] = _merge(base["items"], over["items"])
    if "required" in base and "required" in over:
        merged["required"] = list(dict.fromkeys([*base["required"], *over["required"]]))
    return merged


def _one_of(schema: Schema, choices: list[Schema]) -> Schema:
    """`schema` with its alternatives, in the simplest form: "a string or null" needs no `anyOf`."""
    real = list({repr(choice): choice for choice in choices if choice.get("type") != "null"}.values())
    if not real:
        return with_types(schema, ["null"])
    if len(real) == 1:
        merged = _merge(real[0], schema)
    elif all("enum" in choice for choice in real):
        values = {repr(value): value for choice in real for value in choice["enum"]}
        merged = with_types({"enum": list(values.values()), **schema}, types_of({"anyOf": real}))
    else:
        merged = _merge({"anyOf": real}, schema) if "anyOf" in schema else {**schema, "anyOf": real}
    return or_null(merged) if any(choice.get("type") == "null" for choice in choices) else merged
