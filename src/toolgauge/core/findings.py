"""What an audit finds wrong with a suite's gold."""

from msgspec import Struct


class Finding(Struct, frozen=True):
    """`task` is the task's id, `kind` a word such as `broken_reference`, and `detail` a sentence."""

    task: str
    kind: str
    detail: str
