"""Times `toolgauge score`, as a whole process, against the rouge-score package alone, and at ten times the size.

python benchmarks/score_speed.py $TOOLGAUGE_TEST_DATA/data/taskbench/multimedia
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from rouge_score.rouge_scorer import RougeScorer


def rows_of(path: Path) -> dict[str, dict]:
    return {row["id"]: row for row in map(json.loads, path.read_text().splitlines())}


def write_copies(gold: dict, predictions: dict, catalogue: Path, copies: int, folder: Path) -> None:
    """Each copy's texts differ, so that nothing can be saved by remembering an earlier one."""
    folder.mkdir()
    shutil.copy(catalogue, folder)
    with (folder / "data.json").open("w") as tasks, (folder / "predictions.json").open("w") as plans:
        for copy in range(copies):
            for name, row in gold.items():
                result, own = predictions[name]["result"], {"id": f"{name}-{copy}"}
                tasks.write(json.dumps(row | own | marked(row, copy)) + "\n")
                plans.write(
                    json.dumps(predictions[name] | own | {"result": result | marked(result, copy)}) + "\n"
                )


def marked(plan: dict, copy: int) -> dict:
    return {"task_steps": [f"{step} {copy}" for step in plan["task_steps"]]}


def time_score(folder: Path) -> tuple[float, float]:
    """Seconds, and the peak memory in MB."""
    command = [sys.executable, "-m", "toolgauge", "score", folder, folder / "predictions.json", "--json"]
    began = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("toolgauge score failed")
    return time.perf_counter() - began, usage.ru_maxrss / 1000


def time_rouge(folder: Path) -> float:
    gold, predictions = rows_of(folder / "data.json"), rows_of(folder / "predictions.json")
    pairs = [
        ("\n".join(gold[n]["task_steps"]), "\n".join(predictions[n]["result"]["task_steps"])) for n in gold
    ]
    scorer, began = RougeScorer(["rouge1", "rouge2", "rougeL"]), time.perf_counter()
    for pair in pairs:
        scorer.score(*pair)
    return time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", type=Path)
    parser.add_argument("--repeats", type=int, default=3, help="the best of this many is reported")
    arguments = parser.parse_args()
    gold = rows_of(arguments.suite / "data.json")
    predictions = rows_of(arguments.suite / "predictions/llama-3.3-70b.json")
    with tempfile.TemporaryDirectory() as scratch:
        small, large = Path(scratch, "small"), Path(scratch, "large")
        write_copies(gold, predictions, arguments.suite / "tool_desc.json", 10, small)
        write_copies(gold, predictions, arguments.suite / "tool_desc.json", 100, large)
        rounds = [
            (time_score(small)[0], time_rouge(small), *time_score(large)) for _ in range(arguments.repeats)
        ]
    ours, baseline, ten_times, memory = map(min, zip(*rounds, strict=True))
    print(
        f"{len(gold) * 10:,} tasks: score {ours:.2f} s, rouge-score alone {baseline:.2f} s: {ours / baseline:.2f} of it"
    )
    print(
        f"{len(gold) * 100:,} tasks: {ten_times:.1f} s, {ten_times / ours:.1f} times as long, {memory:,.0f} MB"
    )


if __name__ == "__main__":
    main()
