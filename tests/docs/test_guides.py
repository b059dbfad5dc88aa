"""Every command of the guides, in their order. A scripted service stands in for the hosted models."""

import json
import os
import re
import shlex
import shutil
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import pytest
from support.manual import ROOT, blocks
from support.service import Say


class Guide:
    def __init__(self, name, cli):
        self.text = (ROOT / "docs/guides" / name).read_text(encoding="utf-8")
        lines = "".join(blocks(self.text, "sh")).replace("\\\n", "").splitlines()
        self.commands = [shlex.split(line) for line in lines]
        self._cli = cli

    def follow(self, **more):
        """Runs the commands, with `more` flags for some, and checks the output that the guide shows."""
        finished = []
        for program, *words in self.commands:
            if program == "cd":
                os.chdir(*words)
            elif program != "export":  # The only one names the server.
                assert program == "toolgauge"
                finished.append(self._cli(*words, *more.get(words[0], ())))
                assert finished[-1].status == 0, finished[-1]
        printed = " ".join(" ".join(each.out for each in finished).split())
        for shown in blocks(self.text, "text"):
            assert " ".join(shown.split()) in printed
        return finished


@pytest.fixture
def guide(cli, service, monkeypatch):
    for prefix in ("OPENAI", "ANTHROPIC"):
        monkeypatch.setenv(f"{prefix}_BASE_URL", service.url)
        monkeypatch.setenv(f"{prefix}_API_KEY", "key-of-the-test")
    return partial(Guide, cli=cli)


@pytest.fixture
def mirror(shared):
    class Multimedia(SimpleHTTPRequestHandler):
        def translate_path(self, path):
            return str(shared / "data/taskbench/multimedia" / Path(path).name)

    with ThreadingHTTPServer(("127.0.0.1", 0), Multimedia) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_number_beside_a_papers(guide, service, mirror, shared):
    rows = map(json.loads, (shared / "data/taskbench/multimedia/data.json").read_text().splitlines())
    plans = {row["user_request"]: {key: row[key] for key in ("task_steps", "task_nodes")} for row in rows}

    def answer(received):
        plan = plans[max((request for request in plans if request.strip() in received.text), key=len)]
        kept = 1 if received.body["model"] == "OTHER" else None
        return Say(json.dumps({key: part[:kept] for key, part in plan.items()}))

    service.answer = answer
    *_, compared, _ = guide("paper.md").follow(
        data=("--mirror", mirror, "--no-verify"), run=("--limit", "20")
    )
    assert len(service.requests) == 40 and {each.body["temperature"] for each in service.requests} == {0.2}
    assert compared.out.startswith("openai:MODEL is best")
    assert "gpt-4" in Path("runs/ours/report.html").read_text(encoding="utf-8").lower()
    assert all(part in Path("table.tex").read_text() for part in ("MODEL", "OTHER", r"\toprule"))


def shop_assistant(received):
    """The small model sells one teapot too few. Both go by the description of `sell`."""
    if received.turn:
        return Say("Twelve are left." if "mugs" in received.text else "Done.")
    if "mugs" in received.text:
        return Say(calls=[("stock", {"item": "mug"})])
    if "teapots" in received.text and "sold items" in json.dumps(received.body["tools"]):
        return Say(calls=[("sell", {"item": "teapot", "count": 2 if received.is_anthropic else 1})])
    return Say("You are welcome.")


def test_choosing_a_model_and_gating_it(guide, service, cli):
    choose = guide("choose.md")
    (code,), (stock,), (tasks, _) = (blocks(choose.text, each) for each in ("python", "json", "yaml"))
    for name, content in {"shop.py": code, "stock.json": stock, "tasks.yaml": tasks}.items():
        Path(name).write_text(content)
    service.answer = shop_assistant
    choose.follow()
    assert len(service.requests) == 10
    assert all(Path(name).exists() for name in ("baseline", "fixture", "tasks.lock", "gate.md"))
    assert Path("stock.json").read_text() == stock

    Path("shop.py").write_text(code.replace("Take sold items out of stock.", "Changes a number."))
    gated = cli(*choose.commands[-1][1:])
    assert gated.status == 1 and "now failed: sale" in " ".join(gated.out.split())


REWRITES = {
    "hold": "Reserve a book: save a copy, put it aside, or join its queue.",
    "extend": "Renew a loan for more time, so that it lasts longer and has a later due date.",
    "locate": "Find where a book is shelved: its aisle and shelf.",
}


def librarian(received):
    """Calls the tool whose description has most words of the request."""
    if received.body["model"] == "WRITER":
        return Say(
            json.dumps(
                {
                    "description": REWRITES[
                        re.search(r"(?:description of|needs the tool) (\w+)", received.text)[1]
                    ]
                }
            )
        )
    if received.turn:
        return Say("Done.")
    words = set(re.findall(r"[a-z]{4,}", received.text.lower()))
    tools = [tool["function"] for tool in received.body["tools"]]
    best = max(reversed(tools), key=lambda tool: sum(word in tool["description"].lower() for word in words))
    title = re.search("Emma|Dune|Beloved|Ulysses|Persuasion|Middlemarch|Solaris", received.text)[0]
    return Say(calls=[(best["name"], {"title": title})])


def test_improving_descriptions(guide, service):
    shutil.copytree(ROOT / "examples/library", "examples/library")
    service.answer = librarian
    _, improved, _, compared = guide("descriptions.md").follow()
    assert improved.out.startswith("Better")
    assert REWRITES["extend"] in Path("improved/changes.md").read_text(encoding="utf-8")
    assert "(after) is best" in compared.out
