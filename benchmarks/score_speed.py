"""The CPU time of `toolgauge score` and `compare`, as whole processes, against the rouge-score package alone.

python benchmarks/score_speed.py $TOOLGAUGE_TEST_DATA/data/taskbench/multimedia [--only score memory compare]
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

PARTS = ("score", "memory", "compare")
ROUNDS = 5


def rows_of(path: Path) -> dict[str, dict]:
    return {row["id"]: row for row in map(json.loads, path.read_text().splitlines())}


def write_copies(rows: dict[str, dict], copies: int, target: Path, first: int = 0) -> Path:
    """Each copy's steps and literal arguments differ, so that no text is remembered from an earlier one."""
    target.parent.mkdir(exist_ok=True)
    with target.open("w") as stream:
        for copy in range(copies):
            for name, row in rows.items():
                mark, plan = f"c{first + copy}", row.get("result", row)
                plan = plan | {
                    "task_steps": [f"{step} {mark}" for step in plan["task_steps"]],
                    "task_nodes": [marked(node, mark) for node in plan["task_nodes"]],
                }
                own = {"result": plan} if "result" in row else plan
                stream.write(json.dumps(row | own | {"id": f"{name}-{copy}"}) + "\n")
    return target


def marked(node: dict, mark: str) -> dict:
    if not isinstance(arguments := node.get("arguments"), list):
        return node
    return node | {
        "arguments": [mark + a if isinstance(a, str) and "<node-" not in a else a for a in arguments]
    }


def write_suite(source: Path, copies: int, folder: Path) -> tuple[Path, Path]:
    write_copies(rows_of(source / "data.json"), copies, folder / "data.json")
    shutil.copy(source / "tool_desc.json", folder)
    return folder, write_copies(plans_for(source), copies, folder / "predictions.json")


@cache
def plans_for(suite: Path) -> dict[str, dict]:
    plans = rows_of(suite / "predictions/llama-3.3-70b.json")
    return {name: plans[name] for name in rows_of(suite / "data.json")}


def cost(*arguments: object) -> tuple[float, float]:
    """Seconds of CPU, and the peak memory in MB."""
    command = [sys.executable, "-m", "toolgauge", *arguments, "--json"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    _, status, usage = os.wait4(subprocess.Popen(command, **quiet).pid, 0)
    if status:
        sys.exit(f"toolgauge {arguments[0]} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000


def rouge_seconds(folder: Path, predictions: Path) -> float:
    from rouge_score.rouge_scorer import RougeScorer

    gold, given = rows_of(folder / "data.json"), rows_of(predictions)
    pairs = [("\n".join(gold[n]["task_steps"]), "\n".join(given[n]["result"]["task_steps"])) for n in gold]
    scorer, began = RougeScorer(["rouge1", "rouge2", "rougeL"]), time.process_time()
    for pair in pairs:
        scorer.score(*pair)
    return time.process_time() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", type=Path)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder, predictions = write_suite(given.suite, 10, Path(scratch, "small"))
        strict, _ = cost("score", folder, predictions)
        print(f"score: {strict:.2f} s")
        if "memory" in given.only:
            seconds, memory = cost("score", *write_suite(given.suite, 100, Path(scratch, "large")))
            print(
                f"ten times the tasks: {seconds:.1f} s, {seconds / strict:.1f} times as long, {memory:,.0f} MB"
            )
        if "compare" in given.only:
            source = plans_for(given.suite)
            models = [write_copies(source, 10, folder / f"model-{n}.json", first=n) for n in range(10)]
            seconds, _ = cost("compare", folder, *models)
            print(f"compare of ten: {seconds:.1f} s, {seconds / (10 * strict):.2f} of scoring ten")
        if "score" in given.only:
            # In turns, and the best of each, since a shared machine's speed drifts by half.
            rounds = [
                [cost("score", folder, predictions, "--protocol", name)[0] for name in ("strict", "paper")]
                + [rouge_seconds(folder, predictions)]
                for _ in range(ROUNDS)
            ]
            strict, paper, baseline = map(min, zip(*rounds, strict=True))
            print(
                f"best of {ROUNDS}: rouge-score {baseline:.2f} s, strict {strict:.2f} s, paper {paper:.2f} s"
            )
            print(
                f"strict takes {strict / baseline:.2f} of rouge-score's time, and paper {paper / baseline:.2f}"
            )


if __name__ == "__main__":
    main()
