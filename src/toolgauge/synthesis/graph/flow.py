"""Data links: which part of one tool's output can feed which parameter of another."""

import re
from collections import defaultdict
from collections.abc import Iterator

from toolgauge.core.graph import DATA, Link
from toolgauge.core.tool import Parameter
from toolgauge.formats.catalogue.keywords import Schema, as_dict, as_list, types_of
from toolgauge.synthesis.graph.mentions import Mentions
from toolgauge.synthesis.graph.outputs import Offer, offers_of
from toolgauge.synthesis.graph.roles import Role, Roles
from toolgauge.synthesis.graph.words import (
    ASSIGNED_KEYS,
    FILLERS,
    KEYS,
    Phrase,
    same_thing,
    split_key,
    vocabulary,
    words,
)

_TOO_GENERAL = (
    FILLERS
    | KEYS
    | vocabulary(
        "title description type kind status state text message query q limit offset count size total date time "
        "format language locale version label comment note mode action option order sort field input source "
        "target password start end"
    )
)
_NOT_ABOUT_A_THING = vocabulary(
    "page cursor after before since until max min next sync idempotency request correlation trace x if "
    "access api auth client"
)
_SAYS_ID = re.compile(r"\b(?:id|identifier|uuid)(?:s|'s)?\b", re.IGNORECASE)
_NAMING_KEYS = ("name", "slug", "key", "id")


def data_links(roles: Roles) -> list[Link]:
    """For each pair, a link to every required parameter that can be fed, or else to one optional one."""
    offers, mentions = _Offers(roles), Mentions(roles)
    links = {(link.source, link.target, link.parameter): link for link in _declared(roles)}
    for role in roles.all:
        target = role.tool.name
        fed: set[str] = set()
        for parameter in sorted(role.tool.parameters, key=lambda parameter: not parameter.required):
            found = offers.feeding(role, parameter)
            for source in mentions.sources_in(parameter.description):
                reason = f"The description of {parameter.name} names {source} as its source."
                found[source] = found.get(source, ("", ""))[0], reason
            for source, (field, reason) in found.items():
                if source != target and (parameter.required or source not in fed):
                    fed.add(source)
                    link = Link(source, target, DATA, reason, field, parameter.name)
                    links.setdefault((source, target, parameter.name), link)
    return list(links.values())


def _declared(roles: Roles) -> Iterator[Link]:
    """The `links` of an OpenAPI response."""
    tools = {label: role.tool for role in roles.all for label in (role.tool.operation, role.tool.name)}
    for role in roles.all:
        for entry in map(as_dict, as_list(role.tool.hints.get("links"))):
            target, name = tools.get(str(entry.get("target"))), entry.get("parameter")
            if target and target is not role.tool and any(p.name == name for p in target.parameters):
                reason = "The OpenAPI document declares this link."
                yield Link(role.tool.name, target.name, DATA, reason, str(entry.get("field", "")), name)


class _Offers:
    def __init__(self, roles: Roles) -> None:
        self._by_key: dict[tuple[str, str], list[Offer]] = defaultdict(list)
        self._by_name: dict[Phrase, list[Offer]] = defaultdict(list)
        self._known: dict[tuple[object, ...], dict[str, tuple[str, str]]] = {}
        for offer in sorted(offers_of(roles), key=lambda offer: (offer.depth, bool(offer.basis))):
            self._by_name[offer.name].append(offer)
            for noun in dict.fromkeys(thing[-1] for thing in offer.things):
                self._by_key[noun, offer.key or ""].append(offer)

    def feeding(self, role: Role, parameter: Parameter) -> dict[str, tuple[str, str]]:
        """For each tool that can feed the parameter, the shallowest field that does, and the reason."""
        schema = parameter.schema
        if "enum" in schema or "enum" in as_dict(schema.get("items")) or types_of(schema)[:1] == ["boolean"]:
            return {}
        for things, key in _readings(role, parameter):
            question = (
                things,
                key,
                parameter.name,
                *types_of(schema),
                *types_of(as_dict(schema.get("items"))),
            )
            if question not in self._known:
                self._known[question] = self._keys(things, key, parameter)
            if self._known[question]:
                return dict(self._known[question])
        return self._namesakes(role, parameter) if parameter.required else {}

    def _keys(self, things: tuple[Phrase, ...], key: str, parameter: Parameter) -> dict[str, tuple[str, str]]:
        found: dict[str, tuple[str, str]] = {}
        for thing in things:
            for offer in self._by_key.get((thing[-1], key), ()):
                source = offer.role.tool.name
                if source in found or not any(same_thing(thing, other) for other in offer.things):
                    continue
                if _fits(offer.schema, parameter.schema, as_text=True):
                    basis = f" ({offer.basis})" if offer.basis else ""
                    what = f"{offer.field} is" if offer.field else f"{source} should tell"
                    found[source] = (
                        offer.field,
                        f"{what} the {' '.join(thing)} {key}{basis}, which {parameter.name} takes.",
                    )
        return found

    def _namesakes(self, role: Role, parameter: Parameter) -> dict[str, tuple[str, str]]:
        """Values that are no keys, such as a latitude, and objects of one named type."""
        title = (as_dict(parameter.schema.get("items")) or parameter.schema).get("title")
        name = words(str(title or parameter.name))
        thing, key = split_key(parameter.name)
        if set(name) <= _TOO_GENERAL or (key and role.action == "create" and same_thing(thing, role.subject)):
            return {}
        found: dict[str, tuple[str, str]] = {}
        for offer in self._by_name.get(name, ()):
            if _fits(offer.schema, parameter.schema, as_text=role.in_route(parameter.name)):
                what = offer.field or f"The output of {offer.role.tool.name}"
                likeness = (
                    f"is a {title}, as {parameter.name} is"
                    if title
                    else f"has the name and type of {parameter.name}"
                )
                if offer.basis and not offer.field:
                    likeness = f"should be the {' '.join(name)}, which {parameter.name} takes"
                found.setdefault(offer.role.tool.name, (offer.field, f"{what} {likeness}."))
        return found


def _readings(role: Role, parameter: Parameter) -> Iterator[tuple[tuple[Phrase, ...], str]]:
    """Whose key the parameter may be, the likeliest reading first."""
    thing, key = split_key(parameter.name)
    in_route = role.in_route(parameter.name)
    described = words(parameter.description[:200])
    is_needed = in_route or parameter.required
    if not is_needed and _NOT_ABOUT_A_THING.intersection(thing):
        return
    if (
        not in_route
        and role.action == "create"
        and (same_thing(thing, role.subject) or (key, thing) in (("id", ()), ("name", ())))
    ):
        # The key of what is being made is new, unless it is being added to something: a track to a list.
        if key not in ASSIGNED_KEYS or not (thing or types_of(parameter.schema)[:1] == ["array"]):
            return
    if key is None:
        keys = ["id"] if _SAYS_ID.search(parameter.description[:200]) else []
        keys += [word for word in _NAMING_KEYS if in_route and word in described]
        yield from (((thing,), key) for key in [*keys, *_NAMING_KEYS * in_route] if thing)
        if keys[:1] != ["id"]:
            return
        key = "id"
    elif not is_needed and key not in ASSIGNED_KEYS:
        return
    owner = role.owner_of(parameter.name)
    if things := tuple(filter(None, (thing, owner))) or tuple(filter(None, [role.subject])):
        yield things, key
    if key in ASSIGNED_KEYS and (nouns := _nouns_near(key, described)):
        yield nouns, key


def _nouns_near(key: str, described: Phrase) -> tuple[Phrase, ...]:
    """The candidates in "the ID of the user" and "artist or track IDs"."""
    places = [index for index, word in enumerate(described) if word == key]
    near = [word for place in places for word in described[max(0, place - 4) : place + 5]]
    return tuple((word,) for word in dict.fromkeys(near) if word not in _TOO_GENERAL)


def _fits(given: Schema, wanted: Schema, as_text: bool) -> bool:
    """Whether the value can be passed, or put in a list and passed. With `as_text` a number does for a string."""
    have, want = set(types_of(given)) - {"null"}, set(types_of(wanted)) - {"null"}
    if "array" in have:
        items = as_dict(given.get("items")), as_dict(wanted.get("items"))
        return "array" in want and _fits(*items, as_text)
    if want == {"array"}:
        return _fits(given, as_dict(wanted.get("items")), as_text)
    if "integer" in have:
        have |= {"number", "string"} if as_text else {"number"}
    if "number" in have and as_text:
        have.add("integer")
    return not have or not want or bool(have & want)
