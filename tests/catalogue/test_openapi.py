import json
import socket
from pathlib import Path

import jsonschema
import pytest

from toolgauge.benchmarks.catalogues import load_tools
from toolgauge.catalogue.openapi import Slot, operations_in, plain_name
from toolgauge.core.errors import InputError
from toolgauge.core.graph import schema_at
from toolgauge.generation.graph.build import build_graph

SHOP = """
openapi: 3.1.0
paths:
  /orders/{id}:
    parameters:
      - {name: id, in: path, schema: {type: integer}}
    put:
      parameters:
        - {name: notify, in: query, required: "true", schema: {type: string, enum: [yes, no]}}
        - {name: day, in: query, required: "false", schema: {type: string, default: 2024-01-31}}
        - {name: X-Key, in: header, schema: {type: string}}
      requestBody:
        content:
          application/json:
            schema:
              allOf:
                - $ref: '#/components/schemas/Base'
                - properties: {parts: {type: array, items: {$ref: '#/components/schemas/Part'}}}
                  required: [parts]
      responses:
        200:
          content: {application/json: {schema: {$ref: '#/components/schemas/Part'}}}
components:
  securitySchemes:
    key: {type: apiKey, in: header, name: X-Key}
  schemas:
    Unused: {$ref: 'gone.yaml#/Thing'}
    Base:
      properties:
        id: {type: string}
        created: {type: string, readOnly: true}
        note: {type: string, nullable: true}
    Part:
      properties: {sku: {type: string}, parts: {type: array, items: {$ref: '#/components/schemas/Part'}}}
"""


def api(**operations):
    Path("api.json").write_text(
        json.dumps({"openapi": "3.0.0", "paths": {f"/{k}": {"post": v} for k, v in operations.items()}})
    )
    return "api.json"


def content(schema):
    return {"content": {"application/json": {"schema": schema}}}


def taking(reference):
    return {"requestBody": content({"$ref": reference})}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_untidy_yaml_document(encoding, caplog):
    Path("shop.yaml").write_text(SHOP, encoding=encoding, newline="\r\n")
    (tool,) = load_tools("shop.yaml")
    assert (tool.name, tool.operation) == ("put_orders_by_id", "PUT /orders/{id}")
    required = {parameter.name: parameter.required for parameter in tool.parameters}
    assert required == {
        "id": True,
        "notify": True,
        "day": False,
        "body_id": False,
        "note": False,
        "parts": True,
    }
    assert tool.parameters[1].schema["enum"] == ["yes", "no"]
    assert tool.parameters[2].schema["default"] == "2024-01-31"
    assert schema_at(tool.output_schema, ".sku") == {"type": "string"}
    validator = jsonschema.Draft202012Validator(tool.input_schema())
    call = {
        "id": 1,
        "notify": "no",
        "note": None,
        "parts": [{"sku": "a", "parts": [{"parts": [{"sku": "b"}]}]}],
    }
    assert validator.is_valid(call)
    assert not validator.is_valid(call | {"parts": [{"sku": 5}]})
    assert not caplog.text


@pytest.mark.parametrize(
    "reference", ["gone.json#/Thing", "#/components/schemas/Gone", "https://schemas.invalid/a.json"]
)
def test_a_broken_reference_costs_the_tool_that_needs_it(reference, caplog, monkeypatch):
    monkeypatch.setattr(socket, "socket", None)
    source = api(good={}, bad=taking(reference))
    assert [tool.name for tool in load_tools(source, exclude=["/bad"])] == ["post_good"]
    assert not caplog.text
    assert [tool.name for tool in load_tools(source)] == ["post_good"]
    assert "POST /bad is left out" in caplog.text and reference in caplog.text


def test_a_broken_reference_in_a_response_costs_only_the_output(caplog):
    (tool,) = load_tools(api(a={"responses": {"200": content({"$ref": "gone.json"})}}))
    assert tool.output_schema is None
    assert "the output of POST /a is unknown" in caplog.text


def test_references_are_read_against_the_file_that_holds_them():
    Path("parts").mkdir()
    Path("parts/user.yaml").write_text("User: {properties: {age: {$ref: 'age.yaml'}}}")
    Path("parts/age.yaml").write_text("{type: integer, minimum: 0}")
    (tool,) = load_tools(api(users=taking("parts/user.yaml#/User")))
    assert tool.parameters[0].schema == {"type": "integer", "minimum": 0}


def test_a_reference_stays_inside_the_project(tmp_path, monkeypatch, caplog):
    Path("private.json").write_text('{"properties": {"a": {}}}')
    Path("project").mkdir()
    monkeypatch.chdir("project")
    assert len(load_tools(api(good={}, bad=taking("../private.json")))) == 1
    assert "leaves both" in caplog.text


def test_repeated_operation_ids_keep_both_tools():
    tools = load_tools(api(a={"operationId": "run"}, b={"operationId": "run", "deprecated": "true"}))
    assert [(tool.name, tool.deprecated) for tool in tools] == [("run", False), ("post_b", True)]


def test_an_example_stands_in_for_a_schema():
    response = {"content": {"application/json": {"example": {"items": [{"id": 3}]}}}}
    (tool,) = load_tools(api(a={"responses": {"201": response}}))
    assert schema_at(tool.output_schema, ".items[0].id") == {"type": "integer"}


def test_swagger_2():
    body = {"in": "body", "name": "pet", "schema": {"properties": {"name": {"type": "string"}}}}
    operation = {"parameters": [body, {"in": "query", "name": "n", "type": "integer"}]}
    Path("old.json").write_text(json.dumps({"swagger": "2.0", "paths": {"/pets": {"post": operation}}}))
    assert [(p.name, p.type) for p in load_tools("old.json")[0].parameters] == [
        ("name", "string"),
        ("n", "integer"),
    ]


def test_schemas_that_multiply_stay_small():
    schemas = {
        f"S{n}": {"properties": {f"p{i}": {"$ref": f"#/s/S{(n + 1) % 30}"} for i in range(9)}}
        for n in range(30)
    }
    Path("big.json").write_text(json.dumps({"paths": {"/a": {"post": taking("#/s/S0")}}, "s": schemas}))
    (tool,) = load_tools("big.json")
    assert len(tool.parameters) == 9 and len(json.dumps(tool.input_schema())) < 100_000


def test_yaml_aliases_that_multiply_are_refused():
    lines = ["a0: &a0 [x, x]", *(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]" for n in range(1, 40))]
    Path("big.yaml").write_text("\n".join(lines))
    with pytest.raises(InputError, match="aliases are written out"):
        load_tools("big.yaml")


def test_tmdb_loads_whole_with_valid_schemas(shared):
    tools = load_tools(shared / "data/openapi/tmdb.json")
    assert len(tools) == 54
    for tool in tools:
        jsonschema.Draft202012Validator.check_schema(tool.input_schema())
    assert (
        len(load_tools(shared / "data/openapi/tmdb.json", include=["get /search/*"], exclude=["*-tv"])) == 4
    )


def fields(*names):
    return {"properties": {name: {"type": "string"} for name in names}, "required": list(names)}


def operation_with(schema, **named):
    document = {"paths": {"/a": {"post": {"requestBody": content(schema)}}}, "components": {"schemas": named}}
    (operation,) = operations_in(document, None)
    return operation


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


@pytest.mark.parametrize(
    ("schema", "required"),
    [
        ({"oneOf": [fields("a", "d"), {"oneOf": [fields("b", "d"), fields("c", "d")]}]}, {"d"}),
        ({"allOf": [{"oneOf": [fields("a"), fields("b")]}, {"oneOf": [fields("c"), fields("d")]}]}, set()),
        ({"allOf": [{"oneOf": [fields("a"), fields("b")]}], "oneOf": [fields("c"), fields("d")]}, set()),
        ({"anyOf": [fields("a"), fields("b")], "oneOf": [fields("c"), fields("d")]}, set()),
        ({"type": "object", "properties": ref("Fields"), "required": ["a"]}, {"a"}),
    ],
)
def test_no_field_is_lost_at_the_top_or_further_down(schema, required):
    named = {"Fields": fields(*"abcd")["properties"]}
    parameters = operation_with(schema, **named).tool.parameters
    assert {p.name for p in parameters} == set("abcd")
    assert {p.name for p in parameters if p.required} == required
    (inner,) = operation_with({"properties": {"inner": schema}}, **named).tool.parameters
    assert all(f'"{name}": {{' in json.dumps(inner.schema) for name in "abcd")
    assert jsonschema.Draft202012Validator(inner.schema).is_valid({"a": "x", "d": "y"})


@pytest.mark.parametrize(
    ("discriminator", "card"),
    [
        ({"propertyName": "method", "mapping": {"card": ref("Card")["$ref"], "bank": "Transfer"}}, "card"),
        ({"propertyName": "method"}, "Card"),
        ("method", "Card"),
    ],
)
def test_a_base_with_a_discriminator_offers_its_subtypes(discriminator, card):
    named = {
        "Payment": fields("method") | {"discriminator": discriminator},
        "Card": {"allOf": [ref("Payment"), fields("card_number")]},
        "Transfer": {"allOf": [ref("Payment"), fields("iban")]},
    }
    method, *others = operation_with(ref("Payment"), **named).tool.parameters
    assert method.required and card in method.schema["enum"] and len(method.schema["enum"]) == 2
    assert method.schema["type"] == "string"
    assert [(p.name, p.required) for p in others] == [("card_number", False), ("iban", False)]
    (payment,) = operation_with(
        {"properties": {"payment": {"allOf": [ref("Payment")]}}}, **named
    ).tool.parameters
    validator = jsonschema.Draft202012Validator(payment.schema)
    assert validator.is_valid({"method": card, "card_number": "1"})
    assert not validator.is_valid({"method": card, "iban": "1"})
    assert {p.name for p in operation_with(ref("Card"), **named).tool.parameters} == {"method", "card_number"}


def test_a_credential_is_no_argument():
    written = {
        "header": ["X-API-Key", "x_token", "X-Shop-Access-Token", "Sig", "X-Page-Token", "Idempotency-Key"],
        "query": ["api_key", "access_token", "token", "key", "page_token"],
    }
    parameters = [{"name": name, "in": where} for where, names in written.items() for name in names]
    parameters.append({"name": "token", "in": "header", "description": "Authentication token."})
    document = {
        "paths": {"/a": {"get": {"parameters": parameters}}},
        "components": {"securitySchemes": {"signed": {"$ref": "#/x-signed"}}},
        "x-signed": {"type": "apiKey", "in": "header", "name": "Sig"},
    }
    (operation,) = operations_in(document, None)
    assert list(operation.slots) == ["X-Page-Token", "Idempotency-Key", "token", "key", "page_token"]


def test_each_argument_knows_where_it_goes():
    parameters = [
        {"name": "tags", "in": "query", "explode": False, "schema": {"type": "array"}},
        {"name": "filter", "in": "query", **content({"type": "object"})},
        {"name": "id", "in": "header"},
    ]
    form = {"required": True, "content": {"multipart/form-data": {"schema": fields("id")}}}
    document = {"paths": {"/a/{id}": {"put": {"parameters": parameters, "requestBody": form}}}}
    assert operations_in(document, None)[0][1:] == (
        "PUT",
        "/a/{id}",
        {
            "tags": Slot("query", "tags", "form", False),
            "filter": Slot("query", "filter", "json", False),
            "header_id": Slot("header", "id", "simple", False),
            "id": Slot("path", "id", "simple", False),
            "body_id": Slot("field", "id"),
        },
        "multipart/form-data",
        True,
    )
    assert operation_with({"type": "array"}).slots == {"body": Slot("body", "")}


def test_the_route_in_a_fastapi_name_is_not_read_as_words():
    name = "close_ticket_tickets__ticket_id__close_post"
    (tool,) = load_tools(api(**{"tickets/{ticket_id}/close": {"operationId": name}}))
    assert (tool.name, plain_name(tool)) == (name, "close_ticket")


@pytest.mark.parametrize(
    ("noun", "name", "description"),
    [("book", "borrow_book", "Borrow a book."), ("post", "like_post", "Give a thumbs-up to a post.")],
)
def test_a_noun_is_not_read_as_the_verb(noun, name, description):
    find = {
        "name": f"search_{noun}s",
        "description": f"Find {noun}s by title.",
        "parameters": fields("title"),
    }
    use = {"name": name, "description": description, "parameters": fields(f"{noun}_id")}
    links = build_graph(load_tools([find, use]), False).links
    assert {(link.source, link.target) for link in links} == {(find["name"], name)}
