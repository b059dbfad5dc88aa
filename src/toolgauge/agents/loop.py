"""Agent mode: the model calls tools until it answers. What runs the tools is the caller's choice."""

import asyncio
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Protocol

import msgspec
from msgspec.structs import replace

from toolgauge.agents import prompts
from toolgauge.agents.styles import Dialect, Move
from toolgauge.core.chat import Brief, Message, Transcript
from toolgauge.core.scores import Attempt
from toolgauge.core.signature import digest
from toolgauge.core.suite import Task
from toolgauge.core.tool import Tool
from toolgauge.core.trajectory import Call, ToolResult, Turn
from toolgauge.engine.jobs import Conversation
from toolgauge.models.base import ServiceError
from toolgauge.toolbox.base import CallResult

MAX_TURNS = 10
MAX_CALLS_A_TURN = 16

_CONTEXT_FULL = "context full"
_TOO_MANY = CallResult(
    f"At most {MAX_CALLS_A_TURN} calls run in one turn.", failed=True, error="bad_arguments"
)
_PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".gif", ".bmp", ".tif", ".tiff")


class Executor(Protocol):
    """The tools and files of one trial of one task.

    `earlier` holds the trial's turns so far. After a resume some of them come from the journal, and this
    executor has never seen their calls.
    """

    async def execute(self, call: Call, earlier: Sequence[Turn]) -> CallResult:
        """Any call, a malformed one too. Raises ServiceError for a fault that is not the model's doing."""

    def locate(self, file: str, earlier: Sequence[Turn]) -> Path:
        """Where a file of the task, or one that a call made, lies."""


def turn_limit(task: Task) -> int:
    """GTA's ten turns, or as many as a longer gold needs."""
    return max(MAX_TURNS, 1 + sum(turn.call is not None for turn in task.turns))


def images_made(turns: Sequence[Turn]) -> list[str]:
    return [image for turn in turns if turn.result for image in turn.result.images]


def pictures_among(files: Sequence[str]) -> list[str]:
    return [file for file in files if file.lower().endswith(_PICTURE_SUFFIXES)]


def with_result(turn: Turn, result: CallResult) -> Turn:
    return replace(turn, result=ToolResult(result.text, result.images, result.failed), error=result.error)


async def run_agent(
    conversation: Conversation,
    dialect: Dialect,
    brief: Brief,
    executor: Executor,
    limit: int = MAX_TURNS,
    see_images: bool = False,
) -> list[Turn]:
    """The turns taken. Replies and results go through the journal, so a resumed trial repeats neither."""
    turns: list[Turn] = []

    def shown(files: Sequence[str]) -> tuple[str, ...]:
        return tuple(str(executor.locate(file, turns)) for file in pictures_among(files) if see_images)

    messages = dialect.opening(brief, shown(brief.files))
    for left in reversed(range(limit)):
        if not left:
            _tell(messages, prompts.LAST_TURN)
        now = replace(brief, files=(*brief.files, *images_made(turns)))
        try:
            reply = await conversation.ask(dialect.request(messages, now, must_answer=not left))
        except ServiceError as error:
            if not (error.too_long and turns):
                raise
            # The agent has filled its own context. No resume would get further, so this is its result.
            await conversation.remember(_CONTEXT_FULL, partial(asyncio.sleep, 0, str(error)))
            return [*turns, Turn(error="out_of_turns")]
        move = dialect.read(reply, brief.tools)
        if _ends(move) or not left:
            return turns + _last_turns(move)
        if move.turns[0].call is None:
            turns += move.turns
            messages += dialect.correction(move)
            continue
        for position, turn in enumerate(move.turns):
            work = partial(_result, executor, turn, tuple(turns), position)
            stored = await conversation.remember(_label(len(turns), turn), work)
            turns.append(with_result(turn, msgspec.convert(stored, CallResult)))
        taken = turns[-len(move.turns) :]
        messages += dialect.history(reply, taken)
        if pictures := shown(images_made(taken)):
            _tell(messages, prompts.PICTURES.format(names=", ".join(images_made(taken))), pictures)
    return turns


def read_agent(
    dialect: Dialect, task: str, tools: Sequence[Tool], trial: int, transcript: Transcript
) -> Attempt:
    """A finished trial, from its replies and the tool results that it remembered."""
    moves = [dialect.read(exchange.reply, tools) for exchange in transcript.exchanges]
    if cause := transcript.notes.get(_CONTEXT_FULL):
        moves.append(Move("truncated", (Turn(),), cause))
    *earlier, last = moves
    turns: list[Turn] = []
    for turn in (turn for move in earlier for turn in move.turns):
        stored = transcript.notes.get(_label(len(turns), turn))
        turns.append(with_result(turn, msgspec.convert(stored, CallResult)) if stored else turn)
    taken = (*turns, *_last_turns(last))
    return Attempt(task, last.outcome, trial, turns=taken, exchanges=transcript.exchanges, detail=last.detail)


async def _result(executor: Executor, turn: Turn, earlier: Sequence[Turn], position: int) -> CallResult:
    assert turn.call
    return await executor.execute(turn.call, earlier) if position < MAX_CALLS_A_TURN else _TOO_MANY


def _label(index: int, turn: Turn) -> str:
    return f"result {index} {digest(turn.call, 8)}"


def _ends(move: Move) -> bool:
    """A model that says nothing, or refuses, is not asked again."""
    return move.turns[0].answer is not None or move.turns[0].error == "no_answer"


def _last_turns(move: Move) -> list[Turn]:
    return [turn if _ends(move) else replace(turn, error="out_of_turns") for turn in move.turns]


def _tell(messages: list[Message], text: str, pictures: tuple[str, ...] = ()) -> None:
    """Add to the user's last message if there is one: some chat templates refuse two in a row."""
    if (last := messages[-1]).role == "user":
        messages[-1] = replace(last, content=f"{last.content}\n\n{text}", images=last.images + pictures)
    else:
        messages.append(Message("user", text, images=pictures))
