"""Times `toolgauge run`, as a whole process, against a loopback server that answers in 200 ms.

    python benchmarks/run_speed.py $TOOLGAUGE_TEST_DATA/data/taskbench/multimedia [--inspect PYTHON]

PYTHON is an interpreter that has inspect-ai and openai. It is sent the same prompts.
"""

import argparse
import asyncio
import json
import multiprocessing
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from itertools import cycle
from pathlib import Path

from aiohttp import web

from toolgauge.benchmarks.registry import open_suite
from toolgauge.benchmarks.taskbench.prompts import PlanPrompt

TASKS, AT_ONCE, DELAY = 3000, 128, 0.2

BARE = """
import aiohttp, asyncio, json, sys

async def main(folder, at_once, url):
    connector = aiohttp.TCPConnector(limit=int(at_once))
    async with aiohttp.ClientSession(connector=connector, timeout=aiohttp.ClientTimeout()) as session:
        async def ask(messages):
            async with session.post(f"{url}/chat/completions", json={"model": "m", "messages": messages}) as response:
                await response.json()
        await asyncio.gather(*map(ask, json.load(open(f"{folder}/prompts.json"))))

asyncio.run(main(*sys.argv[1:]))
"""

INSPECT = """
import json, sys
from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageSystem, ChatMessageUser
from inspect_ai.scorer import includes

folder, at_once = sys.argv[1], int(sys.argv[2])
samples = [
    Sample([ChatMessageSystem(content=system["content"]), ChatMessageUser(content=user["content"])], target="task")
    for system, user in json.load(open(f"{folder}/prompts.json"))
]
task = Task(samples, scorer=includes())
(log,) = eval(task, "openai-api/loop/m", max_connections=at_once, display="none", log_dir=f"{folder}/logs")
assert log.status == "success", log.error
"""


def serve(listener: socket.socket, plan: str) -> None:
    choice = {"index": 0, "message": {"role": "assistant", "content": plan}, "finish_reason": "stop"}
    usage = {"prompt_tokens": 1500, "completion_tokens": 200, "total_tokens": 1700}
    body = json.dumps(
        {
            "id": "1",
            "object": "chat.completion",
            "created": 0,
            "model": "m",
            "choices": [choice],
            "usage": usage,
        }
    )

    async def answer(request: web.Request) -> web.Response:
        await request.read()
        await asyncio.sleep(DELAY)
        return web.Response(text=body, content_type="application/json")

    app = web.Application()
    app.router.add_post("/v1/chat/completions", answer)
    web.run_app(app, sock=listener, print=None, backlog=1024)


def write_suite(source: Path, folder: Path) -> None:
    """With its prompts. Each request is different, so that none comes from the cache."""
    shutil.copy(source / "tool_desc.json", folder)
    rows = zip(range(TASKS), cycle(map(json.loads, (source / "data.json").read_text().splitlines())))
    lines = (
        json.dumps(row | {"id": n, "user_request": f"{row['user_request']} ({n})"}) + "\n" for n, row in rows
    )
    (folder / "data.json").write_text("".join(lines))
    suite = open_suite(folder)
    requests = map(PlanPrompt(suite).request, suite.tasks)
    prompts = [[{"role": m.role, "content": m.content} for m in request.messages] for request in requests]
    (folder / "prompts.json").write_text(json.dumps(prompts))


def time_process(command: list, **variables: str) -> tuple[float, float]:
    """Seconds on the clock, and of CPU."""
    began, before = time.perf_counter(), os.times()
    finished = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    if finished.returncode:
        sys.exit(finished.stderr)
    return time.perf_counter() - began, sum(os.times()[2:4]) - sum(before[2:4])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", type=Path)
    parser.add_argument("--inspect", metavar="PYTHON")
    parser.add_argument("--against", metavar="SRC", help="another version's source folder, to time too")
    parser.add_argument("--repeats", type=int, default=3, help="of toolgauge, whose best is reported")
    arguments = parser.parse_args()
    listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
    url, limit = f"http://127.0.0.1:{listener.getsockname()[1]}/v1", TASKS / AT_ONCE * DELAY
    plan = json.dumps(open_suite(arguments.suite).tasks[0].plan.written)
    multiprocessing.Process(target=serve, args=(listener, plan), daemon=True).start()
    with tempfile.TemporaryDirectory() as folder:
        write_suite(arguments.suite, Path(folder))
        bare, bare_cpu = time_process([sys.executable, "-c", BARE, folder, str(AT_ONCE), url])
        run = [sys.executable, "-m", "toolgauge", "run", folder, "-m", "openai:m", "--base-url", url]
        ours, our_cpu = min(
            time_process(
                [*run, "--concurrency", str(AT_ONCE), "--out", f"{folder}/run{n}"],
                TOOLGAUGE_CACHE_DIR=f"{folder}/cache{n}",
            )
            for n in range(arguments.repeats)
        )
        print(
            f"limit {limit:.2f} s; bare aiohttp {bare:.2f} s; toolgauge {ours:.2f} s: {limit / ours:.0%} of the limit"
        )
        print(
            f"CPU: bare aiohttp {bare_cpu:.2f} s; toolgauge {our_cpu:.2f} s: {our_cpu / bare_cpu:.2f} times"
        )
        if arguments.against:
            other, other_cpu = time_process(
                [*run, "--concurrency", str(AT_ONCE), "--out", f"{folder}/other"],
                TOOLGAUGE_CACHE_DIR=f"{folder}/other-cache",
                PYTHONPATH=arguments.against,
            )
            print(
                f"The other version: {other:.2f} s, and {other_cpu:.2f} s of CPU; "
                f"this takes {our_cpu / other_cpu:.2f} of that"
            )
        if arguments.inspect:
            theirs, _ = time_process(
                [arguments.inspect, "-c", INSPECT, folder, str(AT_ONCE)],
                LOOP_BASE_URL=url,
                LOOP_API_KEY="none",
            )
            print(f"Inspect AI {theirs:.1f} s: {theirs / ours:.1f} times as long")


if __name__ == "__main__":
    main()
