"""The report as a file: the command, and what goes into the page."""

import base64
import io
import os

import pytest
from msgspec.structs import replace
from PIL import Image
from support.reports import card_of, packed_in, plan, suite_of
from support.scorecards import scorecard
from support.slipping import slipping

from toolgauge.analysis.summary import summarise
from toolgauge.api.run import run
from toolgauge.core.chat import Usage
from toolgauge.reporting.html import charts, thumbnails, write_report
from toolgauge.reporting.html.thumbnails import Thumbnails


def test_the_command_reports_on_runs_and_files_together(cli, tmp_path):
    run("starter", [slipping("careful", 0.05), slipping("hasty", 0.6)], out="run")
    file = next(tmp_path.glob("run/*hasty*/predictions.json"))
    done = cli(
        "report", "starter", "run", file, "--out", "pages/both.html", "--metric", "edge_f1", "--limit", 30
    )
    assert (done.status, done.out) == (0, "pages/both.html\n")
    text = (tmp_path / "pages/both.html").read_text(encoding="utf-8")
    assert "python:scripted:careful is best in edge_f1 on 30 tasks" in text
    assert str(tmp_path) not in text
    assert [len(task["models"]) for task in packed_in(tmp_path / "pages/both.html")["part-0"]] == [3] * 30


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["run", "--out", "run.json"], "such as report.html"),
        (["absent.json"], "no such file"),
        (["run", "--metric", "node_f2"], "Did you mean 'node_f1'"),
        (["run", "other"], "cannot be compared"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(cli, tmp_path, arguments, cause):
    run("starter", "baseline:gold", out="run", limit=2)
    run("starter", "baseline:gold", out="other", limit=3)
    done = cli("report", "starter", *arguments)
    assert (done.status, cause in done.err) == (2, True)
    assert not [path for path in tmp_path.iterdir() if path.is_file()]


def test_the_catalogue_and_the_demonstrations_are_stored_once():
    packed = packed_in(run("starter", [slipping("a", 0.1), slipping("b", 0.2)], out="run", shots=2).report)
    assert len(packed["prefixes"]) == 5
    assert sum("Looks up a topic on the web." in text for text in packed["prefixes"]) == 1
    assert "Looks up a topic on the web." not in str(packed["part-0"])


def test_the_same_scorecards_give_the_same_bytes(tmp_path):
    suite = suite_of(plan("find", "mail"), plan("log"))
    for name in "ab":
        write_report(tmp_path / name, [card_of(suite, plan("post", "lookup"), "empty")])
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


def test_cost_is_for_the_tasks_that_were_answered_and_unknown_is_not_zero():
    halted = replace(summarise(scorecard("halted", [1, 1, "missing", "error"])), usage=Usage(10, 10, 0.5))
    unpriced = replace(summarise(scorecard("unpriced", [1, 1, 1, 0])), usage=Usage(30, 10, None))
    chart = charts.cost_chart([halted, unpriced], "node_f1")
    assert (chart.unit, [point[:2] for point in chart.points], chart.unknown) == ("dollars", [(0, 0.25)], [1])
    assert [point[:2] for point in charts.cost_chart([unpriced], "node_f1").points] == [(0, 10)]
    assert charts.cost_chart([summarise(scorecard("file", [1]))], "node_f1") is None


@pytest.mark.parametrize(
    "ends", [(0, 1), (0.9, 1), (0.874, 0.991), (0, 3e-7), (0, 2345), (0.5, 1.0562), (0, 0)]
)
def test_a_scale_takes_in_its_ends_with_few_ticks(ends):
    scale = charts.linear_scale(*ends)
    assert 0 <= scale.at(ends[0]) <= scale.at(ends[1]) <= 100
    assert 2 <= len(scale.ticks) <= 8


def test_only_pictures_inside_the_folder_are_read(tmp_path):
    root = tmp_path / "suite"
    root.mkdir()
    Image.new("RGB", (8, 8)).save(tmp_path / "private.png")
    (root / "link.png").symlink_to(tmp_path / "private.png")
    (root / "up").symlink_to(tmp_path)
    (root / "loop").symlink_to(root / "loop")
    (root / "notes.png").write_text("<svg onload=alert(1)>")
    os.mkfifo(root / "pipe.png")
    made = Thumbnails()
    for name in ("../private.png", str(tmp_path / "private.png"), "link.png", "up/private.png"):
        assert made.add(root, name) == "outside the folder"
    for name in ("absent.png", "pipe.png", "loop", "", "a\0b", "x" * 5000):
        assert made.add(root, name) == "not stored"
    assert made.add(root, "notes.png") == "not a readable picture"
    assert made.urls == []


def test_a_thumbnail_is_bounded_stored_once_and_has_no_metadata(tmp_path, monkeypatch):
    Image.new("RGB", (3000, 1500), "red").save(tmp_path / "large.jpg", comment=b"taken at home")
    Image.new("LA", (5, 5)).save(tmp_path / "late.png")
    made = Thumbnails()
    assert made.add(tmp_path, "large.jpg") == made.add(tmp_path, "./large.jpg") == 0
    data = base64.b64decode(made.urls[0].partition(",")[2])
    assert Image.open(io.BytesIO(data)).size == (400, 200)
    assert b"taken at home" not in data
    monkeypatch.setattr(thumbnails, "MAX_TOTAL_BYTES", 100)
    assert made.add(tmp_path, "late.png") == "left out to keep this page small"
