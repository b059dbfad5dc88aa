"""How many of the calls that follow each other in RestBench's TMDB solutions the inferred graph links.

python benchmarks/tmdb_graph.py "$TOOLGAUGE_TEST_DATA/data/openapi"
"""

import json
import sys
from collections import Counter
from itertools import pairwise
from pathlib import Path

from toolgauge.api.graph import graph


def main(folder: Path) -> None:
    built = graph(folder / "tmdb.json")
    operations = {tool.name: tool.operation for tool in built.tools}
    edges = {(operations[link.source], operations[link.target]) for link in built.links}
    solutions = json.loads((folder / "tmdb-solutions.json").read_text(encoding="utf-8"))
    calls = [(a.strip(), b.strip()) for row in solutions for a, b in pairwise(row["solution"]) if "{" in b]
    held, distinct = sum(call in edges for call in calls), set(calls)
    pairs = len(built.tools) * (len(built.tools) - 1)
    print(f"consecutive calls held: {held} of {len(calls)} ({held / len(calls):.1%})")
    print(
        f"distinct ones: {len(distinct & edges)} of {len(distinct)} ({len(distinct & edges) / len(distinct):.1%})"
    )
    print(
        f"ordered pairs that are edges: {len(edges)} of {pairs} ({len(edges) / pairs:.1%}), in {len(built.links)} links"
    )
    for (first, second), count in Counter(call for call in calls if call not in edges).items():
        print(f"  missed {count}: {first} → {second}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
