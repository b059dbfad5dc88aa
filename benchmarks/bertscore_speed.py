"""BERTScore against the `bert-score` package: the same scores, and how long each takes.

    pip install bert-score
    python benchmarks/bertscore_speed.py $TOOLGAUGE_TEST_DATA/data/taskbench/multimedia

Times are CPU seconds. They include loading the model, and leave out imports.
"""

import argparse
import json
import time
from pathlib import Path
from statistics import mean

from bert_score import BERTScorer

from toolgauge.models.bertscore import LAYER, MODEL, bertscore_f1
from toolgauge.models.local.hub import model_folder


def steps(suite: Path, tasks: int) -> tuple[list[str], list[str]]:
    def lines(path: Path) -> list[dict]:
        return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]

    gold = lines(suite / "data.json")[:tasks]
    predicted = {row["id"]: row["result"] for row in lines(suite / "predictions/llama-3.3-70b.json")}
    candidates = ["\n".join(predicted[row["id"]]["task_steps"]) for row in gold]
    return candidates, ["\n".join(row["task_steps"]) for row in gold]


def package_f1(candidates: list[str], references: list[str]) -> list[float]:
    scorer = BERTScorer(model_type=str(model_folder(MODEL)), num_layers=LAYER)
    # The package asks for a space before the first word in a way that transformers 5 ignores.
    scorer._tokenizer.backend_tokenizer.pre_tokenizer.add_prefix_space = True
    return scorer.score(candidates, references)[2].tolist()


def timed(work, *arguments):
    start = time.process_time()
    return work(*arguments), time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", type=Path)
    parser.add_argument("--tasks", type=int, default=50)
    options = parser.parse_args()
    candidates, references = steps(options.suite, options.tasks)
    package_f1(["Pays for the imports"], ["and for reading the weights from disk."])
    theirs, baseline = timed(package_f1, candidates, references)
    ours, first = timed(bertscore_f1, candidates, references)
    _, second = timed(bertscore_f1, candidates, references)
    print(f"bert-score                    {baseline:6.1f} s  mean F1 {mean(theirs):.6f}")
    print(
        f"toolgauge                     {first:6.1f} s  mean F1 {mean(ours):.6f}  {baseline / first:.2f} times"
    )
    print(f"toolgauge, references known   {second:6.1f} s  {baseline / second:.2f} times")
    print(f"largest difference {max(abs(a - b) for a, b in zip(ours, theirs, strict=True)):.1e}")


if __name__ == "__main__":
    main()
