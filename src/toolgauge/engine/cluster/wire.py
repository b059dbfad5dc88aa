"""What passes between the driver, the bridge and the hosts.

It is pickled, as everything on Ray is. Only these processes write it: a model's text is data inside it.
"""

import pickle
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

NO_ANSWER = "none answers there. Check the address, or start one with `ray start --head`"


class Order(NamedTuple):
    """Calls a method of the bridge."""

    number: int
    method: str
    arguments: tuple[Any, ...]


class Answer(NamedTuple):
    """`value` is the result of the order, or the exception to raise."""

    number: int
    value: Any


class Outcome(NamedTuple):
    """What a host gives for one call. `packed` holds the result or the exception."""

    packed: bytes
    warnings: tuple[str, ...]


def pack(value: Any) -> bytes:
    return pickle.dumps(value, pickle.HIGHEST_PROTOCOL)


def unpack(packed: bytes) -> Any:
    return pickle.loads(packed)  # noqa: S301


def send(stream: IO[bytes], message: Order | Answer | str) -> None:
    """A text is a warning for the user."""
    packed = pack(message)
    stream.write(len(packed).to_bytes(8) + packed)
    stream.flush()


def messages(stream: IO[bytes]) -> Iterator[Any]:
    """Ends when the other process does, even in mid-message."""
    while size := int.from_bytes(stream.read(8)):
        if len(packed := stream.read(size)) < size:
            return
        yield unpack(packed)
