"""Step mode: one request for each of the gold's turns, given the gold's history before it."""

from collections.abc import Iterator, Sequence

from toolgauge.agents import prompts
from toolgauge.agents.styles import Dialect
from toolgauge.core.chat import Brief, Message, Reply, Request, Transcript
from toolgauge.core.scores import Attempt
from toolgauge.core.tool import Tool
from toolgauge.core.trajectory import Turn


def gold_exchanges(
    dialect: Dialect, brief: Brief, gold: Sequence[Turn], pictures: tuple[str, ...] = ()
) -> Iterator[tuple[Request, Reply]]:
    """Each step's request, with the gold's own reply. Tools are on offer at every step."""
    messages = dialect.opening(brief, pictures)
    for number, turn in enumerate(gold):
        reply = dialect.reply(turn, number)
        yield dialect.request(messages, brief), reply
        if turn.call:
            messages += dialect.history(reply, [turn])
        else:
            messages += [reply.as_message(), Message("user", prompts.GO_ON)]


def read_steps(
    dialect: Dialect, task: str, tools: Sequence[Tool], trial: int, transcript: Transcript
) -> Attempt:
    """Of several calls in one reply, the first is the step."""
    moves = [dialect.read(exchange.reply, tools) for exchange in transcript.exchanges]
    outcome, detail = (moves[-1].outcome, moves[-1].detail) if moves else ("ok", "")
    turns = tuple(move.turns[0] for move in moves)
    return Attempt(task, outcome, trial, turns=turns, exchanges=transcript.exchanges, detail=detail)
