"""`generate --world`: the parts that a live server adds to generating."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from toolgauge.api.catalogue import ToolSource
from toolgauge.api.graph import graph
from toolgauge.api.production import Production
from toolgauge.core.blocking import run_blocking
from toolgauge.core.errors import InputError, log, unknown_name
from toolgauge.core.graph import ToolGraph
from toolgauge.core.signature import Signature, digest
from toolgauge.core.suite import Suite
from toolgauge.engine.caller import Caller
from toolgauge.synthesis.funnel import Funnel
from toolgauge.synthesis.grounded import prompts
from toolgauge.synthesis.grounded.critics import GroundedPanel, SameGoals
from toolgauge.synthesis.grounded.links import links_in, with_links
from toolgauge.synthesis.grounded.survey import survey
from toolgauge.synthesis.grounded.writer import GroundedWriter
from toolgauge.synthesis.sampler import Sampler
from toolgauge.toolbox.world.copies import Copies, with_hints
from toolgauge.toolbox.world.definition import World


class GroundedProduction(Production):
    def graph_to_store(self) -> ToolGraph:
        return with_links(self.graph, links_in(candidate.task for candidate in self.funnel.accepted))


class Grounding:
    production = GroundedProduction
    default_size = 5
    """Longer samples seldom run through and still make one job."""

    def __init__(self, path: Path | str, out: Path) -> None:
        self.world = world = World(path)
        self._overview = ""
        server = world.command(world.file.server, Path()).name
        self.origin = {
            "source": f"the MCP server {server}, started by {world.path.name}",
            "method": "executed",
        }
        if world.fixture and out.resolve().is_relative_to(world.fixture):
            raise InputError(f"--out lies inside the fixture, where agents could read the gold: {out}.")
        world.warn_if_unrestricted()

    def graph(self, source: ToolSource | None, include: Sequence[str], exclude: Sequence[str]) -> ToolGraph:
        """The listed tools. `source` gives the links between them, as an edited graph file does."""
        listed, _ = run_blocking(Copies(self.world).inspect())
        log.info(f"These tools may run: {with_hints(listed)}.")
        parameters = dict.fromkeys(p.name for tool in listed for p in tool.parameters)
        for name in (name for name in self.world.context if name not in parameters):
            raise InputError(f"{self.world.path}, [context]: {unknown_name('parameter', name, parameters)}")
        found = graph(listed, include=include, exclude=exclude)
        if source is None or (isinstance(source, str | os.PathLike) and Path(source) == self.world.path):
            return found
        names = {tool.name for tool in found.tools}
        return ToolGraph(found.tools, tuple(e for e in graph(source).links if {e.source, e.target} <= names))

    def surveyed(self, found: ToolGraph, context: Mapping[str, Any]) -> ToolGraph:
        looks, links = run_blocking(survey(Copies(self.world), found.tools, context))
        self._overview = self.world.steady(prompts.overview(looks, context))
        improved = with_links(found, links)
        log.info(
            f"A first look at the world added {len(improved.links) - len(found.links)} links to the graph."
        )
        return improved

    def funnel(
        self, suite: Suite, sampler: Sampler, seed: int, callers: Mapping[str, Caller], n: int, attempts: int
    ) -> Funnel:
        writer = GroundedWriter(suite, sampler, seed, Copies(self.world), self._overview)
        panel = GroundedPanel(suite, callers["critic"], callers.get("round_trip"))
        return Funnel(writer, panel, n, attempts, SameGoals())

    def settings(self) -> Signature:
        return {"world": self.world.digest(), "prompts": digest(prompts.WORDING)}
