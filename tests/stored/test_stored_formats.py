"""Files written by earlier format versions open whole. Never rewrite them; add a folder for a new version."""

import shutil
from pathlib import Path

import pytest
from support.plans import values

import toolgauge


@pytest.fixture(autouse=True)
def version_1(tmp_path):
    shutil.copytree(Path(__file__).parent / "v1", tmp_path, dirs_exist_ok=True)


def test_a_plan_run_keeps_its_replies_outcomes_and_cost():
    (result,) = toolgauge.score("suite", "json-run")
    assert (result.trials, result.outcomes) == (2, {"ok": 4, "malformed": 2})
    assert (values(result)["node_f1"], values(result)["pass^2"]) == (2 * 2 / (6 + 2), 1 / 3)
    assert result.requests.count == 6


@pytest.mark.parametrize(
    ("suite", "run", "metric"),
    [
        ("suite", "native-run", "graph_acc"),
        ("agent-suite", "agent-run", "tool_f1"),
        ("agent-suite", "step-run", "arg_acc"),
    ],
)
def test_runs_of_several_turns_are_scored_and_reported(suite, run, metric, caplog):
    assert values(toolgauge.score(suite, run)[0])[metric] == 1
    toolgauge.report(suite, run, out="report.html")
    assert "baseline:gold" in Path("report.html").read_text()
    assert not caplog.records


def test_a_study_keeps_its_ratings(cli):
    assert cli("ratings", "suite", "--study", "study.sqlite", "--to-csv", "out.csv").status == 0
    rows = Path("out.csv").read_text().splitlines()[1:]
    assert [row.split(",")[-3:] for row in rows] == [["4", "1", "5"], ["2", "3", "5"]]
