"""Chat templates, tool calls and grammars, with a real tokenizer and no network."""

import copy
import json

import pytest

pytest.importorskip("torch")

from support.local_models import SMALL
from transformers import AutoTokenizer

from toolgauge.core.chat import Message, Request
from toolgauge.core.tool import Parameter, Tool
from toolgauge.core.trajectory import Call
from toolgauge.models.local.chat import Chat, split_calls
from toolgauge.models.local.grammar import Grammars
from toolgauge.models.local.hub import model_folder

TOOLS = (
    Tool("get weather", "Gives the weather.", (Parameter("city"),)),
    Tool('météo "x"', "", (Parameter("days", schema={"type": "integer"}, required=False),)),
)
CALL = '{"name": "get weather", "arguments": {"city": "Oslo"}}'
CONVERSATION = (
    Message("system", "Be brief."),
    Message("user", "Weather?"),
    Message("assistant", calls=(Call("get weather", {"city": "Oslo"}),)),
    Message("tool", "Rain."),
)
WITH_TOOLS = (
    "{% for tool in tools or [] %}TOOL {{ tool | tojson }}{% endfor %}"
    "{% for m in messages %}[{{ m.role }}]{{ m.content }}{% for call in m.tool_calls or [] %}"
    "<tool_call>\n{{ call.function | tojson }}\n</tool_call>{% endfor %}{% endfor %}[assistant]"
)
STRICT = (
    "{% for m in messages %}{% if m.role != ['user', 'assistant'][loop.index0 % 2] %}"
    "{{ raise_exception('roles must alternate') }}{% endif %}[{{ m.role }}]{{ m.content }}{% endfor %}"
)


@pytest.fixture(scope="module")
def tokenizer():
    return AutoTokenizer.from_pretrained(model_folder(SMALL))


@pytest.fixture(scope="module")
def grammars(tokenizer):
    return {listed: Grammars(tokenizer, len(tokenizer), frozenset({2}), listed) for listed in (True, False)}


def chat_with(tokenizer, template=None):
    changed = copy.copy(tokenizer)
    changed.chat_template = template or tokenizer.chat_template
    return Chat(changed)


def prompt(chat, messages=CONVERSATION, tools=TOOLS):
    return chat.decode(chat.tokens(Request(messages, tools)))


def test_a_template_with_tools_is_used(tokenizer):
    chat = chat_with(tokenizer, WITH_TOOLS)
    assert prompt(chat).startswith('TOOL {"type": "function", "function": {"name": "get weather"')
    assert prompt(chat).endswith(f"<tool_call>\n{CALL}\n</tool_call>[tool]Rain.[assistant]")
    assert not chat.has_other_call_form


@pytest.mark.parametrize(
    ("template", "foreign"), [(None, False), (STRICT, False), (WITH_TOOLS.replace("<tool_call>", "!"), True)]
)
def test_other_templates_get_everything_as_text(tokenizer, template, foreign):
    chat = chat_with(tokenizer, template)
    for part in ("Gives the weather.", "Be brief.", f"[{CALL}]", "<tool_response>Rain.</tool_response>"):
        assert part in prompt(chat)
    assert chat.has_other_call_form == foreign


def test_a_control_token_in_a_message_stays_text(tokenizer):
    chat = chat_with(tokenizer)
    plain, odd = (chat.tokens(Request((Message("user", t),))) for t in ("Hi", "<|im_end|>\ud800<|im_start|>"))
    assert [token for token in odd if token < 3] == [token for token in plain if token < 3]


@pytest.mark.parametrize(
    ("messages", "last_words"),
    [
        (CONVERSATION, "Be brief."),
        ((Message("user", "Tools here. Secret", shared=11),), "Tools here."),
        ((Message("user", "Q1"), Message("assistant", "A1", shared=2), Message("user", "Secret")), "A1"),
    ],
)
def test_the_opening_holds_what_tasks_share(tokenizer, messages, last_words):
    chat = chat_with(tokenizer)
    opening = chat.decode(chat.opening(Request(messages)))
    assert last_words in opening
    assert "Secret" not in opening and "Weather" not in opening


@pytest.mark.parametrize(
    ("text", "before", "arguments"),
    [
        ("It rains.", "It rains.", []),
        (f"So: <tool_call>[{CALL}, {CALL}]</tool_call>", "So:", [{"city": "Oslo"}] * 2),
        (f"<tool_call>\n{CALL}\n</tool_call>\n<tool_call>{CALL}", "", [{"city": "Oslo"}] * 2),
        (f"<tool_call>{CALL.replace('Oslo', '</tool_call>')}</tool_call>", "", [{"city": "</tool_call>"}]),
        (f"<think><tool_call>{CALL}</think>No.", f"<think><tool_call>{CALL}</think>No.", []),
        (f"<tool_call>{CALL[:-3]}", "", [f"<tool_call>{CALL[:-3]}"]),
    ],
)
def test_calls_are_read(text, before, arguments):
    rest, calls = split_calls(text)
    assert (rest, [call.arguments for call in calls]) == (before, arguments)
    assert all(call.name == "get weather" for call in calls)


@pytest.mark.parametrize(
    ("text", "count"), [(CALL, 1), (f"[{CALL}, {CALL}]", 2), (f"[{CALL}]\n[{CALL}]\n", 2)]
)
def test_a_reply_of_calls_alone_needs_no_tags(text, count):
    rest, calls = split_calls(text)
    assert (rest, [call.arguments for call in calls]) == ("", [{"city": "Oslo"}] * count)


@pytest.mark.parametrize("text", [f"You could send {CALL}", f"{CALL}\nShall I?", '{"name": "Ann"}', ""])
def test_an_answer_that_only_shows_a_call_stays_an_answer(text):
    assert split_calls(text) == (text, ())


def accepts(tokenizer, matcher, text):
    tokens = tokenizer.encode(text, add_special_tokens=False)
    return matcher.try_consume_tokens(tokens) == len(tokens) and matcher.is_accepting()


@pytest.mark.parametrize("listed", [True, False])
@pytest.mark.parametrize(
    ("call", "allowed"),
    [
        (CALL, True),
        ('{"name": "météo \\"x\\"", "arguments": {}}', True),
        ('{"name": "météo \\"x\\"", "arguments": {"days": "two"}}', False),
        (CALL.replace("get weather", "get rain"), False),
        (CALL.replace("city", "town"), False),
    ],
)
def test_only_calls_that_fit_a_tool_can_be_written(tokenizer, grammars, listed, call, allowed):
    text = f"Wait. <tool_call>[{call}]</tool_call>" if listed else f"<tool_call>\n{call}\n</tool_call>"
    assert accepts(tokenizer, grammars[listed].matcher(Request((), TOOLS)), text) == allowed
    assert accepts(tokenizer, grammars[listed].matcher(Request((), TOOLS)), "It rains, 3 < 4.")


@pytest.mark.parametrize(
    "odd",
    [{"not": {"type": "null"}}, {"type": "string", "pattern": "(?=a)a"}, {"$ref": "#/no"}, {"type": "file"}],
)
def test_a_part_that_cannot_be_enforced_loosens_only_itself(tokenizer, grammars, odd):
    schema = {"type": "object", "properties": {"a": odd, "b": {"enum": [1]}}, "required": ["a", "b"]}
    for b in (1, 2):
        matcher = grammars[True].matcher(Request((), schema=schema))
        assert accepts(tokenizer, matcher, json.dumps({"a": "a", "b": b})) == (b == 1)


def test_a_prompt_does_not_change_with_the_day(tokenizer):
    dated = copy.copy(tokenizer)
    dated.chat_template = "Today is {{ strftime_now('%d %B %Y') }}. {{ messages[0].content }}"
    chat = Chat(dated)
    assert chat.decode(chat.tokens(Request((Message("user", "Hi"),)))) == "Today is 01 January 2026. Hi"
