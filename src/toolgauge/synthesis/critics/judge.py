"""TaskBench's model critic: can the plan be carried out, and does it do what the request asks?"""

from typing import Any

from toolgauge.core.chat import Reply, Request
from toolgauge.core.suite import Suite, Task
from toolgauge.formats.records import fold_keys
from toolgauge.models.replies import read_object
from toolgauge.synthesis.candidates import Verdict, record
from toolgauge.synthesis.writing.outline import outline, primed

NAME = "model"
INSTRUCTION = """\
You check a plan against a person's request. Reply with one JSON object.
"reason": one short sentence that compares the two.
"fits": true only if the request calls for every action, and the plan does all that the request asks.
"executable": true only if the actions can be carried out in this order with these values."""
EXAMPLES = (
    (
        "Plan:\n1. get invoice: Returns one invoice; invoice id = 4471\n"
        "2. refund payment: Pays money back; invoice id = 4471; after 1\n"
        "Request: Pull up invoice 4471 for me.",
        {"reason": "The request does not ask for the refund.", "fits": False, "executable": True},
    ),
    (
        "Plan:\n1. top albums: Lists the albums that are played most\n"
        "2. album tracks: Get the tracks of an album; album id = the first of the results from 1\n"
        "Request: What's the most played album right now? Show me its tracks.",
        {
            "reason": "It asks for the top album and its tracks, and the plan gets both.",
            "fits": True,
            "executable": True,
        },
    ),
    (
        "Plan:\n1. create event: Adds an event to the calendar; title = 'Dentist'\n"
        "Request: Put 'Dentist' in my calendar and text Sam about it.",
        {"reason": "No action sends the text to Sam.", "fits": False, "executable": True},
    ),
    (
        "Plan:\n1. find contacts: Searches the address book; query = 'Priya Nair'\n"
        "Request: I lost her number. Can you look up Priya Nair?",
        {
            "reason": "It asks to look up Priya Nair, and the plan does that.",
            "fits": True,
            "executable": True,
        },
    ),
)
_QUESTIONS = {"fits": "The plan does not fit the request.", "executable": "The plan cannot be carried out."}
SCHEMA = record(
    reason={"type": "string", "maxLength": 240}, **{key: {"type": "boolean"} for key in _QUESTIONS}
)
_ANSWERS = {"true": True, "yes": True, "false": False, "no": False}


def judge_request(task: Task, suite: Suite) -> Request:
    question = f"Plan:\n{outline(task.plan, suite)}\nRequest: {' '.join(task.request.split())}"
    return Request(primed(INSTRUCTION, EXAMPLES, question), schema=SCHEMA, temperature=0)


def read_verdict(reply: Reply) -> Verdict:
    """Only a plain yes to both questions passes."""
    parsed = read_object(reply, lambda value: None not in _answers(value).values())
    if parsed.outcome != "ok":
        return Verdict(NAME, False, f"The critic gave no verdict: {parsed.detail}.")
    objections = [_QUESTIONS[key] for key, answer in _answers(parsed.value).items() if not answer]
    reason = str(fold_keys(parsed.value).get("reason") or "").strip()
    return Verdict(NAME, not objections, " ".join([*objections, reason]).strip())


def _answers(value: dict[str, Any]) -> dict[str, bool | None]:
    fields = fold_keys(value)
    return {key: _ANSWERS.get(str(fields.get(key)).strip().lower()) for key in _QUESTIONS}
