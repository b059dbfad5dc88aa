"""Keeps text from users and models as text in each format."""

import re

_UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")

_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
_MARKDOWN = re.compile(
    r"""[\\`*\[\]|#~$&<>]
    | (?<![^\W_])_ | _(?![^\W_])    # inside a word it is plain
    | :(?=//) | (?<=www)\.          # bare addresses would become links
    """,
    re.VERBOSE | re.IGNORECASE,
)
_LIST_MARK = re.compile(r"^(\d+(?=[.)](?: |$))|(?=[-+=]))")

_LATEX = {
    **{character: f"\\{character}" for character in "#$%&_{}"},
    # After a row's end, these would be read as its options.
    **{character: f"{{{character}}}" for character in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "†": r"\dag{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
}


def visible(text: str) -> str:
    """`text` with its control characters spelled out, since XML cannot hold them."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def markdown(text: str, starts_line: bool = True) -> str:
    """One line that is safe in a paragraph, a list or a table's cell."""
    escaped = _MARKDOWN.sub(lambda match: _ENTITIES.get(match[0], f"\\{match[0]}"), _one_line(text))
    return _LIST_MARK.sub(r"\1\\", escaped) if starts_line else escaped


def latex(text: str) -> str:
    return re.sub("-(?=-)", "-{}", _one_line(text).translate(str.maketrans(_LATEX)))


def _one_line(text: str) -> str:
    return visible(" ".join(text.split()))
