"""Tells a description that is made for the dev tasks alone, by what it copies from them."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from toolgauge.catalogue.tool_desc import tool_entry
from toolgauge.core.suite import Task
from toolgauge.core.tool import Tool
from toolgauge.improvement.task_values import plain_words, request_text, values_of

_COPIED_WORDS = 7
_SHORTEST_VALUE = 3
_NAME = re.compile(r"(?<=[a-z,] )[A-Z]\w+(?: [A-Z]\w+)+")


class CopyCheck:
    """Finds a dev task's values in a rewrite. What the catalogue already says, such as an enum, is free."""

    def __init__(self, tasks: Sequence[Task], tools: Sequence[Tool]) -> None:
        known = plain_words(" ".join(_texts([tool_entry(tool) for tool in tools])))
        self._phrases: dict[str, str] = {}
        for task in tasks:
            request = request_text(task)
            words = plain_words(request).split()
            runs = (" ".join(words[n : n + _COPIED_WORDS]) for n in range(len(words) - _COPIED_WORDS + 1))
            values = values_of(task)
            plurals = (
                f"{value}s" for value in values if len(value) >= _SHORTEST_VALUE and value[-1].isalpha()
            )
            for phrase in (*values, *plurals, *_NAME.findall(request), *runs):
                if len((plain := plain_words(phrase)).strip()) >= _SHORTEST_VALUE and plain not in known:
                    self._phrases.setdefault(plain, phrase)

    def copied(self, tool: Tool) -> list[str]:
        text = plain_words(" ".join([tool.description, *(p.description for p in tool.parameters)]))
        return [phrase for plain, phrase in self._phrases.items() if plain in text]


def _texts(value: Any) -> Iterator[str]:
    """The values of a tool's definition, with names also as words."""
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _texts(part)
    else:
        yield from (str(value), re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", str(value)))
