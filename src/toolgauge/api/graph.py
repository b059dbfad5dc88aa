"""`graph`: which tool can follow which."""

import os
from collections.abc import Sequence
from pathlib import Path

from toolgauge.api.catalogue import ToolSource, load_catalogue
from toolgauge.core.graph import ToolGraph
from toolgauge.formats.files import write_atomically
from toolgauge.formats.graph_file import graph_text
from toolgauge.reporting.svg import graph_svg
from toolgauge.synthesis.graph.build import build_graph


def graph(
    tools: ToolSource,
    *,
    include: Sequence[str] = (),
    exclude: Sequence[str] = (),
    fold_case: bool = False,
    out: str | os.PathLike[str] | None = None,
) -> ToolGraph:
    """The graph of `tools`. A graph file keeps its own links; for anything else they are inferred."""
    found, links = load_catalogue(tools, include, exclude)
    result = build_graph(found, fold_case) if links is None else ToolGraph(found, links)
    if out is not None:
        path = Path(out)
        is_picture = path.suffix.lower() == ".svg"
        write_atomically(path, graph_svg(result, standalone=True) if is_picture else graph_text(result))
    return result
